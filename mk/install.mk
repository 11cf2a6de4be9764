# Installing and packaging. The program holds no path of its own, so what is installed may be moved.
#
#   make install, uninstall   under $(DESTDIR)$(PREFIX)
#   make dist                 $(BUILD)/sysgate-VERSION.tar.gz, the same bytes from the same sources
#   make deb                  a Debian package of that, in $(BUILD)/deb
#   make test-install         installs by each of INSTALL_ROUTES into a temporary folder, and runs it

PREFIX ?= /usr/local
ZSH_FOLDER ?= share/zsh/site-functions
LOWDOWN ?= lowdown
INSTALL_ROUTES ?= build tarball clone package wheel npm_package pip_git npm_git

TARBALL := $(BUILD)/sysgate-$(VERSION).tar.gz
MANUALS := man1/sysgate.1 man5/sysgate.ini.5 man5/sysgate-audit.5
HAS_LOWDOWN := $(shell command -v $(LOWDOWN))

# Each is SOURCE:TARGET.
INSTALLED_MANUALS := $(foreach page,$(MANUALS),$(BUILD)/man/$(notdir $(page)):share/man/$(page))
INSTALLED_DATA := $(COMPLETIONS)/sysgate.bash:share/bash-completion/completions/sysgate \
	$(COMPLETIONS)/sysgate.zsh:$(ZSH_FOLDER)/_sysgate \
	$(COMPLETIONS)/sysgate.fish:share/fish/vendor_completions.d/sysgate.fish \
	$(foreach file,README.md SECURITY.md LICENSE $(wildcard docs/*.* docs/*/*.*),$(file):share/doc/sysgate/$(file))
INSTALLED_LINKS := $(SHELL_NAMES:%=sysgate:bin/%)
INSTALLED_MANUAL_LINKS := $(SHELL_NAMES:%=sysgate.1:share/man/man1/%.1)

# Runs the shell command $(2) for each pair of $(1), with $from and $to set.
each_pair = set -e; for pair in $(1); do from=$${pair%:*} to=$$INSTALL_ROOT/$${pair\#*:}; $(2); done

.PHONY: install uninstall dist deb test-install lint-packaging

# Through the environment a path needs no quoting. Not every shell expands the "~" of PREFIX=~/.local.
install uninstall: export INSTALL_ROOT = \
	$(DESTDIR)$(if $(filter ~ ~/%,$(firstword $(PREFIX))),$(HOME)$(subst ^~,,^$(PREFIX)),$(PREFIX))

install: $(OUT)/sysgate $(if $(HAS_LOWDOWN),man)
	@printf '  install %s\n' "$$INSTALL_ROOT/bin/sysgate"
	@install -D -m 755 -- $< "$$INSTALL_ROOT/bin/sysgate"
	@$(call each_pair,$(INSTALLED_DATA) $(if $(HAS_LOWDOWN),$(INSTALLED_MANUALS)), \
		install -D -m 644 -- "$$from" "$$to")
	@$(call each_pair,$(INSTALLED_LINKS) $(if $(HAS_LOWDOWN),$(INSTALLED_MANUAL_LINKS)), \
		ln -sfn -- "$$from" "$$to")
	@$(if $(HAS_LOWDOWN),,echo 'The man pages were left out, because $(LOWDOWN) is not installed.' >&2)

# Folders that other programs share stay, even if they are empty.
uninstall:
	@printf '  remove %s\n' "$$INSTALL_ROOT/bin/sysgate"
	@$(call each_pair,:bin/sysgate $(INSTALLED_DATA) $(INSTALLED_MANUALS) $(INSTALLED_LINKS) \
		$(INSTALLED_MANUAL_LINKS),rm -f -- "$$to")
	@$(call each_pair,$(addprefix :share/doc/sysgate/,$(sort $(dir $(wildcard docs/*/*.*))) docs/) \
		:share/doc/sysgate, \
		[ ! -d "$$to" ] || rmdir --ignore-fail-on-non-empty -- "$$to")

dist: $(TARBALL)

$(TARBALL): always
	$(call step,pack) scripts/pack $@ $(SOURCE_DATE_EPOCH)

# What was given to this make, such as BUILD or PREFIX, is not meant for the one in debian/rules.
deb: $(TARBALL)
	rm -rf $(BUILD)/deb && mkdir $(BUILD)/deb && tar -xzf $< -C $(BUILD)/deb
	cd $(BUILD)/deb/sysgate-$(VERSION) && \
		env -u MAKEFLAGS -u MAKELEVEL -u BUILD -u SANITIZE dpkg-buildpackage --no-sign
	rm -rf $(BUILD)/deb/sysgate-$(VERSION)

test-install: $(OUT)/sysgate
	@BUILD=$(BUILD) VERSION=$(VERSION) tests/install/check $(INSTALL_ROUTES)

lint-checks: lint-packaging
lint-packaging:
	@shellcheck tests/install/check $(COMPLETIONS)/sysgate.bash
	@zsh --no-exec $(COMPLETIONS)/sysgate.zsh
	@fish --no-config --no-execute $(COMPLETIONS)/sysgate.fish
