/*
 * Which paths are guarded, and why. The answer comes from the list in the profile "guarded", from
 * git's layout, from what git's settings name, and from the links among all those. Any thread may
 * ask, as the supervisor.
 */
#pragma once

#include <sys/types.h>

#include "rules/policy.h"
#include "supervisor/guarded/guarded.h"

struct survey;

/* Touches no file until it is first asked. */
struct survey *survey_create(const struct ruleset *ruleset, const struct policy *policy);
void survey_destroy(struct survey *survey);

struct survey_query {
    struct path_subject subject;
    bool is_way;                   /* what is coming is a link or a folder */
    const struct relocation *move; /* or NULL */
    bool is_link;
};

/* Fails if settings that bear on the answer cannot be read, and then nothing may be changed. */
int survey_find(struct survey *survey, const struct survey_query *query, struct guarded *out,
                struct error *error);
/* Whether moving the folder could bring anything in it under guard. */
bool survey_move_matters(struct survey *survey, const struct relocation *move);

/* The hook of that name in the user's own template for repositories. The caller frees the path. */
char *survey_template_hook(struct survey *survey, const char *name);

/* What the run has done that bears on later answers. */

/* A folder has moved, or a link or settings have landed: repositories must be looked for again. */
void survey_note_change(struct survey *survey, const struct relocation *move);
void survey_note_link(struct survey *survey, const char *path);
/* Before what is at the path is removed or moved. */
void survey_note_removal(struct survey *survey, const char *path);
/* Before the process makes the folder, or the .git file. */
void survey_note_making(struct survey *survey, const char *path, pid_t pid);
/*
 * The process has given a repository a remote. If it began that repository too, in an empty folder,
 * that is a clone, and the result is its work tree, which the caller frees. Else NULL.
 */
char *survey_note_remote(struct survey *survey, pid_t pid);
