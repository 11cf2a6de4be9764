/* Chooses records. */
#include "tools/log/filter.h"

#include <fnmatch.h>

#include "audit/totals.h"
#include "base/array.h"
#include "base/text.h"

void filter_add(struct filter_list *list, const char *item)
{
    list->items = array_grow(list->items, list->count, sizeof *list->items);
    list->items[list->count++] = must_copy(item);
}

static bool has_value(const struct filter_list *list, struct span value,
                      bool (*equal)(struct span, const char *))
{
    for (size_t i = 0; i < list->count; i++)
        if (equal(value, list->items[i]))
            return true;
    return list->count == 0;
}

static bool starts_with_names(const char *path, const char *names)
{
    const char *rest = text_after(path, names);

    return rest && (!*rest || *rest == '/' || text_equal(names, "/"));
}

/* A name such as app/[id] is tried as it is written too. */
static bool covers(const char *pattern, const char *path)
{
    bool is_glob = strpbrk(pattern, "*?[");

    for (const char *rest = path; rest; rest = strchr(rest, '/')) {
        if (pattern[0] != '/' && *rest == '/')
            rest++;
        if (starts_with_names(rest, pattern) ||
            (is_glob && fnmatch(pattern, rest, FNM_LEADING_DIR) == 0))
            return true;
        if (pattern[0] == '/')
            break;
    }
    return false;
}

static bool has_path(struct filter *filter, const struct entry *entry, const char *key)
{
    buffer_truncate(&filter->scratch, 0);
    if (!entry_bytes(entry, key, &filter->scratch))
        return false;
    for (size_t i = 0; i < filter->paths.count; i++)
        if (covers(filter->paths.items[i], buffer_text(&filter->scratch)))
            return true;
    return false;
}

bool filter_passes(struct filter *filter, const struct entry *entry)
{
    int64_t step;

    if (filter->step && (!scan_integer(entry_get(entry, "step"), &step) || step != filter->step))
        return false;
    if ((filter->denied || filter->probes) &&
        !(entry_met_objection(entry) && (entry_is_probe(entry) ? filter->probes : filter->denied)))
        return false;
    return has_value(&filter->ops, entry_get(entry, "op"), scan_is_text) &&
           has_value(&filter->pids, entry_get(entry, "pid"), span_equal) &&
           (!filter->paths.count || has_path(filter, entry, "path") ||
            has_path(filter, entry, "to"));
}

static void free_list(struct filter_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
}

void filter_free(struct filter *filter)
{
    free_list(&filter->ops);
    free_list(&filter->pids);
    free_list(&filter->paths);
    buffer_free(&filter->scratch);
}
