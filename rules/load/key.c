/* The key of a rule, which is a kind and then any marks: "read.file.quiet". */
#include "rules/load/key.h"

#include <ctype.h>
#include <strings.h>

#include "base/array.h"
#include "base/text.h"
#include "rules/masks.h"

static const struct {
    const char *name;
    unsigned bit;
    bool narrows_allow_only;
} marks[] = {
    {"quiet", MARK_QUIET, false},
    {"file", MARK_FILE, false},
    {"removable", MARK_REMOVABLE, false},
    {"temp", MARK_TEMP, true},
    {"optional", MARK_OPTIONAL, false},
    {"slow", MARK_SLOW, false},
    {"volatile", MARK_VOLATILE, true},
    {"lifts", MARK_LIFTS, true},
    {"unasked", MARK_UNASKED, true},
    {"foreign", MARK_FOREIGN, false},
    {"outside", MARK_OUTSIDE, false},
    {"own", MARK_OWN, false},
    {"errand", MARK_ERRAND, false},
    {"state", MARK_STATE, true},
    {"fresh", MARK_FRESH, true},
    {"cache", MARK_CACHE, true},
    {"keys", MARK_KEYS, false},
    {"masked", MARK_MASKED, false},
    {"git-settings", MARK_GIT_SETTINGS, true},
    {"tool-settings", MARK_TOOL_SETTINGS, true},
    {"certificates", MARK_CERTIFICATES, true},
    {"listed", MARK_LISTED, true},
};

int key_choose(const char *noun, const char *typed, const char *const *words, size_t count,
               struct error *error)
{
    int initial = tolower((unsigned char)*typed);

    for (size_t i = 0; i < count; i++)
        if (initial == tolower((unsigned char)*words[i]) && strcasecmp(typed, words[i]) == 0)
            return (int)i;

    const char *meant = text_suggest(typed, words, count);
    if (meant)
        return error_set(error, EINVAL, "unknown %s '%.60s'; did you mean '%s'?", noun, typed,
                         meant);

    AUTO_BUFFER struct buffer list = {0};
    for (size_t i = 0; i < count; i++)
        buffer_format(&list, "%s%s", i == 0 ? "" : i + 1 < count ? ", " : " or ", words[i]);
    return error_set(error, EINVAL, "unknown %s '%.60s'; use %s", noun, typed, buffer_text(&list));
}

int kind_parse(const char *name, struct error *error)
{
    const char *names[KIND_COUNT];

    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        names[kind] = kind_name(kind);
    return key_choose("kind", name, names, KIND_COUNT, error);
}

static void add_suffix(struct buffer *out, const char *name)
{
    buffer_add_byte(out, '.');
    buffer_add_text(out, name);
}

void statement_format_key(struct buffer *out, const struct statement *statement)
{
    buffer_add_text(out, kind_name(statement->kind));
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (statement->marks & marks[i].bit)
            add_suffix(out, marks[i].name);
    if (statement->variable)
        add_suffix(out, statement->variable);
}

static int add_mark(struct statement *statement, const char *name, struct error *error)
{
    const char *names[COUNT_OF(marks)];

    for (size_t i = 0; i < COUNT_OF(marks); i++)
        names[i] = marks[i].name;

    int index = key_choose("mark", name, names, COUNT_OF(marks), error);
    if (index < 0)
        return index;
    if (marks[index].narrows_allow_only && statement->verdict != VERDICT_ALLOW)
        return error_set(error, EINVAL, "the mark '%s' belongs in [allow]", name);
    statement->marks |= marks[index].bit;
    return 0;
}

/* Takes the ".NAME" off a key that ends in ".cache.NAME". */
static char *cut_variable(char *key)
{
    static const char mark[] = ".cache.";
    char *name = strstr(key, mark);
    size_t length =
        name ? strspn(name += strlen(mark), "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789") : 0;

    if (!length || name[length])
        return NULL;
    name[-1] = '\0';
    return must_copy_bytes(name, length);
}

/* The same for ".masked.FORMAT". */
static char *cut_format(char *key)
{
    char *mark = strstr(key, ".masked.");

    if (!mark)
        return NULL;
    mark += strlen(".masked");
    *mark = '\0';
    return must_copy(mark + 1);
}

static int check_cover(const struct statement *statement, const char *format, struct error *error)
{
    if (statement->kind != KIND_READ || statement->verdict == VERDICT_ASK ||
        (statement->marks & MARK_KEYS && statement->verdict != VERDICT_DENY))
        return error_set(error, EINVAL, "the marks 'keys' and 'masked' belong on a deny of 'read'");
    return format ? mask_format_check(format, error) : 0;
}

int key_check_place(const struct statement *rule, bool is_under, struct error *error)
{
    if (is_under && rule->marks & MARK_COVERS)
        return error_set(error, EINVAL, "a mask holds for a whole run, not under a command");
    if (rule->marks & MARK_OUTSIDE && (!is_under || rule->kind != KIND_WRITE))
        return error_set(error, EINVAL, "the mark 'outside' belongs on 'write', under a command");
    if (rule->marks & MARK_OWN && (!is_under || rule->kind != KIND_COMMAND))
        return error_set(error, EINVAL, "the mark 'own' belongs on 'command', under a command");
    if (rule->marks & MARK_ERRAND &&
        (is_under || rule->kind != KIND_CONNECT || rule->verdict != VERDICT_ASK))
        return error_set(error, EINVAL, "the mark 'errand' belongs on 'connect', in [ask]");
    return 0;
}

static int parse(struct statement *statement, const char *key, char **variable, struct error *error)
{
    AUTO_FREE char *copy = must_copy(key);
    char *rest = copy;

    *variable = cut_variable(copy) ?: cut_format(copy);
    int result = kind_parse(strsep(&rest, "."), error);

    if (result >= 0)
        statement->kind = (enum kind)result;
    while (result >= 0 && rest)
        result = add_mark(statement, strsep(&rest, "."), error);
    if (result >= 0 && statement->marks & MARK_COVERS)
        return check_cover(statement, *variable, error);
    if (result >= 0 && statement->marks & MARK_CACHE && statement->kind != KIND_WRITE &&
        statement->kind != KIND_READ)
        return error_set(error, EINVAL, "the mark 'cache' belongs on 'write' or 'read'");
    return result < 0 ? result : 0;
}

int key_parse(struct loader *loader, struct statement *statement, const char *key, char **variable)
{
    struct known_key *last = &loader->last_key;

    if (*key && statement->verdict == last->verdict && text_equal(key, last->text)) {
        statement->kind = last->kind;
        statement->marks = last->marks;
        *variable = NULL;
        return 0;
    }

    int result = parse(statement, key, variable, loader->error);
    if (result == 0 && !*variable && strlen(key) < sizeof last->text) {
        *last = (struct known_key){"", statement->verdict, statement->kind, statement->marks};
        strcpy(last->text, key);
    }
    return result;
}
