# The Python and npm packages, each with the program of the binary tarball and a library.
#
#   make wheel, npm-package   in $(BUILD), offline; "make packages" is both, and ARCH is as in binary.mk
#   make test-sdk             the libraries' tests, and the examples of docs/sdk.md
#
# From a git URL, pip and npm compile for the machine at hand, by local-programs and npm-prepare.

WHEEL_PLATFORM := manylinux_$(subst .,_,$(GLIBC_FLOOR))_$(ARCH)
WHEEL := $(BUILD)/sysgate-$(VERSION)-py3-none-$(WHEEL_PLATFORM).whl
NPM_CPU := $(if $(filter x86_64,$(ARCH)),x64,arm64)
NPM_PACKAGE := $(BUILD)/sysgate-$(VERSION)-npm-$(NPM_CPU).tgz
PROGRAMS := $(BUILD)/sdk/$(ARCH)
LOCAL_PROGRAMS := $(BUILD)/sdk/local
NPM_STAGE := $(BUILD)/sdk/npm-$(ARCH)
NODE_LIBRARY := $(wildcard sdk/node/*.js) sdk/node/types.d.ts

.PHONY: packages wheel npm-package portable-programs local-programs launchers npm-prepare
.PHONY: test-sdk lint-sdk

packages: wheel npm-package

launchers:
	@for name in $(SHELL_NAMES); do \
		$(COMPILE) $(LINKING) $(LDFLAGS) -s -o $(INTO)/bin/$$name sdk/launcher.c || exit; done

portable-programs: $(BINARY_TARBALL)
	@rm -rf $(PROGRAMS) && mkdir -p $(PROGRAMS)
	@tar -xzf $< -C $(PROGRAMS) --no-same-owner --wildcards --transform='s,^[^/]*/\(share/doc/sysgate/\)\?,,' \
		'*/bin/sysgate' '*/share/doc/sysgate/licenses/*'
	@$(MAKE) $(STANDALONE_SETTINGS) launchers INTO=$(PROGRAMS)

local-programs:
	@$(MAKE) $(PARALLEL) SANITIZE= $(BUILD)/sysgate
	@install -D -s $(BUILD)/sysgate $(LOCAL_PROGRAMS)/bin/sysgate
	@$(MAKE) launchers INTO=$(LOCAL_PROGRAMS)

wheel: portable-programs
	@echo '  pack $(WHEEL)' && python3 -B sdk/python/backend.py $(PROGRAMS) $(WHEEL_PLATFORM) $(BUILD)

# npm installs from git only what has its package.json at the top, so the package has that layout.
npm-package: portable-programs
	@echo '  pack $(NPM_PACKAGE)' && rm -rf $(NPM_STAGE) && mkdir -p $(NPM_STAGE)/sdk/node
	@cp -R $(NODE_LIBRARY) $(PROGRAMS)/* $(NPM_STAGE)/sdk/node
	@cp package.json LICENSE $(NPM_STAGE) && cp docs/sdk.md $(NPM_STAGE)/README.md
	@cd $(NPM_STAGE) && npm pkg delete scripts && npm pkg set --json 'cpu=["$(NPM_CPU)"]' && \
		npm pack --offline --loglevel=error > /dev/null
	@mv $(NPM_STAGE)/sysgate-$(VERSION).tgz $(NPM_PACKAGE)

npm-prepare: local-programs
	@cp -R $(LOCAL_PROGRAMS)/bin sdk/node

test-sdk: $(OUT)/sysgate
	@tests/sdk/run $<

lint-checks: lint-sdk
lint-sdk: $(NODE_TYPES)/fetched
	@grep -q '"version": "$(VERSION)"' package.json || { echo 'package.json is not at $(VERSION)'; exit 1; }
	@shellcheck tests/sdk/run
	@flake8 --max-line-length=100 sdk/python tests/sdk
	@mypy --strict --python-version=3.9 --enable-incomplete-feature=Unpack --no-error-summary \
		--cache-dir=$(BUILD)/lint/mypy-sdk sdk/python/sysgate sdk/python/backend.py
	@$(TSC) --module node16 --lib es2020,dom --typeRoots $(NODE_TYPES)/node_modules/@types \
		$(NODE_LIBRARY)
	@$(ESLINT) --env node,es2020 $(filter %.js,$(NODE_LIBRARY)) $(wildcard tests/sdk/*.js)
