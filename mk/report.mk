# The compiler does not report what .incbin embeds.
$(OUT)/tools/report/page.o: $(wildcard tools/report/page/*)
$(BUILD)/e2e/tests/e2e/slow_report_page.o: $(wildcard tests/page/*)
