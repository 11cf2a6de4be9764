/* The sections and keys of a rules file, as tables, and what each adds to the ruleset. */
#include <strings.h>

#include "base/array.h"
#include "base/text.h"
#include "rules/load/key.h"
#include "rules/load/limits.h"
#include "rules/load/loader.h"
#include "rules/load/value.h"
#include "rules/masks.h"

enum {
    LONGEST_REASON = 200
};

struct section {
    const char *name;
    int (*take)(const struct reading *reading, const struct section *section,
                const struct ini_entry *entry);
    enum verdict verdict;
    bool keeps_case; /* of its keys */
};

static bool same_word(const char *a, const char *b)
{
    return strcasecmp(a, b) == 0;
}

int profile_parse(const char *name, const struct profile **out, struct error *error)
{
    AUTO_FREE const char **names = must_allocate(profile_count, sizeof *names);

    for (size_t i = 0; i < profile_count; i++)
        names[i] = profiles[i].name;

    int index = key_choose("built-in profile", name + (*name == '@'), names, profile_count, error);
    if (index < 0)
        return index;
    *out = &profiles[index];
    return 0;
}

static int add_rule(struct loader *loader, const struct statement *statement)
{
    struct ruleset *set = loader->ruleset;

    set->rules = array_grow(set->rules, set->rule_count, sizeof *set->rules);
    set->rules[set->rule_count++] = *statement;
    loader->pattern_size += strlen(statement->pattern);
    if (loader->reading_base)
        return 0;
    if (set->rule_count > RULE_LIMIT)
        return error_set(loader->error, E2BIG, "too many rules: the limit is %d", RULE_LIMIT);
    if (loader->pattern_size > TEXT_LIMIT)
        return error_set(loader->error, E2BIG, "with their variables the rules pass %d MiB",
                         TEXT_LIMIT >> 20);
    return 0;
}

/* Under --user "~" is that user's home, yet what a rule guards in the starter's stays guarded. */
static int add_for_starter(struct loader *loader, struct statement rule)
{
    const char *home = loader->ruleset->starters_home;
    const char *path = rule.pattern;
    struct buffer pattern = {0};

    if (rule.kind == KIND_CONNECT || rule.kind == KIND_LISTEN)
        path = text_after(path, "unix:");
    if (!home || !path || *path != '~' || rule.kind == KIND_COMMAND ||
        kind_goes_by_name(rule.kind) || (rule.verdict == VERDICT_ALLOW) != rule.exception)
        return 0;
    buffer_add(&pattern, rule.pattern, (size_t)(path - rule.pattern));
    value_escape(&pattern, home);
    buffer_add_text(&pattern, path + 1);
    rule.pattern = buffer_take(&pattern);
    return add_rule(loader, &rule);
}

static int check_verdict(enum kind kind, enum verdict verdict, struct error *error)
{
    if (kind == KIND_SIGN && verdict == VERDICT_ALLOW)
        return error_set(error, EINVAL,
                         "'sign' can only ask or deny; to allow it, add ssh = HOST or "
                         "ssh = commits to [secrets]");
    if (verdict != VERDICT_ASK || !kind_goes_by_name(kind))
        return 0;
    return error_set(
        error, EINVAL,
        "'%s' is settled before the command starts, so it cannot ask; use allow or deny",
        kind_name(kind));
}

static bool base_has(const struct loader *loader, enum trait trait)
{
    return loader->reading_base && loader->base && loader->base->traits & trait;
}

/* Prose, so it is taken as it stands, but for quotes around all of it. */
static int take_reason(const struct reading *reading, enum verdict section, const char *text)
{
    struct loader *loader = reading->loader;
    struct ruleset *set = loader->ruleset;
    size_t length = strlen(text);
    size_t quoted = length >= 2 && strchr("\"'", *text) && text[length - 1] == *text;

    if (length > LONGEST_REASON)
        return error_set(loader->error, E2BIG, "a reason has at most %d bytes", LONGEST_REASON);
    if (set->reason_count == RULE_LIMIT)
        return error_set(loader->error, E2BIG, "too many reasons: the limit is %d", RULE_LIMIT);

    char *reason = length > 2 * quoted ? must_copy_bytes(text + quoted, length - 2 * quoted) : NULL;
    set->reasons = array_grow(set->reasons, set->reason_count, sizeof *set->reasons);
    set->reasons[set->reason_count++] = reason;
    loader->reasoned =
        (struct statement){.source = reading->source, .verdict = section, .reason = reason};
    return 0;
}

