# The package managers that the slow tests run and that Debian lacks.

MANAGERS := $(BUILD)/npm/managers/fetched
MANAGER_PACKAGES = pnpm@10 yarn@1 bun@1 @pnpm/exe.linux-$$(node -p process.arch)@12

test-slow: $(MANAGERS)

# Puts uv in $$place/bin: the one on PATH, or else conda-forge's or PyPI's.
uv_fetch = if command -v uv >/dev/null; then install -D "$$(command -v uv)" "$$place/bin/uv"; \
	elif command -v micromamba >/dev/null; then micromamba create -qy -p "$$place" -c conda-forge uv; \
	else python3 -m pip -q install --target "$$place" uv; fi

$(MANAGERS): mk/caches.mk
	$(call step,fetch) place=$$(mktemp -d)/uv && trap 'rm -rf "$${place%/uv}"' EXIT && \
		$(uv_fetch) && cp "$$place/bin/uv" $(@D)/uv && $(call npm_fetch,$(MANAGER_PACKAGES))

# The compiler does not report what .incbin embeds.
$(BUILD)/e2e/tests/e2e/slow_caches.o: tests/fixtures/registry.py
