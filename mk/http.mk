# The HTTP helper is a program of its own, which sysgate carries inside it. So only a run that has
# request rules loads OpenSSL and nghttp2, and those are the system's, with its updates, in all but
# a standalone build.

HTTP_HELPER := $(OUT)/sysgate-http
HTTP_LIBRARIES := $(call libraries,ssl crypto nghttp2)
HTTP_PARTS := $(filter-out helpers/http/main.c,$(HTTP_SOURCES))
HTTP_SHARES := $(wildcard base/*.c helpers/net/*.c) helpers/confine.c helpers/message.c audit/scan.c
HTTP_ARCHIVE := $(OUT)/libhttp.a

$(OUT)/http.list: LISTED = $(HTTP_PARTS) $(HTTP_SHARES)
$(HTTP_ARCHIVE): $(patsubst %.c,$(OUT)/%.o,$(HTTP_PARTS) $(HTTP_SHARES)) $(OUT)/http.list
	$(call step,archive) rm -f $@ && $(AR) qcs $@ $(filter %.o,$^)

$(HTTP_HELPER): $(OUT)/helpers/http/main.o $(HTTP_ARCHIVE)
	$(call step,link) $(LINK) $(CHECKS) $(if $(SANITIZE),,-s) -o $@ $^ $(HTTP_LIBRARIES) $(LIBRARIES)

$(OUT)/supervisor/network/http_helper.o $(BUILD)/lint/supervisor/network/http_helper.c.aarch64: $(HTTP_HELPER)
%/http_helper.o %/http_helper.c.tidy %/http_helper.c.aarch64: \
	private DEFINES += -DHTTP_HELPER_PROGRAM='"$(HTTP_HELPER)"'

# The compiler does not report what .incbin embeds.
$(BUILD)/e2e/tests/e2e/web.o $(BUILD)/e2e/tests/e2e/mirror.o: $(wildcard tests/fixtures/web_*)

$(addprefix $(OUT)/fuzz-http_,link scrub target): $(HTTP_ARCHIVE)
$(addprefix $(OUT)/fuzz-http_,link scrub target): private LIBRARIES += $(HTTP_LIBRARIES)

# HTTPS through the helper, beside native TLS and mitmproxy.
.PHONY: bench-requests
bench-requests: $(OUT)/sysgate
	@tests/bench/opened.py --sysgate $< $(BENCH_FLAGS)

# OpenSSL keeps one header by processor. These objects are never linked, so this machine's will do.
$(BUILD)/lint/helpers/http/%.aarch64: \
	private DEFINES += -idirafter /usr/include/$(shell $(CC) -print-multiarch)
