/* The agents that "sysgate agent" knows, and how to turn off the sandbox of each. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define AGENT_NAMES "claude|codex|gemini|opencode"

/* What is added to the user's command line. */
struct agent_additions {
    struct buffer words;  /* go before the agent's arguments, each with its NUL */
    const char *variable; /* NAME=VALUE, or NULL */
    const char *caveat;   /* why its sandbox may be on all the same, or NULL */
};

struct agent_kind {
    const char *name; /* of its program */
    const char *title;
    const char *profile;
    const char *package; /* on npm */
    /* Fails if the arguments turn the sandbox on. NULL for an agent that has none. */
    int (*turn_sandbox_off)(char *const *arguments, struct agent_additions *out,
                            struct error *error);
};

/* NULL if there is none by that name, and then `error` says what there is. */
const struct agent_kind *agent_kind_named(const char *name, struct error *error);
