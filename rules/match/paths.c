/*
 * Compiles path rules. Each is entered as written, and again for each link in its literal prefix.
 * A deny or ask follows every link. An allow or exception follows only links that neither a run
 * nor a repository could have put there, and which those are depends on the allows on writing,
 * links and all. So there are three rounds: the rules as written; the furthest that links could
 * extend writing; and the links that lie outside even that.
 */
#include "rules/match/paths.h"

#include "base/array.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/match/caches.h"
#include "rules/under.h"

enum round {
    ROUND_WRITTEN,
    ROUND_WRITABLE,
    ROUND_TRUSTED,
};

struct linked_rule {
    const struct statement *statement;
    const char *text;
};

void path_compiler_start(struct path_compiler *compiler, struct policy *policy)
{
    *compiler = (struct path_compiler){.policy = policy};
    if (!policy->ruleset->home)
        return;

    AUTO_FREE char *home = must_copy(policy->ruleset->home);
    path_normalize(home);
    links_follow(&compiler->links, home, &compiler->home);

    for (size_t i = 0; i <= compiler->home.link_count; i++) {
        struct rule_entry entry = {.role = ROLE_HOME, .family = FAMILY_PATH};
        struct form form = {.prefix = compiler->home.spellings[i]};

        if (form.prefix)
            entry_add(policy, &entry, trie_add_form(&policy->tries[FAMILY_PATH], &form));
    }

    const char *real = compiler->home.spellings[compiler->home.link_count];
    policy->real_home = real ? must_copy(real) : NULL;
}

uint32_t path_home_depth(const struct policy *policy, const struct trie_walk *walk)
{
    for (uint32_t i = walk->hit_count; i-- > 0;) {
        uint32_t id = walk->trie->nodes[walk->hits[i].node].value;

        for (; id != NO_ID; id = policy->entries[id].next)
            if (policy->entries[id].role == ROLE_HOME)
                return walk->hits[i].first;
    }
    return 0;
}

/* Under a read-only base, earlier runs could still have left links where the default lets them. */
static bool allows_writing(const struct statement *statement)
{
    return (statement->kind == KIND_WRITE || statement->marks & MARK_DEMOTED) &&
           statement->verdict == VERDICT_ALLOW && !statement->exception;
}

/* Denies are left out on purpose: that .env cannot be written says nothing of who made it. */
static bool lies_in_writable_place(const struct policy *policy, const char *link, enum round round)
{
    struct trie_walk walk;

    trie_walk_path(&walk, &policy->tries[FAMILY_PATH], link);
    if (walk.overflowed || policy->ruleset->defaults[KIND_WRITE].verdict == VERDICT_ALLOW)
        return true;

    uint32_t home_depth = path_home_depth(policy, &walk);
    for (const struct trie_hit *hit = walk.hits; hit < walk.hits + walk.hit_count; hit++) {
        uint32_t id = walk.trie->nodes[hit->node].value;

        for (; id != NO_ID; id = policy->entries[id].next) {
            const struct rule_entry *entry = &policy->entries[id];
            bool counts = entry->role == ROLE_RULE ||
                          (entry->role == ROLE_WRITABLE && round == ROUND_TRUSTED);

            if (counts && allows_writing(entry->statement) &&
                !(entry->statement->marks & MARK_TEMP && hit->first < home_depth))
                return true;
        }
    }
    return false;
}

/* A workspace that takes in the home folder, or everything, is no cloned repository. */
static bool lies_in_repository(const struct policy *policy, const char *link)
{
    const char *top = policy->ruleset->outermost ?: policy->ruleset->workspace;

    return path_beneath(link, top) &&
           !path_beneath(policy->real_home ? policy->real_home : "/", top);
}

static bool could_be_planted(const struct policy *policy, const char *link, enum round round)
{
    return (lies_in_repository(policy, link) ||
            lies_in_writable_place(policy->main ?: policy, link, round)) &&
           !links_out_of_reach(link);
}

