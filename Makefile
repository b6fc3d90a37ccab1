# `make help` lists the targets. Everything is built under $(BUILD).

VERSION := 0.1.0

# ARCH names a folder in each of include/, bpf/, vmlinux/, user/decode/ and user/worker/.
arch_of        = $(patsubst aarch64,arm64,$(patsubst amd64,x86,$(1:x86_64=x86)))
HOST_ARCH     := $(call arch_of,$(shell uname -m))
ARCH_IS_GIVEN := $(ARCH)
override ARCH := $(call arch_of,$(or $(ARCH),$(HOST_ARCH)))
$(if $(wildcard include/$(ARCH)/registers.h),,$(error ARCH is $(ARCH), and must be x86 or arm64))
DEBIAN_ARCH   := $(ARCH:x86=amd64)

BUILD      ?= build
BUILD_ROOT := $(BUILD)
ifneq ($(ARCH)$(FETCH_LIBRARIES),$(HOST_ARCH))
include packaging/cross.mk
endif

CLANG      ?= clang
BPFTOOL    ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)
CFLAGS     ?= -O2 -g
# A newer compiler's new warning must not stop a user's build. The tests set this to -Werror.
WERROR     ?=

WARNINGS     := -Wall -Wextra $(WERROR) -Wshadow -Wmissing-prototypes -Wno-missing-field-initializers
ALL_CPPFLAGS  = -D_GNU_SOURCE -DVERSION='"$(VERSION)"' -Iuser -Iinclude -Iinclude/$(ARCH) \
		-isystem $(BUILD)/gen $(CPPFLAGS)
ALL_CFLAGS    = -std=gnu11 -pthread -fsigned-char $(WARNINGS) $(CFLAGS)
BPF_CFLAGS   := -target bpf -mcpu=v3 -O2 -g -std=gnu11 -Wall -Wextra $(WERROR) -Wno-unused-parameter \
		-Wno-missing-field-initializers -D__TARGET_ARCH_$(ARCH) -fdebug-prefix-map=$(CURDIR)=. \
		$(foreach folder,bpf include vmlinux,-I$(folder) -I$(folder)/$(ARCH))
LIBS_x86     := -lZydis
LIBS         := -lbpf -lelf -ldw -lz -ldeflate -llzma -lzstd -lnettle -liberty -lprotobuf-c \
		-lseccomp -lm $(LIBS_$(ARCH)) $(BUILD)/llvm/libc++abi.a -static-libgcc

ifeq ($(V),1)
Q   :=
say := @:
else
Q   := @
say := @printf '  %-8s %s\n'
endif

SOURCES  := $(filter-out user/static/%,$(sort $(wildcard user/*/*.c user/capture/*/*.c \
	    user/languages/*/*.c user/runtime/*/*.c user/decode/$(ARCH)/*.c user/worker/$(ARCH)/*.c)))
OBJECTS  := $(SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/gen/pprof.pb-c.o $(BUILD)/llvm/demangler.o
SKELETON := $(BUILD)/gen/profile.skel.h

GENERATED_HEADERS := $(SKELETON) $(BUILD)/gen/pprof.pb-c.h

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY: $(BUILD)/gen/pprof.pb-c.c $(GENERATED_HEADERS)
.PHONY: all run clean help check-packages

all: $(BUILD)/profile ## build the program; installs nothing

run: ## install missing packages, build, and profile the machine for 10 s
	$(Q)scripts/packages install build
	$(Q)$(MAKE) --no-print-directory -j$$(nproc) all
	$(BUILD)/profile -d 10

clean: ## remove what was built
	$(Q)rm -rf $(BUILD)

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile */*.mk | expand -t 14

check-packages: $(FETCHED_SYSROOT)
	$(Q)ARCH=$(ARCH) CC='$(CC)' CLANG='$(CLANG)' BPFTOOL='$(BPFTOOL)' scripts/packages check

$(BUILD)/profile: $(OBJECTS)
	$(say) LINK $@
	$(Q)$(CC) $(ALL_CFLAGS) -Wl,--build-id $(CROSS_LDFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

# Generated code is a system header, to spare it our warnings, and -MMD would not list those.
$(BUILD)/%.o: %.c | check-packages $(GENERATED_HEADERS)
	$(say) CC $@
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MD -MP -c -o $@ $<

# The assembler reads these, so -MD does not list them.
$(BUILD)/user/format/html.o: $(wildcard user/format/viewer/*)

$(BUILD)/gen/%.pb-c.c $(BUILD)/gen/%.pb-c.h: user/format/%.proto | check-packages
	$(say) PROTOC $<
	$(Q)mkdir -p $(@D)
	$(Q)protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(BUILD)/gen/%.o: $(BUILD)/gen/%.c
	$(say) CC $@
	$(Q)$(CC) $(ALL_CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/bpf/%.o: bpf/%.c | check-packages
	$(say) BPF $@
	$(Q)mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_CFLAGS) -MMD -MP -c -o $@ $<

# Linking drops the DWARF and keeps the BTF.
$(SKELETON): $(BUILD)/bpf/profile.bpf.o
	$(say) SKELETON $@
	$(Q)mkdir -p $(@D)
	$(Q)$(BPFTOOL) gen object $(@D)/profile.bpf.o $<
	$(Q)$(BPFTOOL) gen skeleton $(@D)/profile.bpf.o name profile_bpf > $@

include packaging/demangler.mk packaging/packaging.mk packaging/static.mk $(wildcard tests/*.mk)
-include $(OBJECTS:.o=.d) $(BUILD)/bpf/profile.bpf.d
