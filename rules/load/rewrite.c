/* One value of [rewrite]: cuts it at its arrow, and reads each side as any other value is read. */
#include "base/array.h"
#include "base/text.h"
#include "rules/load/loader.h"
#include "rules/load/value.h"
#include "rules/masks.h"

#define ARROW "->"

enum {
    REWRITE_LIMIT = 1000
};

static const struct {
    const char *name;
    const char *example;
} kinds[REWRITE_KIND_COUNT] = {
    [REWRITE_PATH] = {"path", "~/.npmrc -> fixtures/npmrc"},
    [REWRITE_HOST] = {"host", "example.com:443 -> 127.0.0.1:8443"},
    [REWRITE_COMMAND] = {"command", "git push -> /bin/echo would push"},
};

const char *rewrite_kind_name(enum rewrite_kind kind)
{
    return kinds[kind].name;
}

/* The first arrow outside quotes. Only in a command can a quote open past the start of a side. */
static char *find_arrow(char *side, bool words)
{
    char quote = 0;

    for (char *at = side; *at; at++) {
        if (*at == '\\' && at[1] && !(words && quote == '\''))
            at++;
        else if (quote)
            quote = *at == quote ? 0 : quote;
        else if ((*at == '"' || *at == '\'') && (words || at == side))
            quote = *at;
        else if (strncmp(at, ARROW, strlen(ARROW)) == 0)
            return at;
    }
    return NULL;
}

static int cut_at_arrow(char *text, enum rewrite_kind kind, char **from, char **to,
                        struct error *error)
{
    char *arrow = find_arrow(text, kind == REWRITE_COMMAND);

    if (!arrow)
        return error_set(error, EINVAL,
                         "expected FROM -> TO, with the arrow outside quotes, as in %s",
                         kinds[kind].example);
    /* Taken as it stands, the extra character would become part of a name. */
    if (arrow[strlen(ARROW)] == '>' ||
        (arrow > text && strchr("-<", arrow[-1]) && (arrow - 1 == text || arrow[-2] != '\\')))
        return error_set(error, EINVAL, "the arrow is the two characters ->, as in %s",
                         kinds[kind].example);
    *arrow = '\0';
    *from = syntax_trim(text);
    *to = syntax_trim(arrow + strlen(ARROW));
    if (!**from || !**to)
        return error_set(error, EINVAL, "nothing stands %s the arrow; write both sides, as in %s",
                         **from ? "after" : "before", kinds[kind].example);
    if (find_arrow(*to, kind == REWRITE_COMMAND))
        return error_set(error, EINVAL, "a rewrite has one arrow; write -\\> for one in a name");
    return 0;
}

static int parse_side(const char *text, const struct value_options *options, char **out,
                      struct error *error)
{
    struct value value;
    int result = value_parse(text, options, &value, error);

    if (result < 0)
        return result;
    *out = value.pattern;
    if (value.exception)
        return error_set(error, EINVAL,
                         "a rewrite cannot be an exception ('!'); to spare a path, rewrite it to "
                         "itself");
    return 0;
}

int loader_add_rewrite(const struct reading *reading, enum rewrite_kind kind, bool optional,
                       const struct ini_entry *entry)
{
    struct ruleset *set = reading->loader->ruleset;
    struct error *error = reading->loader->error;
    struct value_options options = {
        .words = kind == REWRITE_COMMAND,
        .host = kind == REWRITE_HOST,
        .optional = optional,
        .home = set->home,
    };
    AUTO_FREE char *text = must_copy(entry->value);
    AUTO_FREE char *from = NULL;
    AUTO_FREE char *to = NULL;
    char *left = text;
    char *right = text;

    int result = cut_at_arrow(text, kind, &left, &right, error);
    if (result == 0 && kind == REWRITE_PATH && text_after(right, MASKED_TARGET))
        return loader_add_mask(reading, entry, left, right);
    if (result == 0 && entry->key && strcasestr(entry->key, ".slow"))
        return error_set(error, EINVAL, "the mark 'slow' belongs on a rewrite to " MASKED_TARGET);
    if (result == 0)
        result = parse_side(left, &options, &from, error);
    if (result == 0)
        result = parse_side(right, &options, &to, error);
    if (result < 0 || !from || !to)
        return result;
    if (set->rewrite_count == REWRITE_LIMIT)
        return error_set(error, E2BIG, "too many rewrites: the limit is %d", REWRITE_LIMIT);

    set->rewrites = array_grow(set->rewrites, set->rewrite_count, sizeof *set->rewrites);
    set->rewrites[set->rewrite_count++] = (struct rewrite_statement){
        reading->source, entry->line, kind, take_pointer(&from), take_pointer(&to)};
    return 0;
}