static int take_rule(const struct reading *reading, const struct section *section,
                     const struct ini_entry *entry)
{
    struct loader *loader = reading->loader;
    struct statement rule = {
        .source = reading->source, .line = entry->line, .verdict = section->verdict};
    AUTO_FREE char *variable = NULL;

    if (same_word(entry->key, "reason"))
        return take_reason(reading, section->verdict, entry->value);
    if (loader->reasoned.source == rule.source && loader->reasoned.verdict == rule.verdict)
        rule.reason = loader->reasoned.reason;

    int result = key_parse(loader, &rule, entry->key, &variable);
    if (result == 0)
        result = check_verdict(rule.kind, rule.verdict, loader->error);
    if (result == 0)
        result = key_check_place(&rule, entry->qualifier, loader->error);
    if (!base_has(loader, TRAIT_FAST))
        rule.marks &= ~(unsigned)MARK_SLOW;
    if (result < 0 || (rule.marks & MARK_SLOW && !(rule.marks & MARK_COVERS)))
        return result;
    if (rule.verdict == VERDICT_ALLOW && rule.kind == KIND_WRITE && !(rule.marks & MARK_VOLATILE) &&
        base_has(loader, TRAIT_READ_ONLY)) {
        rule.kind = KIND_READ;
        rule.marks |= MARK_DEMOTED;
    }

    struct value value;
    struct value_options options = {
        .words = rule.kind == KIND_COMMAND,
        .host = rule.kind == KIND_CONNECT || rule.kind == KIND_LISTEN,
        .optional = rule.marks & MARK_OPTIONAL,
        .home = loader->ruleset->home,
        .project = loader_outermost(loader),
        .user = loader->ruleset->starters_home ? &loader->ruleset->user : NULL,
    };
    result = value_parse(entry->value, &options, &value, loader->error);
    if (result < 0 || !value.pattern)
        return result;
    rule.marks &= ~(unsigned)(MARK_OPTIONAL | MARK_VOLATILE);
    if (entry->qualifier) {
        rule.under = loader->under->command;
        loader->under->kinds |= 1U << rule.kind;
        loader->under->marks |= rule.marks;
    }
    rule.exception = value.exception;
    rule.pattern = value.pattern;
    rule.variable = take_pointer(&variable);
    result = add_rule(loader, &rule);
    rule.variable = NULL;
    return result < 0 ? result : add_for_starter(loader, rule);
}

/* For a value that is a word or a file's name, not a pattern. A leading "~/" is the home. */
static int parse_literal(const struct loader *loader, const char *text, struct buffer *out)
{
    struct value value;
    int result = value_parse(text, &(struct value_options){0}, &value, loader->error);
    if (result < 0)
        return result;

    AUTO_FREE char *pattern = value.pattern;
    bool from_home = text_after(pattern, "~/") && loader->ruleset->home;

    if (value.exception)
        return error_set(loader->error, EINVAL, "only a pattern can be an exception ('!')");
    if (from_home)
        buffer_add_text(out, loader->ruleset->home);
    return value_unescape(out, pattern + from_home, loader->error);
}

/* Of single values the later wins, but the base counts as first although it is read last. */
static bool replaces(const struct loader *loader, size_t source, unsigned line)
{
    return !loader->reading_base || !line || source >= loader->first_base_source;
}

bool loader_replaces(const struct loader *loader, struct origin earlier)
{
    return replaces(loader, earlier.source, earlier.line);
}

