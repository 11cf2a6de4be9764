/* Adds entries to a policy, and says how two of them relate. */
#include <string.h>

#include "base/array.h"
#include "rules/match/compiled.h"

enum {
    MOST_ENTRIES = 2 << 20,
    MOST_NODES = 4 << 20,
    MOST_NAME_BYTES = 128 << 20,
    TWIN_SEARCH_LENGTH = 32,
};

struct rule_entry entry_for(const struct policy *policy, const struct statement *statement,
                            enum family family)
{
    return (struct rule_entry){
        .statement = statement,
        .family = family,
        .ports = ALL_PORTS,
        .built_in = policy->ruleset->sources[statement->source].built_in,
        .untrusted = statement_role(policy->ruleset, statement) == SOURCE_UNTRUSTED,
        .leaf_only = family == FAMILY_PATH && statement->marks & (MARK_FILE | MARK_COVERS),
    };
}

bool entry_excepts(const struct rule_entry *exception, const struct rule_entry *rule)
{
    const struct statement *own = exception->statement;
    const struct statement *other = rule->statement;

    if (own->verdict != other->verdict || own->kind != other->kind)
        return false;
    if (own->marks & MARK_COVERS && (own->marks & MARK_COVERS) != (other->marks & MARK_COVERS))
        return false;
    if (own->source == other->source)
        return true;
    /* Whoever owns a name picks its address, so excepting a name opens no built-in range. */
    if (exception->family == FAMILY_HOST_NAME && rule->family == FAMILY_NETWORK &&
        statement_loosens(own))
        return false;
    return entry_is_users(exception) && rule->built_in;
}

bool statement_precedes(const struct policy *policy, const struct statement *a,
                        const struct statement *b)
{
    const struct source *sources = policy->ruleset->sources;
    int order = strcmp(a->pattern, b->pattern);

    if (order == 0)
        order = (int)a->kind - (int)b->kind;
    if (order == 0)
        order = (int)b->marks - (int)a->marks;
    if (order == 0)
        order = strcmp(sources[a->source].name, sources[b->source].name);
    return order ? order < 0 : a->line < b->line;
}

static bool are_twins(const struct rule_entry *a, const struct rule_entry *b)
{
    const struct statement *one = a->statement;
    const struct statement *other = b->statement;

    return a->role == ROLE_RULE && b->role == ROLE_RULE && one->source == other->source &&
           one->verdict == other->verdict && one->kind == other->kind &&
           one->exception == other->exception && one->marks == other->marks &&
           a->outright == b->outright && a->directory_only == b->directory_only &&
           a->leaf_only == b->leaf_only && a->look_up_only == b->look_up_only &&
           a->request == b->request && a->ports.low == b->ports.low &&
           a->ports.high == b->ports.high;
}

uint32_t entry_add(struct policy *policy, const struct rule_entry *entry, uint32_t node)
{
    uint32_t none = NO_ID;
    uint32_t *first = node == NO_ID ? &none : &policy->tries[entry->family].nodes[node].value;

    /* A line that is repeated a thousand times must not use up the room for matches. */
    uint32_t id = *first;
    for (int i = 0; i < TWIN_SEARCH_LENGTH && id != NO_ID; i++, id = policy->entries[id].next) {
        struct rule_entry *twin = &policy->entries[id];

        if (!are_twins(entry, twin))
            continue;
        if (statement_precedes(policy, entry->statement, twin->statement))
            twin->statement = entry->statement;
        return id;
    }

    id = policy->entry_count++;
    policy->entries = array_grow(policy->entries, id, sizeof(*policy->entries));
    policy->entries[id] = *entry;
    policy->entries[id].node = node;
    policy->entries[id].next = *first;
    *first = id;
    return id;
}

int entry_add_form(struct policy *policy, const struct rule_entry *entry, struct form form,
                   struct error *error)
{
    struct trie *trie = &policy->tries[entry->family];

    if (policy->entry_count > MOST_ENTRIES || trie->edges.count > MOST_NODES ||
        trie->edges.text.length > MOST_NAME_BYTES)
        return error_set(error, E2BIG,
                         "the rules expand to more than %d patterns, %d names or %d MiB; "
                         "use wildcards in place of lists",
                         MOST_ENTRIES, MOST_NODES, MOST_NAME_BYTES >> 20);

    /* A pattern covers what lies beneath it anyway, and a run would stay live for nothing. */
    while (!entry->leaf_only && form.step_count && form.steps[form.step_count - 1].type == STEP_RUN)
        form.step_count--;
    entry_add(policy, entry, trie_add_form(trie, &form));
    return 0;
}
