# The manual and what it links to, as one text for the tests, which may be unable to read the checkout.

PAGES := $(wildcard *.md) LICENSE $(call sources_under,docs,*.*)

$(BUILD)/pages.list: LISTED = $(PAGES)
$(BUILD)/pages.base64: $(PAGES) $(BUILD)/pages.list
	$(call step,archive) tar cf $(@:.base64=.tar) $(PAGES) && base64 $(@:.base64=.tar) > $@

$(BUILD)/e2e/tests/e2e/manual.o: $(BUILD)/pages.base64
$(BUILD)/e2e/tests/e2e/manual.o: private COMPILE += -Wa,-I$(BUILD)