static int take_default(const struct reading *reading, const struct section *section,
                        const struct ini_entry *entry)
{
    const char *const verdicts[] = {verdict_name(VERDICT_ALLOW), verdict_name(VERDICT_ASK),
                                    verdict_name(VERDICT_DENY)};
    struct loader *loader = reading->loader;
    AUTO_BUFFER struct buffer word = {0};

    (void)section;
    int kind = kind_parse(entry->key, loader->error);
    int result = kind < 0 ? kind : parse_literal(loader, entry->value, &word);
    if (result < 0)
        return result;
    if (!kind_has_default((enum kind)kind))
        return error_set(loader->error, EINVAL,
                         "'%s' has no default: one that no rule matches goes by %s",
                         kind_name((enum kind)kind), kind == KIND_SIGN ? "[secrets]" : "'connect'");

    int verdict =
        key_choose("verdict", buffer_text(&word), verdicts, COUNT_OF(verdicts), loader->error);
    result = verdict < 0 ? verdict
                         : check_verdict((enum kind)kind, (enum verdict)verdict, loader->error);
    if (result < 0)
        return result;

    struct statement *slot = &loader->ruleset->defaults[kind];
    if (replaces(loader, slot->source, slot->line))
        *slot = (struct statement){.source = reading->source,
                                   .line = entry->line,
                                   .verdict = (enum verdict)verdict,
                                   .kind = (enum kind)kind};
    return 0;
}

static int take_limit(const struct reading *reading, const struct section *section,
                      const struct ini_entry *entry)
{
    struct loader *loader = reading->loader;
    AUTO_BUFFER struct buffer text = {0};
    const char *names[LIMIT_COUNT];
    int64_t value = 0;

    (void)section;
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
        names[limit] = limit_name(limit);

    int limit = key_choose("limit", entry->key, names, LIMIT_COUNT, loader->error);
    int result = limit < 0 ? limit : parse_literal(loader, entry->value, &text);
    if (result >= 0)
        result = limit_parse((enum limit)limit, buffer_text(&text), &value, loader->error);
    if (result < 0)
        return result;

    struct origin *origin = &loader->ruleset->limit_origins[limit];
    if (replaces(loader, origin->source, origin->line)) {
        *origin = (struct origin){reading->source, entry->line};
        limit_set(loader->ruleset, (enum limit)limit, value);
    }
    return 0;
}

static int take_rewrite(const struct reading *reading, const struct section *section,
                        const struct ini_entry *entry)
{
    const char *names[REWRITE_KIND_COUNT];
    AUTO_FREE char *key = must_copy(entry->key);
    char *mark = strchrnul(key, '.');
    bool optional = same_word(mark, ".optional");

    (void)section;
    if (optional || same_word(mark, ".slow"))
        *mark = '\0';
    for (enum rewrite_kind kind = 0; kind < REWRITE_KIND_COUNT; kind++)
        names[kind] = rewrite_kind_name(kind);

    int kind = key_choose("rewrite", key, names, REWRITE_KIND_COUNT, reading->loader->error);
    return kind < 0 ? kind : loader_add_rewrite(reading, (enum rewrite_kind)kind, optional, entry);
}

static int take_setting(const struct reading *reading, const struct section *section,
                        const struct ini_entry *entry)
{
    (void)section;
    return loader_add_setting(reading, entry);
}

static int take_binding(const struct reading *reading, const struct section *section,
                        const struct ini_entry *entry)
{
    (void)section;
    return loader_add_binding(reading, entry);
}

static int take_acceptance(const struct reading *reading, const struct section *section,
                           const struct ini_entry *entry)
{
    (void)section;
    return loader_add_acceptance(reading, entry);
}

static int take_run(const struct reading *reading, const struct section *section,
                    const struct ini_entry *entry)
{
    static const char *const keys[] = {"steps"}, *const states[] = {"off", "on"};
    struct loader *loader = reading->loader;
    AUTO_BUFFER struct buffer word = {0};

    (void)section;
    int result = key_choose("setting", entry->key, keys, COUNT_OF(keys), loader->error);
    if (result >= 0)
        result = parse_literal(loader, entry->value, &word);
    if (result >= 0)
        result = key_choose("value", buffer_text(&word), states, COUNT_OF(states), loader->error);
    if (result < 0)
        return result;
    if (loader_replaces(loader, loader->ruleset->steps_origin)) {
        loader->ruleset->steps = result;
        loader->ruleset->steps_origin = (struct origin){reading->source, entry->line};
    }
    return 0;
}

