# Real tools in a realistic HOME, natively and supervised. This needs "scripts/setup --tools", and
# micromamba for what comes from conda-forge.
#
#   make test-tools                  all of them
#   make test-tools TOOLS='git npm'  those files of tests/tools/cases

# The tests see this folder as /opt.
TOOLS_FOLDER := $(BUILD)/real-tools
CONDA_bazel := bazel=7.7.1
CONDA_dotnet := dotnet-sdk=10.0.401
CONDA_gradle := gradle=9.3.1
CONDA_uv := uv
CONDA_TOOLS := $(patsubst %,$(TOOLS_FOLDER)/%.fetched,bazel dotnet gradle uv)
NPM_TOOLS := corepack@0.34 pnpm@10 yarn@1 yarn4@npm:@yarnpkg/cli-dist@4 bun@1 deno@2 playwright-core@1 vite@6 \
	typescript@5

.PHONY: test-tools

test-tools: $(OUT)/sysgate $(CONDA_TOOLS) $(TOOLS_FOLDER)/npm/fetched
	@python3 -B -m tests.tools.compare --sysgate $< --fetched $(TOOLS_FOLDER) $(TOOLS_FLAGS) $(TOOLS)

$(CONDA_TOOLS): $(TOOLS_FOLDER)/%.fetched:
	@command -v micromamba >/dev/null || { echo "test-tools needs micromamba on PATH" >&2; exit 1; }
	$(call step,fetch) rm -rf $(@:.fetched=) && micromamba create -qy -p $(abspath $(@:.fetched=)) \
		--relocate-prefix /opt/$* -c conda-forge $(CONDA_$*) && touch $@

$(TOOLS_FOLDER)/npm/fetched:
	$(call step,fetch) $(call npm_fetch,$(NPM_TOOLS))
