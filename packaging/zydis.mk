# Debian has no libZydis.a, so the single file gets the decoder from Zydis's source.

ZYDIS_OBJECTS := $(patsubst %,$(BUILD)/zydis/%.o,Decoder DecoderData SharedData Register Utils)

# Unless ZYDIS_SOURCE names a folder with that, Debian 12's is fetched.
ifndef ZYDIS_SOURCE
ZYDIS_SOURCE  := $(BUILD_ROOT)/zydis-source
FETCHED_ZYDIS := $(ZYDIS_SOURCE)/complete

$(FETCHED_ZYDIS):
	$(say) FETCH $(@D)
	$(Q)scripts/fetch $(@D) source bookworm zydis
endif

zydis_version = echo ZYDIS_VERSION | $(CC) $(CPPFLAGS) -E -P -imacros $(1) - | tail -n 1

# Our own code has the installed headers, and each version numbers the instructions anew.
.PHONY: check-zydis
check-zydis: $(FETCHED_ZYDIS) check-packages
	$(Q)[ "$$($(call zydis_version,Zydis/Zydis.h))" = \
	      "$$($(call zydis_version,$(ZYDIS_SOURCE)/include/Zydis/Zydis.h))" ] || { \
		echo "$(ZYDIS_SOURCE) is not the source of the installed Zydis;" \
		     "name that with ZYDIS_SOURCE=FOLDER, or add FETCH_LIBRARIES=1" >&2; exit 1; }

$(ZYDIS_OBJECTS): $(BUILD)/zydis/%.o: $(FETCHED_ZYDIS) | check-zydis
	$(say) CC $@
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) -I$(ZYDIS_SOURCE)/include -I$(ZYDIS_SOURCE)/src -DZYDIS_STATIC_BUILD -DNDEBUG \
		$(CPPFLAGS) $(CFLAGS) -c -o $@ $(ZYDIS_SOURCE)/src/$*.c
