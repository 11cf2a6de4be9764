/* The lines of [accept]. */
#include "rules/accept.h"

#include "base/array.h"
#include "rules/load/key.h"
#include "rules/load/loader.h"
#include "rules/load/value.h"

enum {
    ACCEPTANCE_LIMIT = 1000
};

int loader_add_acceptance(const struct reading *reading, const struct ini_entry *entry)
{
    struct loader *loader = reading->loader;
    struct ruleset *set = loader->ruleset;
    const struct value_options options = {.home = set->home, .project = loader_outermost(loader)};
    struct value value;

    int kind = key_choose("finding", entry->key, finding_kind_names, FINDING_KINDS, loader->error);
    int result = kind < 0 ? kind : value_parse(entry->value, &options, &value, loader->error);
    if (result < 0)
        return result;

    AUTO_FREE char *pattern = value.pattern;
    if (value.exception)
        return error_set(loader->error, EINVAL, "[accept] takes no exception ('!')");
    if (set->acceptance_count == ACCEPTANCE_LIMIT)
        return error_set(loader->error, E2BIG, "too many lines in [accept]: the limit is %d",
                         ACCEPTANCE_LIMIT);
    result = accept_check((enum finding_kind)kind, pattern, loader->error);
    if (result < 0)
        return result;
    set->acceptances =
        array_grow(set->acceptances, set->acceptance_count, sizeof *set->acceptances);
    set->acceptances[set->acceptance_count++] = (struct acceptance){
        {reading->source, entry->line}, (enum finding_kind)kind, take_pointer(&pattern)};
    return 0;
}
