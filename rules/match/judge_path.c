/* Verdicts on paths, on symlinks, and on moving a folder. */
#include "rules/match/judge_path.h"

#include "base/mount_table.h"
#include "base/string_list.h"
#include "rules/match/paths.h"

struct path_query {
    const struct policy *policy;
    const struct path_subject *subject;
    const struct trie_walk *walk;
};

static bool fits_subject(const struct match *match, const void *context)
{
    const struct path_query *query = context;
    const struct rule_entry *entry = match->entry;
    bool directory =
        query->subject->directory || match->depth == 0 || match->depth < query->walk->depth;

    if (directory ? entry->leaf_only : entry->directory_only)
        return false;
    if (entry->statement->marks & MARK_REMOVABLE && query->subject->removal)
        return false;
    if (entry->statement->marks & MARK_FOREIGN && !query->subject->foreign)
        return false;
    if (entry->statement->marks & MARK_OUTSIDE && query->subject->inside)
        return false;
    return !(entry->statement->marks & MARK_TEMP) ||
           (!query->subject->foreign &&
            match->depth >= path_home_depth(query->policy, query->walk));
}

static void add_walk(struct matches *matches, const struct policy *policy,
                     const struct path_subject *subject, unsigned spelling, struct trie_walk *walk)
{
    struct path_query query = {policy, subject, walk};

    trie_walk_spelled(walk, &policy->tries[FAMILY_PATH], subject->path,
                      spelling | (subject->ignores_case ? SPELLING_LAST_IGNORES_CASE : 0));
    matches_add_hits(matches, policy, walk, fits_subject, &query);
}

void matches_add_path(struct matches *matches, const struct policy *policy,
                      const struct path_subject *subject)
{
    struct trie_walk walk;

    add_walk(matches, policy, subject, 0, &walk);
}

static struct ruling stricter(struct ruling first, struct ruling second)
{
    struct ruling ruling = second.verdict > first.verdict ? second : first;

    ruling.cover = (struct cover){first.cover.mask ?: second.cover.mask,
                                  first.cover.keys ?: second.cover.keys};
    return ruling;
}

static bool has_matched(const struct matches *matches, const struct statement *statement)
{
    for (size_t i = 0; i < matches->count; i++)
        if (matches->items[i].entry->statement == statement)
            return true;
    return false;
}

/*
 * For another path to the same file. A rule that matches both has had its say already, and may have
 * been lifted there.
 */
static struct ruling judge_twin(const struct policy *policy, const struct matches *own,
                                const struct path_subject *twin)
{
    struct matches matches;
    size_t kept = 0;

    matches_start(&matches, own->kind);
    matches_add_path(&matches, policy, twin);
    for (size_t i = 0; i < matches.count; i++) {
        const struct statement *statement = matches.items[i].entry->statement;

        if (statement_loosens(statement) || !has_matched(own, statement))
            matches.items[kept++] = matches.items[i];
    }
    matches.count = kept;
    matches.lifted = own->lifted;
    return decide(policy, &matches, true);
}

struct ruling judge_twins(const struct policy *policy, const struct matches *own,
                          const struct path_subject *subject, struct ruling ruling)
{
    AUTO_BUFFER struct buffer twins = {0};
    struct path_subject twin = *subject;

    mount_table_twins(subject->path, &twins);
    FOR_EACH_STRING(path, &twins) {
        twin.path = path;
        ruling = stricter(ruling, judge_twin(policy, own, &twin));
    }
    return ruling;
}

struct ruling policy_judge_path(const struct policy *policy, enum kind kind,
                                const struct path_subject *subject)
{
    struct matches matches;
    struct trie_walk walk;

    matches_start(&matches, kind);
    matches.lifted = subject->lifted;
    add_walk(&matches, policy, subject, 0, &walk);

    struct ruling ruling =
        judge_twins(policy, &matches, subject, decide(policy, &matches, subject->alias));
    if (!walk.doubted)
        return ruling;

    /* Two names that may be one must not let an allow or an exception reach further. */
    matches_start(&matches, kind);
    matches.lifted = subject->lifted;
    add_walk(&matches, policy, subject, SPELLING_DOUBTS_DIFFER, &walk);
    return stricter(ruling, decide(policy, &matches, subject->alias));
}

bool policy_lifts_guard(const struct policy *policy, const struct path_subject *subject,
                        uint32_t depth)
{
    struct matches matches;

    matches_start(&matches, KIND_WRITE);
    matches_add_path(&matches, policy, subject);
    for (const struct match *at = matches.items; at < matches.items + matches.count; at++) {
        const struct statement *statement = at->entry->statement;

        if (entry_is_users(at->entry) && at->depth >= depth && statement->kind == KIND_WRITE &&
            statement_loosens(statement) && (statement->exception || at->entry->outright))
            return true;
    }
    return false;
}

static struct ruling judge_symlink(const struct policy *policy, const char *path)
{
    struct path_subject as_folder = {.path = path, .directory = true};
    struct trie_walk walk;
    struct matches covering;
    struct matches guards;

    /* Only an exception that covers all that could lie beneath the link sets a guard aside. */
    matches_start(&covering, KIND_WRITE);
    add_walk(&covering, policy, &as_folder, 0, &walk);

    matches_start(&guards, KIND_WRITE);
    guards.overflowed = covering.overflowed;
    for (uint32_t i = 0; i < walk.reached.count; i++) {
        uint32_t at = policy->first_guard[walk.reached.nodes[i]];

        for (; at != NO_ID; at = policy->guards[at].next) {
            const struct rule_entry *entry = &policy->entries[policy->guards[at].entry];

            if (!matches_except(&covering, entry))
                matches_add(&guards, entry, 0);
        }
    }

