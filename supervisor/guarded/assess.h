/* Whether a version may land with nobody asked. */
#pragma once

#include "supervisor/guarded/survey.h"
#include "supervisor/guarded/version.h"

struct gate;
struct known;

struct proposal {
    const char *path;
    struct guarded guarded;
    struct version version;
    const char *exe;  /* of the process that makes it */
    bool is_in_place; /* it is at the path already, and was not guarded when it got there */
};

/* What the proposal would replace: what is there, or was until the run removed it. */
void proposal_find_old(struct known *known, const struct proposal *proposal, struct version *out);

struct assessment {
    const char *grounds; /* on which it lands, or NULL */
    /* For settings: each that is new and not known to be harmless, as "KEY = VALUE" and a NUL. */
    struct buffer objections;
    bool is_whole;     /* those grounds are more than that nothing has been written yet */
    bool awaits_husky; /* git's hooks are husky's, and it has yet to install them */
};

/* As the supervisor, without the names lock: it may take a while. */
void assess(const struct gate *gate, const struct proposal *proposal, struct assessment *out);
