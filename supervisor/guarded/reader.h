/* What the guard asks of the reader, the confined helper that parses settings and git's objects. */
#pragma once

#include "helpers/reader/client.h"

/* Each replaces `reply` with the fields of the answer. The reader may read what is in `objects`. */
int reader_ask(const struct buffer *job, int objects, struct buffer *reply);
int reader_list_settings(const char *format, const struct buffer *text, struct buffer *reply);
