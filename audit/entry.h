/* A record as it is read back: the members of one line, still in the line's own bytes. */
#pragma once

#include "audit/scan.h"

enum {
    ENTRY_MEMBER_LIMIT = 64
};

struct entry {
    struct span line;
    int64_t seq;
    size_t member_count;
    struct member members[ENTRY_MEMBER_LIMIT];
};

/* False unless the line is one JSON object with a `seq`, an `op` and a `prev`. */
bool entry_parse(struct span line, struct entry *out);

/* Absent if there is no such member. Of two with one name the later counts, as it does in jq. */
static inline struct span entry_get(const struct entry *entry, const char *key)
{
    for (size_t i = entry->member_count; i-- > 0;)
        if (span_equal(entry->members[i].key, key))
            return entry->members[i].value;
    return (struct span){0};
}

static inline bool entry_is(const struct entry *entry, const char *key, const char *text)
{
    return scan_is_text(entry_get(entry, key), text);
}

/* Adds a text member's original bytes, which KEY_hex holds where they are not UTF-8. */
bool entry_bytes(const struct entry *entry, const char *key, struct buffer *out);
/* Adds the original bytes of each word of `argv` to a string list. */
void entry_words(const struct entry *entry, struct buffer *words);
/* Adds `argv` as a shell would need it typed. The result is not yet safe for a terminal. */
void entry_command(const struct entry *entry, struct buffer *out);

/* Adds a request's "HOST[:PORT]/PATH?QUERY", without port 443. It is not yet safe for a terminal.
 */
void entry_request_target(const struct entry *entry, struct buffer *out);

/* One frame of a `stack`. Zeroed, it is ready. Its texts are not yet safe for a terminal. */
struct entry_frame {
    struct buffer function, object;
    int64_t offset;
};

#define AUTO_ENTRY_FRAME CLEANUP(entry_frame_free)

bool entry_next_frame(struct cursor *stack, struct entry_frame *frame);
void entry_frame_free(struct entry_frame *frame);

/* Says so on standard error if this is the start record of a format newer than ours. */
void entry_notice_format(const struct entry *entry, const char *path);
