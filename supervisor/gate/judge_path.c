/* The gate for paths and commands. */
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/advice.h"
#include "supervisor/gate/facts.h"
#include "supervisor/gate/settle.h"
#include "supervisor/gate/shown.h"
#include "supervisor/gate/ssh_access.h"
#include "supervisor/resolve/cache.h"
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

/* The next run would make another name, so a rule on this one would be no use. */
static void advise_on_new_name(struct inquiry *inquiry, const struct decision *decision)
{
    struct buffer remedy = {0};

    if (inquiry->remedy && text_equal(inquiry->subject, decision->name) &&
        advice_for_temp_name(inquiry->gate->policy, &decision->ruling, decision->name, &remedy)) {
        free(inquiry->remedy);
        inquiry->remedy = remedy.data;
    }
}

/* Caches are fixed at launch. A plain allow there would let the run change what others load. */
static void advise_on_moved_cache(struct inquiry *inquiry, const char *path)
{
    const char *cache = followed_cache_of(inquiry->gate, path);
    AUTO_BUFFER struct buffer rule = {0};
    struct buffer remedy = {0};

    if (!cache)
        return;
    buffer_add_text(&rule, "write.cache=");
    policy_path_pattern(inquiry->gate->policy, cache, &rule);
    buffer_add_text(&remedy, "--allow ");
    text_quote(&remedy, buffer_text(&rule));
    free(inquiry->remedy);
    inquiry->remedy = remedy.data;
    inquiry->why = "your settings keep a cache there";
}

/*
 * .NET takes a home or data folder that fails access() to be missing, though it lists neither, and
 * Bundler gives up its cache unless the folders above that pass for writable.
 */
static bool only_checks_the_way(const struct inquiry *inquiry, const struct facts *facts,
                                const struct ruling *ruling)
{
    if (!inquiry->only_checks || !facts->directory || !ruling->by_default)
        return false;
    if (facts->kind == KIND_WRITE)
        return ruling->verdict == VERDICT_ASK &&
               caches_lie_beneath(inquiry->gate->files.caches, facts->name);
    return path_beneath(inquiry->gate->ruleset->workspace, facts->name) ||
           caches_lie_beneath(inquiry->gate->files.caches, facts->name);
}

int gate_path(struct inquiry *inquiry, enum kind kind, const struct resolved_path *resolved,
              unsigned acts)
{
    AUTO_FACTS struct facts facts =
        facts_of_path(inquiry->gate, inquiry->thread, kind, resolved, acts);
    struct decision decision = policy_decide(inquiry->gate->policy, &facts);
    struct ruling *ruling = &decision.ruling;

    facts.followed = decision.yields && followed_find(inquiry->gate, &facts);
    if (facts.followed)
        decision = policy_decide(inquiry->gate->policy, &facts);
    if (ruling->verdict != VERDICT_ALLOW &&
        (facts.for_ssh = ssh_access_to_file(inquiry->gate, &facts)))
        decision = policy_decide(inquiry->gate->policy, &facts);
    if (decision.reason)
        return settle_refusal(inquiry, &decision);
    if (facts.foreign)
        settle_note_foreign(inquiry, resolved);
    if (only_checks_the_way(inquiry, &facts, ruling))
        return 0;
    /* SQLite opens the folder of its journal to sync it, and does without. */
    if (ruling->verdict != VERDICT_ALLOW && ruling->by_default && kind == KIND_READ)
        ruling->quiet |= caches_have_journal_in(inquiry->gate->files.caches, facts.name);
    if (ruling->verdict != VERDICT_ALLOW && (ruling->by_default || ruling->built_in) &&
        kind == KIND_READ && ssh_access_tries_key(inquiry->gate, inquiry->thread->exe, facts.name))
        return gate_ssh_key(inquiry, facts.name);

    int result = settle_path(inquiry, kind, decision.name, ruling);
    if (kind == KIND_WRITE && resolved->missing && ruling->verdict != VERDICT_ALLOW)
        advise_on_new_name(inquiry, &decision);
    if (result == -EACCES && ruling->by_default && !inquiry->record.probe)
        advise_on_moved_cache(inquiry, facts.name);
    return result;
}

const char *gate_plain_read(const struct inquiry *inquiry, const struct resolved_path *resolved,
                            bool *unless_key)
{
    AUTO_FACTS struct facts facts =
        facts_of_path(inquiry->gate, inquiry->thread, KIND_READ, resolved, 0);
    struct ruling ruling = policy_decide(inquiry->gate->policy, &facts).ruling;

    *unless_key = ruling.cover.keys;
    return ruling.verdict == VERDICT_ALLOW && !ruling.cover.mask ? ruling.rule : NULL;
}

int gate_symlink(struct inquiry *inquiry, const struct resolved_path *resolved)
{
    int result = gate_path(inquiry, KIND_WRITE, resolved, ACT_NAMES);

    if (result < 0 || view_scratch(inquiry->gate->files.views, resolved_text(resolved)))
        return result;

    struct ruling ruling = policy_judge_symlink(inquiry->gate->policy, resolved_text(resolved));
    result = settle_path(inquiry, KIND_WRITE, resolved_text(resolved), &ruling);
    FOR_EACH_UNDER(sections, inquiry->gate->policy, inquiry_under(inquiry)) {
        ruling = policy_judge_symlink(sections, resolved_text(resolved));
        result = result ?: settle_path(inquiry, KIND_WRITE, resolved_text(resolved), &ruling);
    }
    return result;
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
    struct decision decision = policy_decide(
        policy, &(struct facts){KIND_COMMAND, .name = program, .under = inquiry_under(inquiry),
                                .invoked = invoked, .argv = argv});
    AUTO_BUFFER struct buffer pattern = {0};

    if (decision.ruling.verdict == VERDICT_ALLOW)
        return 0;

    AUTO_FREE char **command = with_name(decision.name, argv);
    policy_command_pattern(command, &pattern);
    free(inquiry->command);
    inquiry->command = shown_command(inquiry->gate->audit, command, inquiry->record.cwd);

    const char *words = buffer_text(&pattern);
    return settle(inquiry, &(struct matter){KIND_COMMAND, words, words, .endpoint = NULL},
                  &decision.ruling);
}