bool path_link_could_be_planted(const struct policy *policy, const char *link)
{
    return could_be_planted(policy, link, ROUND_TRUSTED);
}

static bool is_trusted(const struct path_compiler *compiler, const char *link, enum round round)
{
    for (size_t i = 0; i < compiler->home.link_count; i++)
        if (text_equal(link, compiler->home.links[i]))
            return true;
    return !could_be_planted(compiler->policy, link, round);
}

static void warn_of_link(struct policy *policy, const struct statement *statement, const char *link)
{
    AUTO_BUFFER struct buffer text = {0};
    size_t count = policy->link_warning_count;

    if (count && policy->link_warnings[count - 1].statement == statement)
        return;
    buffer_add_text(&text, "the link ");
    text_escape(&text, link);
    buffer_add_text(&text, " is not followed, since a run or a repository could have made it; "
                           "if you mean its target, name that");
    policy->link_warnings =
        array_grow(policy->link_warnings, count, sizeof(*policy->link_warnings));
    policy->link_warnings[count] = (struct policy_warning){statement, buffer_take(&text)};
    policy->link_warning_count++;
}

static void note_followed(struct policy *policy, const char *link)
{
    size_t count = policy->followed_link_count;

    for (size_t i = count; i-- > 0;)
        if (text_equal(policy->followed_links[i], link))
            return;
    policy->followed_links = array_grow(policy->followed_links, count, sizeof(char *));
    policy->followed_links[policy->followed_link_count++] = must_copy(link);
}

// NOLINTNEXTLINE(misc-no-recursion): a section has no sections
void policy_each_loose_link(const struct policy *policy,
                            void (*visit)(const char *link, void *context), void *context)
{
    for (size_t i = 0; i < policy->followed_link_count; i++) {
        struct path_subject link = {.path = policy->followed_links[i], .removal = true};

        if (policy_judge_path(policy->main ?: policy, KIND_WRITE, &link).verdict != VERDICT_DENY)
            visit(link.path, context);
    }
    FOR_EACH_UNDER(narrower, policy, UNDER_EVERYTHING)
        policy_each_loose_link(narrower, visit, context);
}

/* Adds the spellings that links give the form. In the first round every link is followed. */
static int add_through_links(struct path_compiler *compiler, const struct rule_entry *entry,
                             struct form form, enum round round, struct error *error)
{
    AUTO_ROUTE struct link_route route;
    int result = 0;

    links_follow(&compiler->links, form.prefix, &route);
    for (size_t i = 0; i < route.link_count && result == 0; i++) {
        if (round != ROUND_WRITTEN && !is_trusted(compiler, route.links[i], round)) {
            if (round == ROUND_TRUSTED)
                warn_of_link(compiler->policy, entry->statement, route.links[i]);
            break;
        }
        if (round == ROUND_WRITTEN && !(entry->statement->marks & MARK_REMOVABLE))
            note_followed(compiler->policy, route.links[i]);
        form.prefix = route.spellings[i + 1];
        if (form.prefix)
            result = entry_add_form(compiler->policy, entry, form, error);
    }
    return result;
}

static void put_off(struct path_compiler *compiler, struct linked_rule rule)
{
    size_t count = compiler->linked_count;

    if (count && compiler->linked[count - 1].statement == rule.statement)
        return;
    compiler->linked = array_grow(compiler->linked, count, sizeof(*compiler->linked));
    compiler->linked[compiler->linked_count++] = rule;
}

static int add_rule(struct path_compiler *compiler, struct linked_rule rule, enum round round,
                    struct error *error)
{
    const struct ruleset *ruleset = compiler->policy->ruleset;
    struct rule_entry entry = entry_for(compiler->policy, rule.statement, FAMILY_PATH);
    bool wary = rule.statement->verdict == VERDICT_ALLOW || rule.statement->exception;
    struct form form;

