/*
 * A compiled ruleset, and its verdicts. Any number of threads may judge at once. Judging makes no
 * system call, unless a path meets a rule in another spelling: then it asks whether that folder
 * ignores case. So every function here gives all spellings of a path one answer, and applies
 * denies and asks to the other paths that bind mounts give it.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "rules/endpoint.h"
#include "rules/statement.h"

struct policy;

/* Resolves links in literal prefixes. The ruleset must outlive the policy. */
int policy_compile(const struct ruleset *ruleset, struct policy **out, struct error *error);
void policy_free(struct policy *policy);

/* What `check` warns of: rules that can never take effect, links that were not followed. */
struct policy_warning {
    const struct statement *statement;
    char *text;
};

/* The caller frees each text and the array. */
struct policy_warning *policy_warnings(const struct policy *policy, size_t *count);

struct path_subject {
    const char *path; /* absolute and normal, of any length */
    bool directory;
    bool removal; /* the write only takes the name away */
    /* A name that the walk passed through, not the real file: only deny and ask rules match it,
     * and if none does the verdict is allow, with `by_default` set. */
    bool alias;
    bool ignores_case; /* its folder is known to, and need not be asked */
    bool foreign;      /* another program's, in a temp folder: no allow with MARK_TEMP matches */
    bool inside;       /* no rule with MARK_OUTSIDE matches */
    bool lifted;       /* no built-in deny or ask holds, though a cover does */
};

/* For read, write, exec and delete, with what one kind implies for another. */
struct ruling policy_judge_path(const struct policy *policy, enum kind kind,
                                const struct path_subject *subject);

/* "FILE:LINE", for one of the policy's rules. */
const char *policy_rule_of(const struct policy *policy, const struct statement *statement);

/* `program` is the real path; `invoked` the path given to exec; `argv` ends with NULL. */
struct ruling policy_judge_command(const struct policy *policy, const char *program,
                                   const char *invoked, char *const *argv);

/* These stand for "FILE:LINE" where no rule has a say. */
#define RULE_REFUSED "sysgate:refused"
#define RULE_VITAL "sysgate:vital"

/* Each takes a name. A call that no rule can deny is allowed by RULE_VITAL. */
struct ruling policy_judge_variable(const struct policy *policy, const char *name);
struct ruling policy_judge_syscall(const struct policy *policy, const char *name);
/* A host's name, or "commits". Where no rule matches, the verdict is allow. */
struct ruling policy_judge_signature(const struct policy *policy, const char *name);
/* For a variable with this value, which may put it among the @credentials. It may be NULL. */
struct ruling policy_judge_value(const struct policy *policy, const char *name, const char *value);

/* For connect and listen. With `alias`, as for a path: a unix socket reached through a link. */
struct ruling policy_judge_endpoint(const struct policy *policy, enum kind kind,
                                    const struct endpoint *endpoint, bool alias);

/*
 * True only if, for every relative path, moving it from beneath the folder `from` to beneath `to`
 * changes no read, write or delete verdict, no deny or ask rule on exec, and no answer of
 * policy_judge_symlink(). Such a move needs no look inside. False is always safe.
 */
bool policy_same_beneath(const struct policy *policy, const char *from, const char *to);

/*
 * Whether a symlink may stand at `path`. If the path is a step on the way to what a deny or ask
 * on writing guards (.git, on the way to .git/hooks), a link there would bring in files that
 * nobody judged, and the result is that rule. A "**" that merely passes over the name is no step.
 */
struct ruling policy_judge_symlink(const struct policy *policy, const char *path);

/*
 * Whether the user has set aside the guard on the subject, whose first `depth` components are what
 * is guarded: by an outright allow on writing, or an exception, that names at least as much.
 */
bool policy_lifts_guard(const struct policy *policy, const struct path_subject *subject,
                        uint32_t depth);

/* The rule of an allow on writing whose literal start lies beneath the folder `path`, or NULL. */
const char *policy_write_allow_beneath(const struct policy *policy, const char *path);

/*
 * Calls `visit` with folders or files that between them hold everything that could be executed,
 * if only after a question; or, for KIND_READ, that a rule of that very kind permits. Some may not
 * exist. With `stable`, each is far enough up that the run cannot replace it.
 */
void policy_each_root(const struct policy *policy, enum kind kind, bool stable,
                      void (*visit)(const char *path, void *context), void *context);

/* Calls `visit` with the literal start of each allow that has MARK_TEMP. Some come twice. */
void policy_each_temp_folder(const struct policy *policy,
                             void (*visit)(const char *path, void *context), void *context);
/* With its links resolved, or NULL. */
const char *policy_real_home(const struct policy *policy);

/*
 * Calls `visit` with each link that a deny or ask was resolved through and that the rules might let
 * a run remove. Without the link, the next run's rule would miss what this one's covers.
 */
void policy_each_loose_link(const struct policy *policy,
                            void (*visit)(const char *link, void *context), void *context);

/*
 * A rule that could keep `path`, or something beneath it, from being read; NULL if none could.
 * What a cover with MARK_SLOW may hide beneath it is for the caller to look for.
 */
const char *policy_read_obstacle(const struct policy *policy, const char *path, bool directory);

/* Adds the narrowest pattern that names `path`: from the workspace or "~" if it can, escaped. */
void policy_path_pattern(const struct policy *policy, const char *path, struct buffer *out);
/*
 * Takes a pattern that names one subject from the workspace, and gives it for a file whose patterns
 * start at the folder `start`. With NULL it is never relative. The caller frees it.
 */
char *policy_pattern_from(const struct policy *policy, const char *start, enum kind kind,
                          const char *pattern);

/*
 * Adds what would turn `ruling` into an allow, for a denial's notice: "--allow read=.env", quoted
 * for a shell, or where no flag can, the line to add and the file to add it to. `kind` is what
 * was attempted and `pattern` names the subject.
 */
void policy_remedy(const struct policy *policy, const struct ruling *ruling, enum kind kind,
                   const char *pattern, struct buffer *out);

/* Whether the deciding rule is on addresses, so that the host's name had no part in it. */
bool ruling_goes_by_address(const struct ruling *ruling);

/* Adds the pattern that names `endpoint`: its address, if `ruling` (or NULL) went by that. */
void policy_endpoint_pattern(const struct policy *policy, const struct ruling *ruling,
                             const struct endpoint *endpoint, struct buffer *out);

/* Adds an argument list as a command pattern that matches it, if argv[0] names the program. */
void policy_command_pattern(char *const *argv, struct buffer *out);
