/* What a run says of itself: its first and last records, the --result file and the summary. */
#pragma once

#include "supervisor/run/run.h"

int account_start(const struct run *run);
/* `failure` is why sysgate stopped the run, or NULL. */
int account_end(const struct run *run, const char *failure);
int account_result(const struct run *run, const char *failure);
void account_summary(const struct run *run);
/* The exit status that stands for the way the command ended, or the limit that ended it. */
int account_status(const struct run *run);
/* Whether the command gave up by itself, and was not stopped by a person or a limit. */
bool account_has_failed(const struct run *run);
