/* The folders that between them hold everything that the rules could let a run execute or read. */
#include "base/array.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/match/compiled.h"
#include "rules/match/links.h"

static bool may_permit(const struct rule_entry *entry, enum kind kind)
{
    const struct statement *statement = entry->statement;

    return entry->role == ROLE_RULE && entry->family == FAMILY_PATH && !statement->exception &&
           statement->verdict != VERDICT_DENY &&
           (kind == KIND_READ ? statement->kind == kind : statement_bears_on(statement, kind));
}

/* The path that literal steps spell on the way to `node`. */
static char *path_of(const struct trie *trie, uint32_t node)
{
    size_t length = 0;

    for (uint32_t at = node; at != TRIE_ROOT; at = trie_parent(trie, at))
        length += 1 + trie->edges.records[at].length;

    char *path = must_allocate(length + sizeof("/"), 1);
    path[0] = '/';
    for (uint32_t at = node; at != TRIE_ROOT; at = trie_parent(trie, at)) {
        length -= 1 + trie->edges.records[at].length;
        path[length] = '/';
        memcpy(path + length + 1, name_table_text(&trie->edges, at),
               trie->edges.records[at].length);
    }
    return path;
}

static bool can_be_replaced(const struct policy *policy, const char *path)
{
    struct path_subject file = {.path = path};
    struct path_subject folder = {.path = path, .directory = true};

    if (policy_judge_path(policy, KIND_WRITE, &file).verdict == VERDICT_DENY &&
        policy_judge_path(policy, KIND_WRITE, &folder).verdict == VERDICT_DENY)
        return false;
    return !links_out_of_reach(path);
}

/* Cuts the path short before the first name that the run could replace. */
static void keep_stable_part(const struct policy *policy, char *path)
{
    for (char *slash = path; slash[0] && slash[1];) {
        char *end = strchrnul(slash + 1, '/');
        char separator = *end;

        *end = '\0';
        if (can_be_replaced(policy, path)) {
            slash[slash == path] = '\0';
            return;
        }
        *end = separator;
        slash = end;
    }
}

/* Sorts a slash before every other byte, so that what lies in a folder comes right after it. */
static int compare_paths(const void *left, const void *right)
{
    const unsigned char *a = *(const unsigned char *const *)left;
    const unsigned char *b = *(const unsigned char *const *)right;

    for (; *a && *a == *b; a++)
        b++;
    return (*a == '/' ? 1 : *a * 2) - (*b == '/' ? 1 : *b * 2);
}

void policy_each_root(const struct policy *policy, enum kind kind, bool stable,
                      void (*visit)(const char *path, void *context), void *context)
{
    const struct trie *trie = &policy->tries[FAMILY_PATH];
    AUTO_LINKS struct links links = {0};
    size_t count = 0;

    if (kind == KIND_EXEC && policy->ruleset->defaults[kind].verdict != VERDICT_DENY) {
        visit("/", context);
        return;
    }

    AUTO_FREE char **roots = must_allocate(policy->entry_count, sizeof(*roots));
    for (uint32_t id = 0; id < policy->entry_count; id++) {
        if (!may_permit(&policy->entries[id], kind))
            continue;
        roots[count] = path_of(trie, trie_literal_start(trie, policy->entries[id].node));
        if (stable)
            keep_stable_part(policy, roots[count]);
        count++;
    }
    qsort(roots, count, sizeof(*roots), compare_paths);

    /* No real file lies beyond a link that stays; if rules follow it, its target is here too. */
    const char *previous = NULL;
    for (size_t i = 0; i < count; i++) {
        if ((previous && path_beneath(roots[i], previous)) || links_lie_on(&links, roots[i]))
            continue;
        previous = roots[i];
        visit(previous, context);
    }
    while (count)
        free(roots[--count]);
}

void policy_each_temp_folder(const struct policy *policy,
                             void (*visit)(const char *path, void *context), void *context)
{
    const struct trie *trie = &policy->tries[FAMILY_PATH];

    for (uint32_t id = 0; id < policy->entry_count; id++) {
        const struct rule_entry *entry = &policy->entries[id];

        if (entry->role != ROLE_RULE || entry->family != FAMILY_PATH ||
            !(entry->statement->marks & MARK_TEMP))
            continue;

        AUTO_FREE char *path = path_of(trie, trie_literal_start(trie, entry->node));
        visit(path, context);
    }
}

const char *policy_real_home(const struct policy *policy)
{
    return policy->real_home;
}
