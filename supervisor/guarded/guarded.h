/*
 * A guarded file is one that a tool outside the run loads by itself, and that can make it run a
 * program. The run never writes one. It proposes a version, and the supervisor lands a copy of that
 * if it is known, harmless or approved, and holds it otherwise.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define RULE_GIT "sysgate:git"
#define HOOK_REASON "git runs it as a hook"

/* What the file is to the tool, and so how its content is judged. */
enum guarded_kind {
    GUARDED_NOT,
    GUARDED_FILE,
    GUARDED_VIRTUALENV, /* its interpreter, or its pyvenv.cfg */
    GUARDED_WAY,        /* a step on the way to one, where only a link or a folder matters */
    GUARDED_MASKED,     /* nothing runs it, but its secrets must be put back */

    /* From here on git reads it, so no clone, package or temp folder is exempt. */
    GUARDED_HOOK,
    GUARDED_SETTINGS,
    GUARDED_INDEX,
    GUARDED_STEPS,    /* of a rebase that has paused */
    GUARDED_STRATEGY, /* of the same */
    GUARDED_POINTER,  /* .git, which leads to a git folder or is one */
    GUARDED_COMMONDIR,
    GUARDED_NESTED, /* elsewhere in a git folder, where git writes through a link; like a way */
};

struct guarded {
    enum guarded_kind kind;
    const char *rule, *reason; /* both last as long as the run */
    uint32_t depth;            /* how many components of the path are what is guarded */
};

/* A folder as it is about to be. What will be beneath `to` is still beneath `from`. */
struct relocation {
    const char *from, *to;
    const char *coming; /* the path of a name that is about to be made in it, or NULL */
};

static inline bool guarded_by_git(const struct guarded *guarded)
{
    return guarded->kind >= GUARDED_HOOK;
}

static inline bool guarded_as_way(const struct guarded *guarded)
{
    return guarded->kind == GUARDED_WAY || guarded->kind == GUARDED_NESTED;
}
