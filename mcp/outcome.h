/* The result of a tool call: what happened, in words that a model can act on and as data. */
#pragma once

#include "mcp/job.h"

/* Takes the job's output so far. `cut_short` says that the call's wait ended without its text. */
json_t *outcome_of_job(struct mcp_job *job, bool cut_short);
json_t *outcome_of_error(const char *text);
/* Why a run ended without a result. The caller frees it. */
char *outcome_failure(struct mcp_job *job);
/* The JSON Schema of the data about a run. */
json_t *outcome_schema(void);
