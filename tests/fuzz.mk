# The fuzzers, which share the sanitized build with the unit tests.

FUZZ_SECONDS ?= 300

FUZZ_SOURCES  := $(wildcard tests/fuzz/*.c)
FUZZ_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(filter tests/fuzz/fuzz_%,$(FUZZ_SOURCES)))
FUZZ_SUPPORT  := $(patsubst %.c,$(BUILD)/%.o,$(filter-out tests/fuzz/fuzz_%,$(FUZZ_SOURCES)))
FUZZ_RUNS     := $(patsubst $(BUILD)/tests/fuzz/fuzz_%,fuzz-%,$(FUZZ_PROGRAMS))
FUZZ_WRAPS     = $(patsubst __wrap_%,-Xlinker --wrap=%,$(shell grep -ho "__wrap_[a-z_]*" $(FUZZ_SOURCES)))

.PHONY: fuzz fuzz-programs sanitized-fuzz-programs $(FUZZ_RUNS)

fuzz: $(FUZZ_RUNS) ## run each fuzzer for FUZZ_SECONDS=300; fuzz-NAME runs one

sanitized-fuzz-programs:
	$(Q)$(MAKE) $(PARALLEL) $(SANITIZED) fuzz-programs

$(FUZZ_RUNS): fuzz-%: sanitized-fuzz-programs
	$(Q)$(PYTHON) -B tests/fuzz/campaign.py $(BUILD)/sanitized/tests/fuzz/fuzz_$* $(FUZZ_SECONDS)

fuzz-programs: $(FUZZ_PROGRAMS:=.seeds)

$(FUZZ_PROGRAMS): %: %.o $(FUZZ_SUPPORT) $(BUILD)/libprofile.a
	$(say) LINK $@
	$(Q)$(CC) $(ALL_CFLAGS) -fsanitize=fuzzer $(FUZZ_WRAPS) $(LDFLAGS) -o $@ $^ $(LIBS)

# The ELF files that seeds are made from. Without libc and without padding, each is a few KiB.

SAMPLE         := $(BUILD)/tests/fuzz/samples
SAMPLES        := $(addprefix $(SAMPLE)/,gcc clang compressed zstd stripped split4 split5)
SAMPLE_SOURCES := tests/fuzz/samples/library.cc tests/fuzz/samples/frames.S \
		  tests/fuzz/samples/interpreter.S tests/workloads/unwinding/odd_frames.S
SAMPLE_FLAGS   := -O2 -fPIC -shared -nostdlib -fdebug-prefix-map=$(CURDIR)=. \
		  -Wl,--build-id,-e,_start,-z,noseparate-code,-z,norelro,-z,max-page-size=16

$(SAMPLE)/gcc: $(SAMPLE_SOURCES)
	$(say) CXX $@
	$(Q)mkdir -p $(@D)
	$(Q)$(CXX) $(SAMPLE_FLAGS) -gdwarf-5 -o $@ $^

$(SAMPLE)/clang: $(SAMPLE_SOURCES)
	$(say) CXX $@
	$(Q)mkdir -p $(@D)
	$(Q)$(CLANG) $(SAMPLE_FLAGS) -gdwarf-4 -fno-exceptions -fno-asynchronous-unwind-tables \
		-Wl,--no-ld-generated-unwind-info -o $@ $^

$(SAMPLE)/compressed: $(SAMPLE)/clang
	$(Q)objcopy --compress-debug-sections $< $@

$(SAMPLE)/zstd: $(SAMPLE)/gcc
	$(Q)objcopy --compress-debug-sections=zstd $< $@

# Each has the sections of its own package added.
$(SAMPLE)/split4 $(SAMPLE)/split5: $(SAMPLE)/split%: tests/fuzz/samples/library.cc
	$(say) CXX $@
	$(Q)mkdir -p $(@D)
	$(Q)$(CLANG) -O2 -fPIC -gdwarf-$* -gsplit-dwarf -fno-exceptions -c -o $@.o $<
	$(Q)$(CLANG) $(SAMPLE_FLAGS) -Wl,-e,0 -o $@.linked $@.o
	$(Q)llvm-dwp -o $@.dwp $@.dwo
	$(Q)readelf -SW $@.dwp | grep -o '\.debug_[a-z_.]*' | sed 's|.*|&=$@&|' >$@.sections
	$(Q)objcopy $$(sed 's/^/--dump-section=/' $@.sections) $@.dwp
	$(Q)objcopy $$(sed 's/^/--add-section=/' $@.sections) $@.linked $@

$(SAMPLE)/stripped: $(SAMPLE)/gcc
	$(Q)objcopy --only-keep-debug --remove-section '.debug_*' $< $@.debug
	$(Q)xz --keep --force -0 $@.debug
	$(Q)objcopy --strip-all --add-gnu-debuglink $@.debug \
		--add-section .gnu_debugdata=$@.debug.xz $< $@

$(FUZZ_PROGRAMS:=.seeds): %.seeds: % $(SAMPLES)
	$(say) SEEDS $@
	$(Q)rm -rf $@
	$(Q)$< --seeds $@ $(SAMPLES)

-include $(FUZZ_SOURCES:%.c=$(BUILD)/%.d)
