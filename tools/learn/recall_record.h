/* What one recorded call needed. */
#pragma once

#include "tools/learn/recall.h"

struct old_rule {
    enum verdict verdict;
    bool is_default;
};

/* Adds the record's needs to `out`; none if the rules had no say in it. */
void recall_record(struct recall *recall, const struct entry *entry, struct recalled *out);
/* Replaces `out` with a member's bytes. NULL if it is missing or empty. */
const char *recall_text(const struct entry *entry, const char *key, struct buffer *out);
