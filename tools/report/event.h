/* A record reduced to what a report asks of it. */
#pragma once

#include "tools/report/model.h"

enum action {
    ACTION_NONE, /* says nothing new, or is unknown to this version */
    ACTION_LOOK,
    ACTION_READ,
    ACTION_WRITE,
    ACTION_CHMOD,
    ACTION_METADATA,
    ACTION_MKDIR,
    ACTION_RENAME,
    ACTION_LINK,
    ACTION_DELETE,
    ACTION_EXEC,
    ACTION_CONNECT,
    ACTION_LOOKUP,
    ACTION_REQUEST,
    ACTION_SIGN,
    ACTION_LISTEN,
    ACTION_SYSCALL,
    ACTION_LIMIT,
    ACTION_EXIT,
};

/* Zeroed, an event is ready for its first record, and it can be used again for the next. */
struct event {
    const struct entry *entry;
    struct reported_process *process; /* NULL if the record names none */
    enum action action;
    struct buffer subject; /* a path, host:port or a name */
    struct buffer to;      /* the new name from a rename or link */
    bool reads;            /* the file's contents, perhaps as well as writing them */
    bool creates;
    bool denied;
    bool would_stop;
    bool probe;
    const char *obstacle; /* as in struct evidence */
};

#define AUTO_EVENT CLEANUP(event_free)

/* Sets all but `process`. */
void event_decode(struct event *event, const struct entry *entry);
void event_free(struct event *event);
/* Adds the host and port of a connection, a look-up or a request. */
void event_add_host(const struct event *event, struct buffer *out);

static inline const char *event_subject(const struct event *event)
{
    return buffer_text(&event->subject);
}

/* The path whose contents the call changes, if it changes any. */
static inline const char *event_target(const struct event *event)
{
    return buffer_text(event->to.length ? &event->to : &event->subject);
}

static inline bool event_flag(const struct event *event, const char *key)
{
    return span_equal(entry_get(event->entry, key), "true");
}
