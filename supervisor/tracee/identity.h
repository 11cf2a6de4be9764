/*
 * Whose rights a performed call has. A command started as root may drop to another user, and the
 * worker that acts for it then takes on that user, for itself alone and for that call alone.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/cleanup.h"

struct identity {
    uid_t uid, euid, fsuid;
    gid_t gid, egid, fsgid;
    uint64_t effective, permitted; /* capabilities */
    gid_t *groups;
    size_t group_count;
};

/* Of any thread; 0 is the calling one. */
int identity_read_capabilities(pid_t tid, struct identity *identity);
bool identity_is_privileged(void);
/* For the command: gives up, for good, all capabilities but those that installing packages needs.
 */
int identity_confine(void);
/* For the command: gives up every capability, and takes on the ids and groups of `to`, if any. */
int identity_become(const struct identity *to);
/* The name of a capability that is needed to run and supervise another user, and is missing. */
const char *identity_lacks_for_switching(void);
/* For the supervisor, before threads start: keeps the same ones, and the right to trace. */
int identity_settle(void);
/* Before that, identity_assume() does nothing unless this has been called. */
int identity_note_own(void);

/* Acts as `identity`, which must stay valid meanwhile; NULL is the supervisor's own. */
void identity_assume(const struct identity *identity);
/* The user that file permissions are checked against now. */
uid_t identity_file_user(void);

/* To the end of the scope, the supervisor acts as itself if `condition` holds. */
#define AS_SUPERVISOR_IF(condition) \
    CLEANUP(identity_resume)        \
    __attribute__((unused)) const struct identity *const suspended = identity_suspend(condition)
#define AS_SUPERVISOR AS_SUPERVISOR_IF(true)

const struct identity *identity_suspend(bool condition);
void identity_resume(const struct identity *const *suspended);
