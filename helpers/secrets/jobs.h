/* The reader's jobs on secrets. Each takes the fields from `at` on, and adds those of its reply. */
#pragma once

#include "helpers/message.h"
#include "helpers/secrets/protocol.h"

void secrets_job_find(const struct buffer *job, size_t at, struct buffer *reply);
void secrets_job_credentials(const struct buffer *job, size_t at, struct buffer *reply);
void secrets_job_restore(const struct buffer *job, size_t at, struct buffer *reply);
