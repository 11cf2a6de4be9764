/* Which program an exec runs, in the sense of [deny under COMMAND]: `node npm-cli.js` runs npm. */
#pragma once

#include "supervisor/calls/call.h"
#include "supervisor/calls/exec/plan.h"

struct program {
    const char *invoked;                     /* the path that it was given by */
    char *const *argv;                       /* its own: for a script, from the script's name on */
    const struct resolved_path *file;        /* NULL if an interpreter is given no file */
    const struct resolved_path *interpreter; /* that was told to run it, or NULL */
    struct buffer names;                     /* that its files give it, as a string list */
    struct buffer hooks;                     /* its interpreter's options that could load code */
    struct resolved_path script;
};

#define AUTO_PROGRAM CLEANUP(program_free)

/* For an exec that has been permitted, with the names lock held. It borrows from both arguments. */
void program_identify(struct call *call, const struct plan *plan, struct program *out);
void program_free(struct program *program);

/* Before the run: notes where `path` leads for each program that a section names. */
void programs_find(struct gate *gate, const char *path);
