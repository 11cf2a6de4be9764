# Static checks. Each file has a stamp, so a second "make lint" looks only at what has changed.
#
#   make lint LINT_FILES='rules/*.[ch]'    only these C files

CLANG_FORMAT ?= clang-format
CLANG_TIDY ?= clang-tidy
CROSS_CC ?= aarch64-linux-gnu-gcc

LINT_FILES ?= $(call sources_under,$(FOLDERS) preload sdk tests,*.[ch])
LINTED := $(wildcard $(LINT_FILES))
SCRIPTS := .ci/run $(wildcard scripts/* tests/vm/* tests/portable/* tests/tools/*.sh tests/tools/cases/*)
PYTHON_SOURCES := $(call sources_under,scripts tests/compat tests/page tests/tools,*.py) \
	tests/fixtures/model.py tests/fixtures/crowd.py tests/fixtures/registry.py
PAGE_SCRIPTS := $(call sources_under,tools,*.js)
NODE_TYPES := $(BUILD)/lint/node-types
# libunwind's header is for one processor; that file has no code that depends on which.
CROSS_SOURCES := $(filter-out helpers/unwind/unwind.c,$(SOURCES) $(PRELOAD_SOURCES))
STAMPS := $(LINTED:%=$(BUILD)/lint/%.format) \
	$(patsubst %,$(BUILD)/lint/%.tidy,$(filter %.c,$(LINTED))) \
	$(patsubst %,$(BUILD)/lint/%.aarch64,$(filter $(CROSS_SOURCES),$(LINTED)))

# The analyzer's default budget finds little more and takes ten times as long. Tests, which are
# long straight lines of calls, do without it.
TIDY_FLAGS := --quiet --extra-arg=-fno-caret-diagnostics \
	$(addprefix --extra-arg=,-Xclang -analyzer-config -Xclang max-nodes=20000)
$(BUILD)/lint/tests/%: TIDY_FLAGS += '--checks=-clang-analyzer-*'

.PHONY: lint lint-checks lint-scripts lint-python lint-layers count-trusted format

lint:
	@$(MAKE) $(PARALLEL) --keep-going --output-sync lint-checks
	@$(MAKE) $(PARALLEL) count-trusted SANITIZE=

count-trusted: $(OUT)/sysgate
	@scripts/count-trusted $(OUT)

lint-checks: lint-layers lint-scripts lint-python $(BUILD)/lint/javascript $(STAMPS)

lint-layers:
	@scripts/check-layers

lint-scripts:
	@shellcheck $(SCRIPTS)

lint-python:
	@flake8 --max-line-length=100 $(PYTHON_SOURCES)
	@mypy --strict --explicit-package-bases --no-error-summary --cache-dir=$(BUILD)/lint/mypy \
		$(PYTHON_SOURCES)

TSC := tsc --allowJs --checkJs --noEmit --strict --skipLibCheck --target es2019
# Debian keeps eslint's modules where only its own build of Node looks.
ESLINT := NODE_PATH=/usr/share/nodejs:/usr/lib/nodejs eslint --format unix

# A page's scripts share one scope, so they are checked together.
$(BUILD)/lint/javascript: $(PAGE_SCRIPTS) .eslintrc.json
	$(call step,check) $(TSC) $(PAGE_SCRIPTS)
	@$(ESLINT) $(PAGE_SCRIPTS)
	@touch $@

# Not every build of Node comes with its types. This release suits Debian's tsc.
$(NODE_TYPES)/fetched:
	$(call step,fetch) $(call npm_fetch,@types/node@18.11.18)

$(BUILD)/lint/%.format: % .clang-format
	@mkdir -p $(@D) && $(CLANG_FORMAT) --dry-run --Werror $< && touch $@

$(BUILD)/lint/%.tidy: % .clang-tidy
	$(call step,tidy) $(CC) $(LANGUAGE) $(DEFINES) -MM -MP -MT $@ -MF $@.d $<
	@$(CLANG_TIDY) $(TIDY_FLAGS) $< -- $(LANGUAGE) $(WARNINGS) $(DEFINES) && touch $@

# The object is never linked, so the libraries' headers for this machine will do.
$(BUILD)/lint/%.aarch64: % | $(if $(PRELOAD_SOURCES),$(PRELOAD))
	@mkdir -p $(@D) && $(CROSS_CC) $(LANGUAGE) $(WARNINGS) $(DEFINES) -idirafter /usr/include \
		-MMD -MP -MF $@.d -c -o $@ $<

format:
	$(CLANG_FORMAT) -i $(LINTED)
