/* The gate for paths and commands. */
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "supervisor/gate/grants.h"
#include "supervisor/gate/settle.h"
#include "supervisor/gate/shown.h"
#include "supervisor/limits/core_dumps.h"
#include "supervisor/resolve/cache.h"
#include "supervisor/resolve/temp.h"
#include "supervisor/resolve/view.h"

int settle_path(struct inquiry *inquiry, enum kind kind, const char *path,
                const struct ruling *ruling)
{
    AUTO_BUFFER struct buffer pattern = {0};

    if (ruling->verdict == VERDICT_ALLOW)
        return gate_grant(inquiry, ruling->rule);
    policy_path_pattern(inquiry->gate->policy, path, &pattern);
    return settle(inquiry, &(struct matter){kind, path, buffer_text(&pattern), .endpoint = NULL},
                  ruling);
}

static bool was_handed_over(enum kind kind, const struct resolved_path *resolved)
{
    return !resolved->missing &&
           grants_inherited(&resolved->status) & (kind == KIND_READ ? GRANT_READ : GRANT_WRITE);
}

/* Opening a file by name gives no more than /dev/stdout would, if the run has inherited it. */
static bool is_foreign(enum kind kind, const struct resolved_path *resolved, unsigned acts)
{
    return temp_is_foreign(resolved->standing, kind, acts & (ACT_NAMES | ACT_LOCKS_OUT)) &&
           !(acts & ACT_OPENS && was_handed_over(kind, resolved));
}

/* The strictest ruling on any name of the resolved path; `*name` is the one that it was for. */
static struct ruling judge_names(const struct policy *policy, enum kind kind,
                                 const struct resolved_path *resolved, unsigned acts,
                                 const char **name)
{
    struct path_subject subject = {
        .path = resolved_text(resolved),
        .directory = acts & (ACT_MKDIR | ACT_FOLDER) || resolved_is(resolved, S_IFDIR),
        .removal = acts & ACT_REMOVES,
        .ignores_case = resolved->ignores_case,
        .foreign = is_foreign(kind, resolved, acts),
    };
    struct ruling strictest = policy_judge_path(policy, kind, &subject);

    *name = subject.path;
    subject.alias = true;
    subject.ignores_case = false;
    for (size_t at = 0; at < resolved->aliases.length; at += strlen(subject.path) + 1) {
        subject.path = resolved->aliases.data + at;

        struct ruling ruling = policy_judge_path(policy, kind, &subject);
        if (ruling.verdict > strictest.verdict) {
            strictest = ruling;
            *name = subject.path;
        }
    }
    return strictest;
}

static bool is_inherited(enum kind kind, const struct resolved_path *resolved)
{
    return was_handed_over(kind, resolved) &&
           (resolved->held || grants_inherited(&resolved->status) & GRANT_TERMINAL);
}

static int judge_nameless(struct inquiry *inquiry, enum kind kind,
                          const struct resolved_path *resolved)
{
    if (kind != KIND_READ && text_equal(resolved_text(resolved), "/memfd:" PRELOAD_MEMFD_NAME))
        return settle_guarded(inquiry, kind, resolved_text(resolved), "sysgate's own library");
    if (resolved->held && !grants_inherited(&resolved->status))
        return gate_grant(inquiry, RULE_OWN);
    if (is_inherited(kind, resolved))
        return gate_grant(inquiry, RULE_INHERITED);
    return settle_guarded(inquiry, kind, resolved_text(resolved),
                          "a pipe or memory that the run was not given in this way");
}

/* An empty stand-in or a scratch folder is the run's alone, so no rule on its real path applies. */
static int judge_private(struct inquiry *inquiry, enum kind kind,
                         const struct resolved_path *resolved, unsigned acts,
                         const struct view *view)
{
    const char *inside = path_beneath(resolved_text(resolved), view->to);
    AUTO_FREE char *seen = must_format("%s%s%s", view->from, *inside ? "/" : "", inside);

    if (kind == KIND_EXEC) {
        struct ruling ruling =
            policy_judge_path(inquiry->gate->policy, kind, &(struct path_subject){.path = seen});
        return settle_path(inquiry, kind, seen, &ruling);
    }
    if (kind == KIND_READ || (view->target == TARGET_SCRATCH && (*inside || !(acts & ACT_NAMES))))
        return gate_grant(inquiry, view->rule);
    return gate_refuse(inquiry, EACCES, view->rule,
                       "a rewrite stands in for it, and cannot be changed");
}

/* Whoever approved this very socket, by an answer or by its rule, meant its file to be made. */
static const char *approval_of_socket(const struct policy *policy, const char *path)
{
    const struct endpoint socket = {.type = ENDPOINT_UNIX, .name = path};
    struct ruling ruling = policy_judge_endpoint(policy, KIND_LISTEN, &socket, false);

    return ruling.verdict == VERDICT_ASK ? ruling.rule : policy_allow_for_socket(policy, path);
}

