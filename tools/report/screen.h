/* The lines of a text report. Each is put together raw, and escaped and cut as it is ended. */
#pragma once

#include "tools/report/model.h"

#define BOLD "\033[1m"
#define DIM "\033[2m"
#define RED "\033[31m"
#define YELLOW "\033[33m"

enum {
    SCREEN_LINES = 40,
    SCREEN_WIDTH = 100,
};

struct report_text {
    const struct report *report;
    const struct report_style *style;
    struct buffer *out;
    struct buffer *line;
    size_t line_count;
};

/* `colour` may be NULL. */
void screen_end_line(struct report_text *screen, const char *colour);
/* Adds a subject. In the short form a long one loses its start, which says the least. */
void screen_add_name(struct report_text *screen, const char *name);
/* Adds it after `separator` unless that leaves the line no room for a count of the rest. */
bool screen_try_name(struct report_text *screen, const char *separator, const char *name);
/* Adds the process's title, in at most about `width` columns in the short form. */
void screen_add_title(struct report_text *screen, const struct reported_process *process,
                      size_t width);
/* Adds "1 record" or "2 records". */
void screen_add_count(struct report_text *screen, uint64_t count, const char *one,
                      const char *many);

/* Draws as much of the process tree as there is room for. */
void screen_add_tree(struct report_text *screen);
