/* Picks out of an ssh_config where a host is, which keys it has, and which agent is to be used. */
#include "helpers/ssh/config.h"

#include <fnmatch.h>

#include "base/fold.h"
#include "base/memory.h"
#include "base/text.h"
#include "helpers/message.h"
#include "helpers/ssh/patterns.h"
#include "helpers/ssh/protocol.h"

#define BLANKS " \t\r"

struct config_reading {
    const char *typed, *name;
    const char *applies;
};

/* Takes the next word off `*rest`, less its quotes and escapes. NULL at the end or a comment. */
static char *take_word(const char **rest)
{
    struct buffer word = {0};
    const char *at = *rest + strspn(*rest, BLANKS);

    if (!*at || *at == '#')
        return NULL;
    for (char quote = 0; *at && (quote || !strchr(BLANKS, *at)); at++) {
        if (*at == '\\' && at[1] && strchr(quote ? "\\\"'" : "\\\"' ", at[1]))
            buffer_add_byte(&word, *++at);
        else if (quote ? *at == quote : *at == '"' || *at == '\'')
            quote = quote ? 0 : *at;
        else
            buffer_add_byte(&word, *at);
    }
    *rest = at;
    return buffer_take(&word);
}

static bool host_applies(const struct config_reading *reading, const char *rest)
{
    AUTO_BUFFER struct buffer list = {0};

    for (char *word; (word = take_word(&rest)); free(word))
        buffer_format(&list, "%s\n", word);
    return pattern_list_fits(buffer_text(&list), "\n", reading->typed);
}

/* Only ssh can tell a criterion that is not about the host. */
static const char *match_applies(const struct config_reading *reading, const char *rest)
{
    for (const char *applies = YES;;) {
        AUTO_FREE char *word = take_word(&rest);

        if (!word)
            return applies;

        bool negated = *word == '!';
        const char *criterion = fold_ascii_text(word + negated);
        bool is_bare = fnmatch("@(all|canonical|final)", criterion, FNM_EXTMATCH) == 0;
        bool is_original = text_equal(criterion, "originalhost");
        AUTO_FREE char *list = is_bare ? NULL : take_word(&rest);

        if (is_original || text_equal(criterion, "host")) {
            const char *name = is_original ? reading->typed : reading->name;

            if (!list || pattern_list_fits(list, ",", name) == negated)
                return NO;
        } else if (!text_equal(criterion, "all")) {
            applies = MAYBE;
        } else if (negated) {
            return NO;
        }
    }
}

/* In a HostName, "%h" is the host as it was typed. */
static char *with_typed(const char *name, const char *typed)
{
    const char *token = strstr(name, "%h");

    return token ? must_format("%.*s%s%s", (int)(token - name), name, typed, token + 2)
                 : must_copy(name);
}

static void take_line(struct config_reading *reading, const char *line, struct buffer *reply)
{
    line += strspn(line, BLANKS);

    AUTO_FREE char *key = fold_ascii_text(must_copy_bytes(line, strcspn(line, BLANKS "=")));
    const char *rest = line + strlen(key);

    rest += strspn(rest, BLANKS);
    rest += *rest == '=';
    if (text_equal(key, "host"))
        reading->applies = host_applies(reading, rest) ? YES : NO;
    else if (text_equal(key, "match"))
        reading->applies = match_applies(reading, rest);
    if (fnmatch(SSH_SETTINGS_KEYS, key, FNM_EXTMATCH) != 0)
        return;
    for (char *word; (word = take_word(&rest)); free(word)) {
        message_add_text(reply, key);
        message_add_text(reply, word);
        message_add_text(reply, reading->applies);
    }
}

void config_list(const char *text, const char *typed, const char *host_name, size_t named_at,
                 struct buffer *reply)
{
    AUTO_FREE char *copy = must_copy(text),
                   *name = *host_name ? with_typed(host_name, typed) : NULL;
    struct config_reading reading = {typed, typed, YES};

    for (char *rest = copy; rest;) {
        reading.name = name && reply->length >= named_at ? name : typed;
        take_line(&reading, strsep(&rest, "\n"), reply);
    }
    message_add_text(reply, "");
}
