# What the guests of tests/vm/ run: an emulator, other Debians' files, and a build for arm64.

.PHONY: guests emulator arm64-programs wide-roots

ROOTS := $(BUILD)/roots
# What the program is linked with.
RUNTIME_LIBRARIES := libbpf1 libdeflate0 libdw1 libnettle8 libprotobuf-c1 libseccomp2 libzstd1

guests: all static workloads emulator arm64-programs $(ROOTS)/arm64/complete
wide-roots: $(patsubst %,$(ROOTS)/%/complete,arm64-trixie arm64-jits arm64-trixie-jits \
	arm64-interpreters arm64-trixie-interpreters trixie-build trixie-go systemd)

arm64-programs:
	$(Q)$(MAKE) --no-print-directory ARCH=arm64 all static workloads

# The kernel turns a tracepoint on or off by way of a breakpoint. In Debian 12's own QEMU, another
# CPU may run into that after it is gone from memory, and the guest then panics or hangs.
emulator: $(BUILD)/qemu/complete

$(BUILD)/qemu/complete: PACKAGES = trixie qemu-system-x86 qemu-system-arm
$(ROOTS)/systemd/complete: PACKAGES = bookworm systemd nodejs libzydis4.0 $(RUNTIME_LIBRARIES)
$(ROOTS)/arm64/complete: PACKAGES = bookworm:arm64 busybox-static util-linux python3.11-minimal \
	libpython3.11-stdlib musl-dev perl-base xz-utils $(RUNTIME_LIBRARIES)
$(ROOTS)/arm64-trixie/complete: PACKAGES = trixie:arm64 perl-base
$(ROOTS)/arm64-jits/complete: PACKAGES = bookworm:arm64 nodejs openjdk-17-jre-headless
$(ROOTS)/arm64-trixie-jits/complete: PACKAGES = trixie:arm64 nodejs openjdk-21-jre-headless
$(ROOTS)/arm64-interpreters/complete: PACKAGES = bookworm:arm64 ruby3.1 php8.2-cli perl
$(ROOTS)/arm64-trixie-interpreters/complete: PACKAGES = trixie:arm64 ruby3.3 php8.4-cli perl
$(ROOTS)/trixie-go/complete: PACKAGES = trixie golang-1.24-go
$(ROOTS)/trixie-build/complete: PACKAGES = trixie dash coreutils findutils sed grep make gcc clang bpftool \
	protobuf-c-compiler $(filter-out libgcc%,$(shell scripts/packages libraries))

$(BUILD)/qemu/complete $(patsubst %,$(ROOTS)/%/complete,systemd arm64 arm64-trixie arm64-jits \
		arm64-trixie-jits arm64-interpreters arm64-trixie-interpreters trixie-build \
		trixie-go): scripts/fetch scripts/packages
	$(say) FETCH $(@D)
	$(Q)scripts/fetch $(@D) debian $(PACKAGES)
