/* What the guard asks of the reader, the confined helper that parses settings and git's objects. */
#pragma once

#include "helpers/reader/client.h"

/* One that is not known to be harmless. Its texts lie in the reply. */
struct file_setting {
    enum setting_role role;
    const char *key, *value;
};

/* Each replaces `reply` with the fields of the answer. The reader may read what is in `objects`. */
int reader_ask(const struct buffer *job, int objects, struct buffer *reply);
int reader_list_settings(const char *format, const struct buffer *text, struct buffer *reply);
bool reader_next_setting(const struct buffer *reply, size_t *at, struct file_setting *out);
