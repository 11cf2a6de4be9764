/* Writes a report as one HTML page. Records go out as they are read, and the summary last. */
#pragma once

#include "tools/report/report.h"

struct event;

#define AUTO_PAGE CLEANUP(page_free)

/*
 * Starts a draft beside `path`. Refuses to replace anything but an empty file or an HTML page.
 * `run` is the report's RUN as it was typed, or NULL, and must outlive the page.
 */
int page_create(const char *path, const char *run, struct page **out, struct error *error);
void page_add(struct page *page, const struct event *event, bool is_in_finding);
/* Ends the page and gives it its name. Adds a notice to the report if anything was left out. */
int page_finish(struct page *page, struct report *report, struct error *error);
/* Removes a draft that was not finished. */
void page_free(struct page **owner);
