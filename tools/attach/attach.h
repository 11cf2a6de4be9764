/* What the parts of `sysgate attach` share. */
#pragma once

#include "audit/entry.h"
#include "audit/reader.h"
#include "audit/store.h"

/* Or a session, which has no `id`, `log` or `start`. */
struct attached_run {
    char *session; /* or NULL */
    struct run_id id;
    struct reader log;
    struct buffer first_line;
    struct entry start;    /* in `first_line` */
    struct reader control; /* closed if the run's questions are not ours; does not block */
    const char *why_not;   /* and then why, to follow the run's name */
};

/* Finds the session, or opens the log of the live run, that `name` means; without one, the only. */
int attach_find(const char *name, struct attached_run *run, struct error *error);
/* Both return NULL if the questions are ours now, or else why not. */
const char *attach_take_seat(struct attached_run *run);
const char *attach_hear_seat(struct reader *control);
/* Adds how long ago the run started: "12 s". */
void attach_add_age(struct buffer *out, const struct entry *start);
/* When the record was made, or 0. */
time_t attach_time_of(const struct entry *entry);

/* Both return once the run has ended or the user has left. */
int attach_relay(struct attached_run *run, struct error *error);
int attach_terminal(struct attached_run *run, struct error *error);
