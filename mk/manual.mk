# The man pages, which are made from pages of docs/, and the reference of commands.
#
#   make man         $(BUILD)/man/*, with lowdown
#   make reference   brings docs/commands.md up to date with the tables of options

.PHONY: man reference lint-reference

MANUAL_FILES := $(addprefix $(BUILD)/man/,$(notdir $(MANUALS)))

man: $(MANUAL_FILES)

$(BUILD)/man/sysgate.1: docs/commands.md
$(BUILD)/man/sysgate.ini.5: docs/rules.md
$(BUILD)/man/sysgate-audit.5: docs/audit-log.md

$(MANUAL_FILES): scripts/man-page cli/command.h debian/changelog
	$(call step,manual) LOWDOWN=$(LOWDOWN) scripts/man-page $(@F) $(VERSION) $(SOURCE_DATE_EPOCH) > $@

reference: $(OUT)/sysgate
	@{ sed '/^<!-- From here/q' docs/commands.md && echo && $< __reference && echo && \
		sed -n '/^<!-- Up to here/,$$p' docs/commands.md; } > $(BUILD)/commands.md
	@cmp -s $(BUILD)/commands.md docs/commands.md || cp $(BUILD)/commands.md docs/commands.md

# The tests check the generated part. Variables have no table, so they are looked for in the code,
# as are the source files that the internals name.
lint-checks: lint-reference
lint-reference:
	@grep -ohE 'getenv\("\w+"|"SYSGATE_\w+"' $(SOURCES) $(call sources_under,$(FOLDERS) preload,*.h) | \
		cut -d'"' -f2 | sort -u | while read -r name; do \
			grep -q "\`$$name\`" docs/commands.md || echo "docs/commands.md lacks the variable $$name"; \
		done | { ! grep . >&2; }
	@grep -ohE '`[a-z0-9_/]+\.[ch]`' docs/architecture.md docs/internals/*.md | tr -d '`' | sort -u | \
		while read -r name; do \
			find $(addprefix ./,$(FOLDERS) preload tests) -path "*/$$name" | grep -q . || \
				echo "docs/ names the file $$name, which is gone"; \
		done | { ! grep . >&2; }

# The compiler does not report what .incbin embeds.
$(BUILD)/e2e/tests/e2e/cli_help.o: docs/commands.md
$(BUILD)/e2e/tests/e2e/cli_samples.o: $(wildcard tests/samples/*)