int gate_path(struct inquiry *inquiry, enum kind kind, const struct resolved_path *resolved,
              unsigned acts)
{
    const struct gate *gate = inquiry->gate;
    const char *path = resolved_text(resolved), *name;

    if (resolved->foreign)
        return settle_guarded(inquiry, kind, path, "a process outside the run");
    if (resolved->ambiguous)
        return settle_guarded(inquiry, kind, path, "a short name whose file cannot be told");
    if (kind == KIND_WRITE && core_dumps_depend_on(resolved)) {
        inquiry->probing = true; /* every Java program tries */
        return settle_guarded(inquiry, kind, path, "the run's memory to a collector of crashes");
    }
    if (resolved->nameless && kind != KIND_EXEC)
        return judge_nameless(inquiry, kind, resolved);

    if (resolved->elsewhere && !resolved->nameless &&
        !(acts & ACT_OPENS && is_inherited(kind, resolved)))
        return settle_guarded(inquiry, kind, path, "another mount namespace");

    const struct view *view = view_holding(path);
    if (view && view->target != TARGET_PATH)
        return judge_private(inquiry, kind, resolved, acts, view);

    const char *reason =
        self_protection_check(gate->guard, kind, path, acts & (ACT_NAMES | ACT_LOCKS_OUT));
    if (reason)
        return settle_guarded(inquiry, kind, path, reason);

    if (is_foreign(kind, resolved, acts))
        settle_note_foreign(inquiry, resolved);

    struct ruling ruling = judge_names(gate->policy, kind, resolved, acts, &name);
    if (kind == KIND_WRITE && cache_is_bypassed(resolved, &ruling, gate->ruleset->workspace))
        return settle_guarded(inquiry, kind, path, "a package cache, by another name than its own");
    if (ruling.verdict == VERDICT_ALLOW)
        return gate_grant(inquiry, ruling.rule);
    if (acts & ACT_OPENS && is_inherited(kind, resolved))
        return gate_grant(inquiry, RULE_INHERITED);
    if (ruling.by_default && kind == KIND_READ && view)
        return gate_grant(inquiry, view->rule);
    if (ruling.by_default && resolved_is(resolved, S_IFCHR) && grants_own_file(&resolved->status))
        return gate_grant(inquiry, RULE_OWN);

    /* An allow on ~/.cache/pip would be no use where ~/.cache cannot be made. */
    const char *beneath = ruling.by_default && acts & ACT_MKDIR
                              ? policy_write_allow_beneath(gate->policy, path)
                              : NULL;
    if (beneath)
        return gate_grant(inquiry, beneath);

    const char *approval = ruling.by_default && ruling.verdict == VERDICT_ASK && acts & ACT_BINDS
                               ? approval_of_socket(gate->policy, path)
                               : NULL;
    if (approval)
        return gate_grant(inquiry, approval);

    /*
     * Many tools list every folder above them in search of their settings. SQLite opens the folder
     * of its journal to sync it, and does without.
     */
    if (ruling.by_default && kind == KIND_READ &&
        (path_beneath(gate->ruleset->workspace, path) || caches_have_journal_in(path)))
        ruling.quiet = true;
    return settle_path(inquiry, kind, name, &ruling);
}

const char *gate_plain_read(const struct gate *gate, const struct resolved_path *resolved)
{
    const char *name;
    struct ruling ruling = judge_names(gate->policy, KIND_READ, resolved, 0, &name);

    return ruling.verdict == VERDICT_ALLOW &&
                   !self_protection_check(gate->guard, KIND_READ, name, false)
               ? ruling.rule
               : NULL;
}

int gate_symlink(struct inquiry *inquiry, const struct resolved_path *resolved)
{
    int result = gate_path(inquiry, KIND_WRITE, resolved, ACT_NAMES);

    if (result < 0 || view_scratch(resolved_text(resolved)))
        return result;

    struct ruling ruling = policy_judge_symlink(inquiry->gate->policy, resolved_text(resolved));
    return settle_path(inquiry, KIND_WRITE, resolved_text(resolved), &ruling);
}

/*
 * The name that the ruling went by, since argv[0] is whatever the caller likes. Where no rule
 * matched, a link's name will do if the program is told it too: busybox acts by that.
 */
static const char *name_judged(const struct policy *policy, const struct ruling *ruling,
                               const char *program, const char *invoked, char *const *argv)
{
    if (ruling->by_default)
        return argv[0] && *invoked && text_equal(path_base_name(argv[0]), path_base_name(invoked))
                   ? invoked
                   : program;
    return policy_judge_command(policy, program, program, argv).statement == ruling->statement
               ? program
               : invoked;
}

/* The caller frees the list, and not its words. */
static char **with_name(const char *name, char *const *argv)
{
    size_t count = 1;

    while (argv[0] && argv[count])
        count++;

    char **words = must_allocate(count + 1, sizeof *words);
    memcpy(words, argv, count * sizeof *words);
    words[0] = (char *)name;
    return words;
}

int gate_command(struct inquiry *inquiry, const char *program, const char *invoked,
                 char *const *argv)
{
    const struct policy *policy = inquiry->gate->policy;
    struct ruling ruling = policy_judge_command(policy, program, invoked, argv);
    AUTO_BUFFER struct buffer pattern = {0};

    if (ruling.verdict == VERDICT_ALLOW)
        return 0;

    AUTO_FREE char **command =
        with_name(name_judged(policy, &ruling, program, invoked, argv), argv);
    policy_command_pattern(command, &pattern);
    free(inquiry->command);
    inquiry->command = shown_command(inquiry->gate->audit, command, inquiry->record.cwd);

    const char *words = buffer_text(&pattern);
    return settle(inquiry, &(struct matter){KIND_COMMAND, words, words, .endpoint = NULL}, &ruling);
}
