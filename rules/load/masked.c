/*
 * "path = FILE -> :masked". It moves nothing, so it is kept as rules: a deny that holds only for
 * the file's secrets, and where the file is named with no wildcard, an allow on reading the rest.
 */
#include "base/memory.h"
#include "base/text.h"
#include "rules/load/loader.h"
#include "rules/load/value.h"
#include "rules/masks.h"
#include "rules/match/pattern.h"

static bool has_no_wildcard(const struct ruleset *set, const char *text)
{
    AUTO_PATTERN struct pattern pattern = {0};
    struct error ignored; /* compiling reports it */

    if (!strpbrk(text, "\\["))
        return !strpbrk(text, "*?");
    if (pattern_parse_path(&pattern, text, set->workspace, set->home, &ignored) < 0)
        return false;
    for (struct form form; pattern_next_form(&pattern, &form);)
        for (size_t i = 0; i < form.step_count; i++)
            if (form.steps[i].type != STEP_LITERAL)
                return false;
    return true;
}

static int add(const struct reading *reading, const char *section, const char *key,
               const struct ini_entry *origin, const char *file)
{
    struct ini_entry entry = *origin;

    entry.section = section;
    entry.key = key;
    entry.value = file;
    return loader_take_entry(reading, &entry);
}

int loader_add_mask(const struct reading *reading, const struct ini_entry *entry, const char *file,
                    const char *target)
{
    const struct ruleset *set = reading->loader->ruleset;
    const char *format = target + strlen(MASKED_TARGET), *marks = strchrnul(entry->key, '.');
    size_t first = set->rule_count;

    if (*format && *format != ':')
        return error_set(reading->loader->error, EINVAL,
                         "write " MASKED_TARGET ", or " MASKED_TARGET ":FORMAT");

    AUTO_FREE char *key =
        must_format("read%s.masked%s%s", marks, *format ? "." : "", *format ? format + 1 : "");
    int result = add(reading, "deny", key, entry, file);
    if (result < 0 || set->rule_count == first || set->rules[first].exception ||
        !has_no_wildcard(set, set->rules[first].pattern))
        return result;
    return add(reading, "allow", key, entry, file);
}
