# LLVM's demangler, which is one member of libc++abi.a.
#
# To install that package, Debian would replace the machine's libc++ with the same version's. So
# unless LIBCXXABI names the archive, or one from LLVM 19 on is installed, it is only downloaded.
# Where that fails too, the build goes on without it.

LLVM := $(BUILD)/llvm

installed_libcxxabi = $(lastword $(shell ls $(SYSROOT)/usr/lib/llvm-19/lib/libc++abi.a \
		      $(SYSROOT)/usr/lib/llvm-[2-9]?/lib/libc++abi.a 2>/dev/null))
at_hand_libcxxabi   = $(or $(LIBCXXABI),$(installed_libcxxabi))

define download_libcxxabi
$(say) FETCH $@
$(Q)[ -z '$(SYSROOT)' ] && \
	scripts/fetch $(@D)/package newest '^libc\+\+abi-(19|[2-9][0-9])-dev$$' && \
	find $(@D)/package -type f -name $(@F) -exec cp {} $@ ';' || { $(AR) rc $@; \
	echo "No libc++abi.a of LLVM 19 or later, so the newest C++ names will be shown in outline." \
	     "To mend that, run apt-get update or set LIBCXXABI=FILE, and remove $(@D)" >&2; }
endef

$(LLVM)/libc++abi.a: $(LIBCXXABI) $(FETCHED_SYSROOT) | check-packages
	$(Q)mkdir -p $(@D)
	$(if $(at_hand_libcxxabi),$(Q)cp $(at_hand_libcxxabi) $@,$(download_libcxxabi))

# See user/worker/llvm_demangle.c. By its usual name, libstdc++'s might be linked in its place.
$(LLVM)/demangler.o: $(LLVM)/libc++abi.a
	$(say) LINK $@
	$(Q)if [ -z "$$($(AR) t $<)" ]; then $(CC) -c -x c -o $@ /dev/null; else \
		$(AR) p $< cxa_demangle.cpp.o > $(@D)/cxa_demangle.o && \
		$(CC) $(CROSS_LDFLAGS) -r -nostdlib -Wl,--wrap=malloc,--wrap=realloc,--wrap=free \
			-Wl,--defsym=llvm_cxa_demangle=__cxa_demangle -o $@ $(@D)/cxa_demangle.o; fi
