# One file that needs nothing. It has the objects of the usual build, but for those of user/static/.

.PHONY: static

NAMED_ARCH := $(filter-out $(HOST_ARCH:arm64=),$(if $(ARCH_IS_GIVEN),$(ARCH)))
STATIC     := $(BUILD_ROOT)/static$(NAMED_ARCH:%=-%)/profile

STATIC_OBJECTS := $(filter-out %/base/plugin.o,$(OBJECTS)) \
		  $(patsubst %.c,$(BUILD)/%.o,$(wildcard user/static/*.c))
STATIC_LIBS    := -lbpf -ldw -lelf $(filter-out -lbpf -ldw -lelf -lZydis,$(LIBS)) -lbz2 \
		  -lncursesw -ltinfo
# Unlike ld, lld does not warn of the modules that user/static/glibc.c keeps out. The symbols stay,
# for those who profile the profiler.
STATIC_LDFLAGS := -static -fuse-ld=lld -Wl,--build-id,--gc-sections,--strip-debug \
		  -Wl,--wrap=__libc_dlopen_mode,--wrap=iconv_open

ifeq ($(ARCH),x86)
include packaging/zydis.mk
endif

static: $(STATIC) ## build build/static/profile, one file to copy; also with ARCH=arm64

$(STATIC): $(STATIC_OBJECTS) $(ZYDIS_OBJECTS)
	$(Q)CC='$(CC)' scripts/packages check static
	$(say) LINK $@
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CFLAGS) $(STATIC_LDFLAGS) $(LDFLAGS) -o $@ $^ $(STATIC_LIBS)

# In the form that ncurses takes from $TERMINFO.
$(BUILD)/user/static/plugin.o $(BUILD)/lint/user/static/plugin.tidy: ALL_CPPFLAGS += \
	-DXTERM_DESCRIPTION='"$(shell infocmp -0 -q -Q2 xterm | grep -o 'b64:.*')"'

-include $(STATIC_OBJECTS:.o=.d)
