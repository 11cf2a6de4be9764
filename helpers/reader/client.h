/*
 * Gives the reader a job. It is started when first needed. If it dies or dawdles, the job fails,
 * and the next has a new one. Any thread may call these, as the supervisor.
 */
#pragma once

#include "helpers/message.h"
#include "helpers/reader/protocol.h"

/* Opens a file that the reader wants, by its path in an objects folder; or gives a negative errno.
 */
typedef int object_opener(const char *name, void *context);

/* Replaces `reply` with the fields of the answer. `open_object` may be NULL. */
int reader_request(const struct buffer *job, object_opener *open_object, void *context,
                   struct buffer *reply);
void reader_dismiss(void);
