/* The rest of a header such as [deny under COMMAND], and the exceptions that ".unasked" makes. */
#include <strings.h>

#include "base/array.h"
#include "base/text.h"
#include "rules/load/key.h"
#include "rules/load/loader.h"
#include "rules/load/value.h"

#define BLANKS " \t"

static int find_or_add(const struct reading *reading, const char *command, unsigned line)
{
    struct loader *loader = reading->loader;
    struct ruleset *set = loader->ruleset;
    size_t index = 0;

    while (index < set->under_count && !text_equal(set->unders[index].command, command))
        index++;
    if (index == MOST_UNDERS)
        return error_set(loader->error, E2BIG,
                         "too many commands follow 'under': the limit is %d; join some with {a,b}",
                         MOST_UNDERS);
    if (index == set->under_count) {
        set->unders = array_grow(set->unders, index, sizeof *set->unders);
        set->unders[set->under_count++] =
            (struct under){must_copy(command), .origin = {reading->source, line}};
    }
    loader->under = &set->unders[index];
    return 0;
}

static int take_command(const struct reading *reading, const char *text, unsigned line)
{
    struct error *error = reading->loader->error;
    struct value value = {0};
    int result = value_check_characters(text, true, error)
                     ?: value_parse(text, &(struct value_options){.words = true}, &value, error);
    AUTO_FREE char *command = value.pattern;

    if (result != 0 || !command)
        return result;
    if (value.exception)
        return error_set(error, EINVAL, "the command after 'under' cannot be an exception ('!')");
    if (strlen(command) > LONGEST_UNDER)
        return error_set(error, E2BIG, "the command after 'under' has at most %d bytes",
                         LONGEST_UNDER);
    return find_or_add(reading, command, line);
}

int loader_open_under(const struct reading *reading, const char *name, const char *rest,
                      unsigned line)
{
    struct error *error = reading->loader->error;
    size_t length = strcspn(rest += strspn(rest, BLANKS), BLANKS);
    const char *command = rest + length + strspn(rest + length, BLANKS);
    bool narrows =
        text_equal(name, verdict_name(VERDICT_DENY)) || text_equal(name, verdict_name(VERDICT_ASK));

    if (length != strlen("under") || strncasecmp(rest, "under", length) != 0)
        return error_set(error, EINVAL, "[%s %.60s] is not the name of a section; write [%s]%s",
                         name, rest, name,
                         narrows ? ", or put 'under COMMAND' after that word" : "");
    if (!narrows)
        return error_set(error, EINVAL,
                         "[%s] cannot take 'under': only [deny] and [ask] do, since any program "
                         "can take another's name, and so must gain nothing by it",
                         name);
    if (!*command)
        return error_set(error, EINVAL, "'under' needs a command, as in [%s under npm install]",
                         name);
    return take_command(reading, command, line);
}

static bool profile_asks(const struct ruleset *set, const char *command, enum kind kind)
{
    for (const struct statement *rule = set->rules; rule < set->rules + set->rule_count; rule++)
        if (rule->under == command && rule->verdict == VERDICT_ASK && rule->kind == kind &&
            !rule->exception && !(rule->marks & MARK_OWN) && set->sources[rule->source].built_in)
            return true;
    return false;
}

static bool is_unasked(const struct ruleset *set, const struct statement *rule)
{
    return rule->marks & MARK_UNASKED && !rule->exception &&
           statement_role(set, rule) != SOURCE_UNTRUSTED;
}

static void add_exceptions(struct ruleset *set, const char *command, size_t written)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        bool asks = profile_asks(set, command, kind);

        for (size_t i = 0; asks && i < written; i++) {
            const struct statement allow = set->rules[i];

            if (allow.kind != kind || !is_unasked(set, &allow))
                continue;
            set->rules = array_grow(set->rules, set->rule_count, sizeof *set->rules);
            set->rules[set->rule_count++] =
                (struct statement){allow.source,      allow.line,
                                   VERDICT_ASK,       kind,
                                   .exception = true, .pattern = must_copy(allow.pattern),
                                   .under = command};
        }
    }
}

void loader_add_unasked(struct loader *loader)
{
    struct ruleset *set = loader->ruleset;
    size_t written = set->rule_count;
    bool any = false;

    for (size_t i = 0; i < written && set->under_count; i++)
        any |= is_unasked(set, &set->rules[i]);
    for (size_t i = 0; any && i < set->under_count; i++)
        add_exceptions(set, set->unders[i].command, written);
}
