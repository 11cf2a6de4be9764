/* What a session's runs are doing: a heading for each as it starts, and then its activity. */
#pragma once

#include "tools/attach/activity.h"

/* Zeroed but for `session`, it is ready. */
struct followed_steps {
    const char *session;
    bool has_begun;
    size_t seen;         /* how many of the session's runs */
    struct reader *logs; /* of those that have more to show */
    size_t count;
};

/* As activity_follow(). Of the runs from before the first call, it shows only the live ones. */
enum progress followed_steps_advance(struct followed_steps *steps, struct activity *activity,
                                     size_t columns, struct buffer *out);
void followed_steps_free(struct followed_steps *steps);
