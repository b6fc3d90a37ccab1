# Building for another architecture. clang and lld know them all, so only libraries are lacking.
# FETCH_LIBRARIES=1 builds for this machine's own in the same way.

TRIPLE         := $(patsubst arm64,aarch64,$(ARCH:x86=x86_64))-linux-gnu
override BUILD := $(BUILD_ROOT)/$(ARCH)

# Unless SYSROOT names a folder with those, Debian 12's are fetched.
ifndef SYSROOT
SYSROOT         := $(BUILD_ROOT)/sysroot-$(ARCH)
FETCHED_SYSROOT := $(SYSROOT)/complete

$(FETCHED_SYSROOT): scripts/packages
	$(say) FETCH $(@D)
	$(Q)scripts/fetch $(@D) debian bookworm:$(DEBIAN_ARCH) $$(ARCH=$(ARCH) scripts/packages libraries)
endif

ifeq ($(origin CC),default)
CC             = $(CLANG) --target=$(TRIPLE) --sysroot=$(SYSROOT)
CROSS_LDFLAGS := -fuse-ld=lld
endif
