# Derived rules against the compiler's own. The code for arm64 runs here too, on that one's files.

.PHONY: oracle-programs

ORACLE := $(BUILD)/tests/oracle/compare_rules
# All that depends on the architecture. The library has the rest.
ORACLE_SOURCES := tests/oracle/compare_rules.c user/decode/frame.c user/tables/unwind_rows.c \
		  $(wildcard user/decode/arm64/*.c user/worker/arm64/*.c) \
		  $(patsubst %,user/worker/%.c,bare_code cfi cfi_program derive frame_rule \
			     row_builder tracer)

oracle-programs: $(ORACLE) $(ORACLE)-arm64

$(ORACLE): %: %.o $(BUILD)/libprofile.a
	$(say) LINK $@
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(ORACLE)-arm64: $(ORACLE_SOURCES) $(BUILD)/libprofile.a
	$(say) CC $@
	$(Q)$(CC) -Iinclude/arm64 $(ALL_CPPFLAGS) $(ALL_CFLAGS) -O1 $(LDFLAGS) -o $@ $^ $(LIBS)

-include $(ORACLE).d
