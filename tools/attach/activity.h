/* What a live run is doing: a line for each record that matters, and a count of the rest. */
#pragma once

#include "audit/reader.h"
#include "tools/log/view.h"

/* Zeroed but for `view.colour`, it is ready. */
struct activity {
    struct log_view view;
    struct buffer latest; /* the event last shown */
    uint64_t folded;
};

enum progress {
    PROGRESS_BEHIND, /* there is more to read */
    PROGRESS_CURRENT,
    PROGRESS_ENDED,
};

/* Adds the last few lines of what has happened so far. */
void activity_recall(struct activity *activity, struct reader *log, size_t columns,
                     struct buffer *out);
/* Adds the lines for a bounded number of new records. */
enum progress activity_follow(struct activity *activity, struct reader *log, size_t columns,
                              struct buffer *out);
void activity_free(struct activity *activity);
