# The real agents and hook installers that the slow tests run.

AGENT_codex := @openai/codex@0.177.3
AGENT_claude-code := @anthropic-ai/claude-code@2.1.358
AGENT_gemini := @google/gemini-cli@0.72.0
AGENT_opencode := opencode-ai@1.19.5
AGENT_hooks := husky@9.1.7 lefthook@2.3.3
AGENTS := $(patsubst %,$(BUILD)/npm/%/fetched,codex claude-code gemini opencode hooks)

# Installs a package beside the target, and runs none of it.
npm_fetch = npm install --prefix $(@D) --loglevel=error --ignore-scripts --no-audit --no-fund \
	--no-save --no-package-lock $(1) >/dev/null && touch $@

.PHONY: fetch-agents

test-slow: fetch-agents
fetch-agents: $(AGENTS)

$(AGENTS): $(BUILD)/npm/%/fetched: mk/agents.mk
	$(call step,fetch) $(call npm_fetch,$(AGENT_$*))

# The compiler does not report what .incbin embeds.
$(BUILD)/e2e/tests/e2e/agents.o: docs/agents.md
$(BUILD)/e2e/tests/e2e/slow_guides.o: tests/fixtures/model.py
$(BUILD)/e2e/tests/e2e/slow_agents.o: tests/fixtures/model.py
$(BUILD)/e2e/tests/e2e/slow_requests.o: $(patsubst %,tests/fixtures/%.py,model registry public_registries)
$(BUILD)/e2e/tests/e2e/slow_agent_command.o: tests/fixtures/model.py
$(BUILD)/e2e/tests/e2e/slow_agent_keys.o: tests/fixtures/model.py tests/fixtures/seek.py
