# Installing, the Debian package and the image. None enables or starts the service.

.PHONY: install uninstall deb image fresh

PREFIX      ?= /usr/local
BINDIR      ?= $(PREFIX)/bin
MANDIR      ?= $(PREFIX)/share/man
DOCDIR      ?= $(PREFIX)/share/doc/profile
BASHDIR     ?= $(PREFIX)/share/bash-completion/completions
ZSHDIR      ?= $(PREFIX)/share/zsh/site-functions
UNITDIR     ?= $(PREFIX)/lib/systemd/system
SYSUSERSDIR ?= $(PREFIX)/lib/sysusers.d

PAGES := $(wildcard docs/*.*)

# The unit and the man page are written for the default PREFIX.
install_relocated = sed -e 's|/usr/local/bin|$(BINDIR)|' \
			-e 's|/usr/local/share/doc/profile|$(DOCDIR)|' $(1) | \
		    install -D -m 644 /dev/stdin $(2)

install: all ## install under PREFIX (/usr/local), staged in DESTDIR if that is set
	$(say) INSTALL '$(DESTDIR)$(PREFIX)'
	$(Q)install -D -m 755 $(BUILD)/profile '$(DESTDIR)$(BINDIR)/profile'
	$(Q)$(call install_relocated,packaging/profile.1,'$(DESTDIR)$(MANDIR)/man1/profile.1')
	$(Q)$(call install_relocated,packaging/profile.service,'$(DESTDIR)$(UNITDIR)/profile.service')
	$(Q)install -D -m 644 packaging/profile.sysusers '$(DESTDIR)$(SYSUSERSDIR)/profile.conf'
	$(Q)install -D -m 644 packaging/profile.bash '$(DESTDIR)$(BASHDIR)/profile'
	$(Q)install -D -m 644 packaging/profile.zsh '$(DESTDIR)$(ZSHDIR)/_profile'
	$(Q)install -D -m 644 -t '$(DESTDIR)$(DOCDIR)' README.md CONTRIBUTING.md
	$(Q)install -D -m 644 -t '$(DESTDIR)$(DOCDIR)/docs' $(PAGES)

# Folders that other programs share, such as bin and man1, stay.
uninstall: ## remove what install put there
	$(say) REMOVE '$(DESTDIR)$(PREFIX)'
	$(Q)rm -f '$(DESTDIR)$(BINDIR)/profile' '$(DESTDIR)$(MANDIR)/man1/profile.1' \
		'$(DESTDIR)$(UNITDIR)/profile.service' '$(DESTDIR)$(SYSUSERSDIR)/profile.conf' \
		'$(DESTDIR)$(BASHDIR)/profile' '$(DESTDIR)$(ZSHDIR)/_profile' \
		$(foreach page,README.md CONTRIBUTING.md $(PAGES),'$(DESTDIR)$(DOCDIR)/$(page)')
	$(Q)for folder in '$(DESTDIR)$(DOCDIR)/docs' '$(DESTDIR)$(DOCDIR)'; do \
		[ ! -d "$$folder" ] || rmdir --ignore-fail-on-non-empty "$$folder"; \
	done

# Debian's tools write into the tree that they build, and beside it, so they get a copy.
DEB_TREE    := $(BUILD)/deb/profile-$(VERSION)
DEB_SOURCES := Makefile README.md CONTRIBUTING.md bpf debian docs include packaging scripts user vmlinux

deb: ## install missing packages, and build build/profile_VERSION_ARCH.deb
	$(if $(filter-out $(HOST_ARCH),$(ARCH)),$(error make deb builds for this machine alone; leave out ARCH))
	$(Q)scripts/packages install deb
	$(Q)$(MAKE) --no-print-directory $(LLVM)/libc++abi.a
	$(Q)rm -rf $(BUILD)/deb
	$(Q)mkdir -p $(DEB_TREE)
	$(Q)cp -R $(DEB_SOURCES) $(DEB_TREE)
	$(Q)cd $(DEB_TREE) && env -u MAKEFLAGS -u BUILD LIBCXXABI=$(abspath $(LLVM))/libc++abi.a \
		dpkg-buildpackage --build=binary --no-sign --build-profiles=pkg.profile.libcxxabi
	$(Q)cp $(BUILD)/deb/*.deb $(BUILD)

image: $(BUILD)/profile-image.tar ## build build/profile-image.tar, for docker load or podman load

$(BUILD)/profile-image.tar: $(BUILD)/profile scripts/image
	$(say) IMAGE $@
	$(Q)scripts/image $@ $< $(or $(SYSROOT),/) $(DEBIAN_ARCH) localhost/profile:$(VERSION)

FRESH_ROOT  ?= $(BUILD)/fresh
FRESH_STEPS ?= run deb test

fresh: ## as root, prove the README and the package in a new, minimal Debian 12
	$(Q)scripts/fresh '$(FRESH_ROOT)' $(FRESH_STEPS)