    int result =
        pattern_parse_path(&compiler->pattern, rule.text, ruleset->workspace, ruleset->home, error);
    entry.role = round == ROUND_WRITABLE ? ROLE_WRITABLE : ROLE_RULE;
    entry.outright = compiler->pattern.outright;
    entry.directory_only = compiler->pattern.directory_only;

    while (result == 0 && pattern_next_form(&compiler->pattern, &form)) {
        if (round == ROUND_WRITTEN) {
            caches_note_form(compiler->policy, &compiler->links, &entry, &form);
            result = entry_add_form(compiler->policy, &entry, form, error);
        }
        if (result < 0 || !links_lie_on(&compiler->links, form.prefix))
            continue;
        if (round == ROUND_WRITTEN && wary)
            put_off(compiler, rule);
        else
            result = add_through_links(compiler, &entry, form, round, error);
    }
    return result;
}

int path_compiler_add(struct path_compiler *compiler, const struct statement *statement,
                      const char *text, struct error *error)
{
    return add_rule(compiler, (struct linked_rule){statement, text}, ROUND_WRITTEN, error);
}

/*
 * Returns false if the node has a better guard of the same scope. Then so has every node above
 * it, since guards are handed up from below.
 */
static bool post_guard(struct policy *policy, uint32_t node, uint32_t id)
{
    const struct statement *statement = policy->entries[id].statement;

    for (uint32_t at = policy->first_guard[node]; at != NO_ID; at = policy->guards[at].next) {
        const struct statement *other = policy->entries[policy->guards[at].entry].statement;

        if (other->source != statement->source || other->verdict != statement->verdict ||
            other->kind != statement->kind)
            continue;
        if (!statement_precedes(policy, statement, other))
            return false;
        policy->guards[at].entry = id;
        return true;
    }
    policy->guards = array_grow(policy->guards, policy->guard_count, sizeof(*policy->guards));
    policy->guards[policy->guard_count] = (struct guard){id, policy->first_guard[node]};
    policy->first_guard[node] = policy->guard_count++;
    return true;
}

static void post_guards(struct policy *policy)
{
    const struct trie *trie = &policy->tries[FAMILY_PATH];

    policy->first_guard = must_resize(NULL, trie->edges.count, sizeof(*policy->first_guard));
    for (uint32_t node = 0; node < trie->edges.count; node++)
        policy->first_guard[node] = NO_ID;

    for (uint32_t id = 0; id < policy->entry_count; id++) {
        const struct rule_entry *entry = &policy->entries[id];

        if (entry->role != ROLE_RULE || entry->statement->exception ||
            entry->statement->verdict == VERDICT_ALLOW || statement_covers(entry->statement) ||
            !statement_bears_on(entry->statement, KIND_WRITE))
            continue;

        /* A link is no directory, so a rule for one would let it stand in that very place. */
        uint32_t node = entry->directory_only ? entry->node : trie_parent(trie, entry->node);
        while (node != NO_ID && post_guard(policy, node, id))
            node = trie_parent(trie, node);
    }
}

int path_compiler_finish(struct path_compiler *compiler, const struct statement **culprit,
                         struct error *error)
{
    for (enum round round = ROUND_WRITABLE; round <= ROUND_TRUSTED; round++) {
        for (size_t i = 0; i < compiler->linked_count; i++) {
            struct linked_rule rule = compiler->linked[i];

            if (round == ROUND_WRITABLE && !allows_writing(rule.statement))
                continue;

            int result = add_rule(compiler, rule, round, error);
            if (result < 0) {
                *culprit = rule.statement;
                return result;
            }
        }
    }
    post_guards(compiler->policy);
    caches_finish(compiler->policy);
    return 0;
}

void path_compiler_free(struct path_compiler *compiler)
{
    links_free(&compiler->links);
    route_free(&compiler->home);
    pattern_free(&compiler->pattern);
    free(compiler->linked);
}
