/* The semantics of rules: exceptions, lifting, and the strictest rule winning. */
#include "rules/match/decide.h"

#include "rules/masks.h"

const char TOO_MANY_MATCHES[] = "too many rules match";

void matches_start(struct matches *matches, enum kind kind)
{
    matches->kind = kind;
    matches->overflowed = matches->any_exception = matches->lifted = false;
    matches->count = 0;
}

static bool has_say(const struct rule_entry *entry, enum kind kind)
{
    return entry->role == ROLE_RULE && statement_bears_on(entry->statement, kind);
}

void matches_add(struct matches *matches, const struct rule_entry *entry, uint32_t depth)
{
    if (!has_say(entry, matches->kind))
        return;
    if (matches->count == MOST_MATCHES) {
        matches->overflowed = true;
        return;
    }
    matches->items[matches->count++] = (struct match){entry, depth};
    matches->any_exception |= entry->statement->exception;
}

void matches_add_hits(struct matches *matches, const struct policy *policy,
                      const struct trie_walk *walk,
                      bool (*keep)(const struct match *match, const void *context),
                      const void *context)
{
    matches->overflowed |= walk->overflowed;
    for (const struct trie_hit *hit = walk->hits; hit < walk->hits + walk->hit_count; hit++) {
        uint32_t id = walk->trie->nodes[hit->node].value;

        for (; id != NO_ID; id = policy->entries[id].next) {
            const struct rule_entry *entry = &policy->entries[id];
            struct match match = {entry, entry->leaf_only ? hit->last : hit->first};

            if (!has_say(entry, matches->kind) || (entry->leaf_only && hit->last != walk->depth))
                continue;
            if (!keep || keep(&match, context))
                matches_add(matches, entry, match.depth);
        }
    }
}

bool matches_except(const struct matches *matches, const struct rule_entry *rule)
{
    if (rule->statement->marks & MARK_BOUND)
        return false;
    for (size_t i = 0; matches->any_exception && i < matches->count; i++) {
        const struct rule_entry *other = matches->items[i].entry;

        if (other->statement->exception && entry_excepts(other, rule))
            return true;
    }
    return false;
}

/*
 * Both match the subject, so the rule matches the very thing that the allow names if it got there
 * with no more of the subject than the allow did.
 */
static bool lifts(const struct match *allow, const struct match *rule)
{
    const struct rule_entry *named = allow->entry;
    bool entitled = !named->built_in || named->statement->marks & MARK_LIFTS;

    if (named->statement->marks & MARK_MASKED && statement_covers(rule->entry->statement))
        return false;
    return named->outright && entitled && rule->depth <= allow->depth &&
           (rule->entry->family == named->family || rule->entry->family == FAMILY_ANY_HOST) &&
           (ports_are_all(rule->entry->ports) || ports_hold(rule->entry->ports, named->ports));
}

static bool is_lifted(const struct match *rule, const struct match *const *live, size_t count)
{
    if ((!rule->entry->built_in && !statement_covers(rule->entry->statement)) ||
        rule->entry->statement->marks & MARK_BOUND)
        return false;
    for (size_t i = 0; i < count; i++)
        if (live[i]->entry->statement->verdict == VERDICT_ALLOW && lifts(live[i], rule))
            return true;
    return false;
}

/* Strictness decides the verdict. The rest only chooses which line to show for it. */
static bool outranks(const struct policy *policy, enum kind kind, const struct match *a,
                     const struct match *b)
{
    const struct rule_entry *one = a->entry;
    const struct rule_entry *other = b->entry;
    enum source_role one_role = statement_role(policy->ruleset, one->statement);
    enum source_role other_role = statement_role(policy->ruleset, other->statement);
    int one_span = one->ports.high - one->ports.low;
    int other_span = other->ports.high - other->ports.low;

    if (one->statement->verdict != other->statement->verdict)
        return one->statement->verdict > other->statement->verdict;
    if (one->untrusted != other->untrusted)
        return other->untrusted;
    if (one->built_in != other->built_in)
        return other->built_in;
    if (one->statement->verdict == VERDICT_ASK && one_role != other_role)
        return one_role < other_role;
    if (a->depth != b->depth)
        return a->depth > b->depth;
    if ((one->statement->kind == kind) != (other->statement->kind == kind))
        return one->statement->kind == kind;
    if (one->outright != other->outright)
        return one->outright;
    if (one_span != other_span)
        return one_span < other_span;
    return statement_precedes(policy, one->statement, other->statement);
}

