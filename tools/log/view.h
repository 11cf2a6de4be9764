/* Shows records to a person, one line each. Nothing in a log can act on the terminal. */
#pragma once

#include "audit/entry.h"
#include "audit/record.h"

#define VIEW_HEADING "TIME (UTC)       PID PROGRAM    OP       VERDICT SUBJECT\n"

enum {
    VIEW_LINE_LIMIT = 8 * AUDIT_LINE_LIMIT /* quoting and escaping make text longer */
};

/* Zeroed but for `colour`, a view is ready. */
struct log_view {
    bool colour;
    struct buffer workspace; /* paths in it are shown from "./" */
    struct buffer value;
    struct buffer text;
};

#define AUTO_VIEW CLEANUP(view_free)

/* Takes the log's first record, shown or not, which says how to show the others. */
void view_start(struct log_view *view, const struct entry *entry);
/* Adds the record's line, with its newline, and one more for each frame of its stack. */
void view_add(struct log_view *view, const struct entry *entry, struct buffer *out);
/* Its subject and notes alone, not yet safe for a terminal; valid until the view's next use. */
const char *view_describe(struct log_view *view, const struct entry *entry);
/* Whether the rules did anything but simply allow it. */
bool view_is_notable(const struct entry *entry);
void view_free(struct log_view *view);

/* How many columns of a terminal the first character takes. `*length` gets its bytes. */
size_t view_columns(const char *text, size_t *length);
/* Adds `text` escaped, and shortened with "..." to at most `width` columns. Returns how many. */
size_t view_add_within(struct buffer *out, const char *text, size_t width);
