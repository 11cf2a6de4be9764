/* What a page opens on: the steps, and the changes of each and of them all, with their patches. */
#pragma once

#include "tools/report/page_patch.h"

/*
 * Adds one JSON object, for the logs that the report was made of, which `run` names. What cannot
 * be read is said in the object, and what is left out in the report's notices.
 */
void page_work_json(struct report *report, const struct patch_filter *filter, const char *run,
                    const struct report_style *style, struct buffer *out);
