/* What an exec was permitted to load, and whether that is what it did load. */
#pragma once

#include "audit/chain.h"
#include "supervisor/resolve/resolved_path.h"
#include "supervisor/tracee/label.h"

/* What a new program is to the steps of the run; see jobs.h. */
enum exec_role {
    EXEC_WITHIN_JOB,
    EXEC_AGENT,
    EXEC_KNOWN_AGENT,
    EXEC_COMMAND,
    EXEC_HOUSEKEEPING,
};

struct plan {
    struct buffer given;       /* the caller's arguments, each with its NUL */
    char **argv;               /* pointing into them */
    struct buffer arguments;   /* as the new program will get them, after any interpreter's */
    const char *rule;          /* that rewrote the command, or NULL */
    struct buffer replacement; /* and what it made of the arguments */
    char **replaced;
    bool scripted;              /* the program is a script */
    bool redirected;            /* the caller's own call would not load the image */
    struct resolved_path image; /* the ELF file that will run: the program, or its interpreter */
    struct resolved_path loader;
    struct resolved_path cwd;
    struct resolved_path loaded; /* the image that the process turned out to have */
    struct digest image_hash, script_hash;

    char *script;              /* the name by which the kernel tells an interpreter of its script */
    const struct label *label; /* that the new program is to have; see placing.h */
    struct thread *caller;     /* that has been lent it, or NULL */
    const struct label *former;
    struct buffer hooks;    /* its variables that could load code, as a string list */
    struct buffer withheld; /* the names of those that were taken from it */

    enum exec_role role;
    char *agent_name; /* if the role is one of the agent's */
    char *agent_file; /* of a known agent */
};

struct plan *plan_create(void);
/* Copies `words` to `store`, and returns a list that points into that and ends with NULL. */
char **plan_list(struct buffer *store, const struct buffer *words);
void plan_free(struct plan *plan);

/*
 * For a process that is stopped just after an exec, by its folder in /proc: finds `loaded`, and
 * returns NULL if all is as planned, else what is not.
 */
const char *plan_check(const struct caches *caches, struct plan *plan, int proc);

struct kept_plans *kept_plans_create(void);
/* For an exec that cannot be watched: notes its image, to be recognised when it shows up. */
void plan_keep(struct kept_plans *kept, const struct plan *plan);
bool plan_was_made_for(struct kept_plans *kept, const struct stat *image);