static int take_base(const struct reading *reading, const char *name, unsigned line)
{
    struct loader *loader = reading->loader;
    const struct profile *base = NULL;
    int result = profile_parse(name, &base, loader->error);

    if (result < 0 || (base == loader->base && !loader->base_yields))
        return result;
    if (loader->base && !loader->base_yields)
        return error_set(loader->error, EINVAL, "the base '%s' conflicts with the base '%s' at %s",
                         name, loader->base->name, loader->base_place);
    free(loader->base_place);
    loader->base = base;
    loader->base_yields = false;
    loader->base_place = must_format("%s:%u", loader->ruleset->sources[reading->source].name, line);
    return 0;
}

static int take_include(const struct reading *reading, const char *name, unsigned line)
{
    const struct profile *profile = NULL;

    (void)line;
    if (*name != '@')
        return loader_include_file(reading, name);

    int result = profile_parse(name, &profile, reading->loader->error);
    if (result < 0)
        return result;
    if (profile->traits & TRAIT_APART)
        return 0;
    /* Included, it would leave the base's allows on writing in force, and only seem to work. */
    if (profile->traits & TRAIT_READ_ONLY && !reading->loader->reading_base)
        return error_set(reading->loader->error, EINVAL,
                         "'%s' is a base, not a profile to include; use base = %s, or --base",
                         profile->name, profile->name);
    return loader_read_profile(reading->loader, profile);
}

static const struct {
    const char *name;
    int (*take)(const struct reading *reading, const char *value, unsigned line);
} opening_keys[] = {
    {"base", take_base},
    {"include", take_include},
};

static int take_opening(const struct reading *reading, const struct ini_entry *entry)
{
    struct error *error = reading->loader->error;
    AUTO_BUFFER struct buffer value = {0};
    const char *names[COUNT_OF(opening_keys)];

    for (size_t i = 0; i < COUNT_OF(opening_keys); i++)
        names[i] = opening_keys[i].name;
    if (kind_parse(entry->key, error) >= 0)
        return error_set(error, EINVAL, "'%s' needs a section above it: [allow], [ask] or [deny]",
                         entry->key);

    int index = key_choose("key", entry->key, names, COUNT_OF(names), error);
    int result = index < 0 ? index : parse_literal(reading->loader, entry->value, &value);
    return result < 0 ? result
                      : opening_keys[index].take(reading, buffer_text(&value), entry->line);
}

static const struct section sections[] = {
    {.name = "allow", .take = take_rule, .verdict = VERDICT_ALLOW},
    {.name = "ask", .take = take_rule, .verdict = VERDICT_ASK},
    {.name = "deny", .take = take_rule, .verdict = VERDICT_DENY},
    {.name = "default", .take = take_default},
    {.name = "rewrite", .take = take_rewrite},
    {.name = "accept", .take = take_acceptance},
    {.name = "limits", .take = take_limit},
    {.name = "env", .take = take_setting, .keeps_case = true},
    {.name = "secrets", .take = take_binding},
    {.name = "run", .take = take_run},
};

int loader_take_entry(const struct reading *reading, const struct ini_entry *entry)
{
    struct error *error = reading->loader->error;
    const char *names[COUNT_OF(sections)];

    if (!*entry->section)
        return take_opening(reading, entry);
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        names[i] = sections[i].name;

    int index = key_choose("section", entry->section, names, COUNT_OF(names), error);
    if (index < 0)
        return index;

    const struct section *section = &sections[index];
    if (!entry->key) {
        reading->loader->reasoned.reason = NULL;
        return entry->qualifier
                   ? loader_open_under(reading, section->name, entry->qualifier, entry->line)
                   : 0;
    }
    for (size_t i = 0; i < COUNT_OF(opening_keys); i++)
        if ((section->keeps_case ? text_equal : same_word)(entry->key, opening_keys[i].name))
            return error_set(error, EINVAL, "'%s' belongs at the top, before the first section",
                             entry->key);
    return section->take(reading, section, entry);
}
