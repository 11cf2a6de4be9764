/* Learning in progress, shared by its parts. */
#pragma once

#include "base/map.h"
#include "base/temp_name.h"
#include "rules/guarded.h"
#include "tools/learn/learn.h"

/* A path that a run needed, or that it made. */
struct subject {
    char *path;
    const char *programs[KIND_COUNT]; /* the first to need it */
    uint8_t needed, probed;           /* a bit for each kind */
    bool directory, created, removed;
};

/* One form of a deny in the default profile that has a wildcard, as overlap_exists() takes it. */
struct learned_deny {
    char *glob;
    const struct statement *rule;
};

struct learner {
    const struct ruleset *ruleset;
    const struct policy *policy;
    struct learned_rules learned_rules;
    struct map written;  /* kind, standing and pattern -> 1 + the rule's index */
    struct map programs; /* name -> the one copy of it */
    struct map paths;    /* path -> struct subject */
    struct map requests; /* method, host and port -> struct request_group */
    struct map opened;   /* the hosts and ports whose requests were read */
    struct map hosts;    /* kind and host -> struct host */

    /* What counts as a secret is what the default profile denies, whatever the base. */
    struct ruleset *default_ruleset;
    struct policy *default_policy;
    struct guarded_list *guarded;
    bool default_in_force;
    bool withheld_in_temp; /* something that an allow on a temp folder would open */
    char *home;            /* real; may be NULL */
    struct map barriers;   /* path -> struct place */
    struct map globs;      /* kind and glob -> enum safety */
    struct learned_deny *guards;
    size_t guard_count;
};

/* learn.c */

/* Takes `learned.pattern` and `learned.withheld`. A line that is there already only counts more. */
void learner_add(struct learner *learner, struct learned_rule learned);
const char *learner_program(struct learner *learner, const char *name);
/* The key's value; NULL, with the need counted as left out, if there is no room for a new one. */
void *learner_slot(struct learner *learner, struct map *map, const void *key, size_t length);

/* secrets.c */

int secrets_load(struct learner *learner, struct error *error);
/* Why the need may not be granted unasked, or NULL. The caller frees it. */
char *secrets_objection(struct learner *learner, const struct need *need,
                        const struct ruling *ruling);
/*
 * Why no rule for `kind` may name the path and so all beneath it, or NULL. Unless the run needed
 * the path itself, even a secret that would stay denied is a reason.
 */
const char *secrets_bar_path(const struct learner *learner, enum kind kind, const char *path,
                             bool needed);
/* Whether a rule may name all in the folder that matches, today or later, after secrets_except().
 */
bool secrets_spare_glob(struct learner *learner, enum kind kind, const char *folder,
                        const char *glob);
/* Adds exceptions for the secrets that a spared glob could match and no deny in force keeps shut.
 */
void secrets_except(struct learner *learner, enum kind kind, const char *folder, const char *glob);
/* Whether a temp folder may be opened for writing, short of a HOME beneath it. */
bool secrets_spare_temp(const struct learner *learner, const char *folder);
/* Whether a literal pattern would lift the guard on a file of that name. */
bool secrets_guard_file(const struct learner *learner, enum kind kind, const char *path);

/* overlap.c */

/*
 * Whether a name in the folder could match the glob and be, or lead to, what the guard names. That
 * is a glob for each name of a path, or "**", which leads nowhere by merely passing over a name.
 */
bool overlap_exists(const char *guard, const char *folder, const char *glob);

/* paths.c and hosts.c */

void paths_take(struct learner *learner, const struct need *need, bool lacking);
void paths_finish(struct learner *learner);
void hosts_take(struct learner *learner, const struct need *need);
void hosts_finish(struct learner *learner);

/* requests.c */

void requests_begin(struct learner *learner);
/* Where a run's requests are known, they get rules, and the connection as a whole gets none. */
void requests_note_port(struct learner *learner, const struct need *need);
bool requests_cover_port(const struct learner *learner, const char *host, int port);
void requests_take(struct learner *learner, const struct need *need);
void requests_finish(struct learner *learner);
void requests_free(struct learner *learner);

/* temporary.c */
/* Whether the name could be the one with which Python tries a temp folder out. */
bool temporary_is_trial(const char *name);
bool temporary_is_folder(const char *path);

#define TRIAL_GLOB "????????"