static struct ruling ruling_of(const struct policy *policy, const struct statement *statement,
                               size_t label, enum kind attempted)
{
    bool by_default = label >= policy->ruleset->rule_count;
    enum kind kind = by_default ? attempted : statement->kind;

    return (struct ruling){
        .verdict = statement->verdict,
        .kind = kind,
        .rule = policy->labels[label],
        .by_default = by_default,
        .built_in = policy->ruleset->sources[statement->source].built_in,
        /* Tools probe ~/.netrc as a matter of routine; they do not write to it. */
        .quiet = statement->marks & MARK_QUIET && kind == attempted,
        .statement = statement,
    };
}

static struct ruling default_ruling(const struct policy *policy, enum kind kind, bool alias)
{
    const struct ruleset *ruleset = policy->ruleset;
    struct ruling ruling =
        ruling_of(policy, &ruleset->defaults[kind], ruleset->rule_count + kind, kind);

    if (alias)
        ruling.verdict = VERDICT_ALLOW;
    ruling.needs_allow = ruling.verdict != VERDICT_ALLOW;
    return ruling;
}

/* A line of the project's must not have a file read in a format that finds fewer secrets. */
static void add_cover(const struct policy *policy, struct cover *cover,
                      const struct rule_entry *entry)
{
    const struct statement **slot =
        entry->statement->marks & MARK_KEYS ? &cover->keys : &cover->mask;

    if (*slot && (*slot)->marks & MARK_BOUND)
        return;
    if (!*slot || entry->statement->marks & MARK_BOUND ||
        (entry->built_in && (!policy->ruleset->sources[(*slot)->source].built_in ||
                             entry->statement->line < (*slot)->line)))
        *slot = entry->statement;
}

/* An env file that no rule lets the run read is not worth a question, and is denied. */
static struct ruling by_default_or_mask(const struct policy *policy, enum kind kind, bool alias,
                                        struct cover cover)
{
    struct ruling ruling = default_ruling(policy, kind, alias);
    const struct statement *mask = cover.mask;

    if (ruling.verdict == VERDICT_ASK && mask && mask->variable &&
        mask_format_hides_all(mask->variable))
        ruling = ruling_of(policy, mask, (size_t)(mask - policy->ruleset->rules), kind);
    ruling.cover = cover;
    return ruling;
}

struct ruling decide(const struct policy *policy, const struct matches *matches, bool alias)
{
    const struct match *live[MOST_MATCHES];
    const struct match *best = NULL;
    enum kind kind = matches->kind;
    bool allowed = alias || (kind_has_default(kind) &&
                             policy->ruleset->defaults[kind].verdict == VERDICT_ALLOW);
    bool built_in_objects = false;
    struct cover cover = {0};
    size_t count = 0;

    if (matches->overflowed)
        return (struct ruling){.verdict = VERDICT_DENY, .kind = kind, .rule = TOO_MANY_MATCHES};

    for (const struct match *at = matches->items; at < matches->items + matches->count; at++)
        if (!at->entry->statement->exception && !matches_except(matches, at->entry))
            live[count++] = at;

    for (size_t i = 0; i < count; i++) {
        bool allows = live[i]->entry->statement->verdict == VERDICT_ALLOW;

        if (allows ? alias : is_lifted(live[i], live, count))
            continue;
        if (statement_covers(live[i]->entry->statement)) {
            add_cover(policy, &cover, live[i]->entry);
            continue;
        }
        if (!allows && matches->lifted && live[i]->entry->built_in)
            continue;
        allowed |= allows;
        built_in_objects |= !allows && live[i]->entry->built_in;
        if (!best || outranks(policy, kind, live[i], best))
            best = live[i];
    }
    /* Where the default would deny, an ask opens a way, which an untrusted file may not. */
    if (!best || (best->entry->untrusted && !allowed &&
                  best->entry->statement->verdict < policy->ruleset->defaults[kind].verdict))
        return by_default_or_mask(policy, kind, alias, cover);

    const struct statement *statement = best->entry->statement;
    struct ruling ruling =
        ruling_of(policy, statement, (size_t)(statement - policy->ruleset->rules), kind);
    ruling.depth = best->depth;
    ruling.cover = cover;
    ruling.needs_allow = built_in_objects || !allowed;
    return ruling;
}