    struct ruling ruling = decide(policy, &guards, true);
    ruling.on_the_way = !ruling.by_default;
    ruling.quiet = ruling.needs_allow = false;
    return ruling;
}

struct ruling policy_judge_symlink(const struct policy *policy, const char *path)
{
    AUTO_BUFFER struct buffer twins = {0};
    struct ruling ruling = judge_symlink(policy, path);

    mount_table_twins(path, &twins);
    FOR_EACH_STRING(twin, &twins)
        ruling = stricter(ruling, judge_symlink(policy, twin));
    return ruling;
}

/*
 * Beneath a folder, a verdict depends only on the rules hit so far, on which of them came first
 * (for lifting and MARK_TEMP), and on the branches that are still live.
 */
static bool walks_agree(const struct policy *policy, const char *from, const char *to)
{
    struct trie_walk source;
    struct trie_walk target;

    trie_walk_path(&source, &policy->tries[FAMILY_PATH], from);
    trie_walk_path(&target, &policy->tries[FAMILY_PATH], to);
    return trie_walks_agree(&source, &target);
}

bool policy_same_beneath(const struct policy *policy, const char *from, const char *to)
{
    AUTO_BUFFER struct buffer sources = {0};
    AUTO_BUFFER struct buffer targets = {0};
    size_t source = 0, target = 0;

    mount_table_twins_beneath(from, &sources);
    mount_table_twins_beneath(to, &targets);
    if (sources.length || targets.length || !walks_agree(policy, from, to))
        return false;

    mount_table_twins(from, &sources);
    mount_table_twins(to, &targets);
    while (source < sources.length && target < targets.length &&
           walks_agree(policy, sources.data + source, targets.data + target)) {
        source += strlen(sources.data + source) + 1;
        target += strlen(targets.data + target) + 1;
    }
    return source == sources.length && target == targets.length;
}

static bool node_set_has(const struct node_set *set, uint32_t node)
{
    for (uint32_t i = 0; i < set->count; i++)
        if (set->nodes[i] == node)
            return true;
    return false;
}

/* Whether one of `live` is on the way to `node`. */
static bool leads_through(const struct trie *trie, const struct node_set *live, uint32_t node)
{
    while ((node = trie_parent(trie, node)) != NO_ID)
        if (node_set_has(live, node))
            return true;
    return false;
}

const char *policy_write_allow_beneath(const struct policy *policy, const char *path)
{
    const struct trie *trie = &policy->tries[FAMILY_PATH];
    struct trie_walk walk;

    trie_walk_path(&walk, trie, path);
    for (uint32_t i = 0; i < policy->entry_count; i++) {
        const struct rule_entry *entry = &policy->entries[i];
        const struct statement *statement = entry->statement;

        if (entry->role == ROLE_RULE && entry->family == FAMILY_PATH &&
            statement->kind == KIND_WRITE && statement->verdict == VERDICT_ALLOW &&
            !statement->exception &&
            leads_through(trie, &walk.reached, trie_literal_start(trie, entry->node)))
            return policy->labels[statement - policy->ruleset->rules];
    }
    return NULL;
}

/*
 * Whatever has matched the folder itself stays as it is beneath it, excepted or lifted. So only a
 * pattern that the walk is still on its way to can change the verdict.
 */
static const char *obstacle_beneath(const struct policy *policy, const char *path)
{
    const struct trie *trie = &policy->tries[FAMILY_PATH];
    struct trie_walk walk;

    trie_walk_path(&walk, trie, path);
    for (uint32_t i = 0; i < policy->entry_count; i++) {
        const struct rule_entry *entry = &policy->entries[i];
        const struct statement *statement = entry->statement;
        bool tightens = entry->role == ROLE_RULE && entry->family == FAMILY_PATH &&
                        !statement_loosens(statement) && statement_bears_on(statement, KIND_READ) &&
                        !(statement->marks & MARK_SLOW);

        /* A rule for files alone goes on matching once a "**" at its end has been entered. */
        if (tightens &&
            (leads_through(trie, &walk.reached, entry->node) ||
             leads_through(trie, &walk.runs, entry->node) || node_set_has(&walk.runs, entry->node)))
            return policy->labels[statement - policy->ruleset->rules];
    }
    return NULL;
}

const char *policy_read_obstacle(const struct policy *policy, const char *path, bool directory)
{
    struct path_subject subject = {.path = path, .directory = directory, .foreign = true};
    struct ruling ruling = policy_judge_path(policy, KIND_READ, &subject);
    AUTO_BUFFER struct buffer twins = {0};

    if (ruling.cover.mask || ruling.cover.keys)
        return policy_rule_of(policy, ruling.cover.mask ?: ruling.cover.keys);
    if (ruling.verdict != VERDICT_ALLOW || !directory)
        return ruling.verdict == VERDICT_ALLOW ? NULL : ruling.rule;

    const char *rule = obstacle_beneath(policy, path);
    mount_table_twins(path, &twins);
    mount_table_twins_beneath(path, &twins);
    subject.alias = true;
    FOR_EACH_STRING(twin, &twins) {
        if (rule)
            break;
        subject.path = twin;

        struct ruling other = policy_judge_path(policy, KIND_READ, &subject);
        rule = other.verdict == VERDICT_ALLOW ? obstacle_beneath(policy, subject.path) : other.rule;
    }
    return rule;
}
