/* Picks out of an ssh_config where a host is, which keys it has, and which agent is to be used. */
#include "helpers/ssh/config.h"

#include <ctype.h>
#include <fnmatch.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"
#include "helpers/message.h"
#include "helpers/ssh/patterns.h"
#include "helpers/ssh/protocol.h"

#define BLANKS " \t\r"

struct reading {
    const char *typed;
    char *host_name; /* or NULL, until a line gives one */
    bool applies;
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

static bool host_applies(const struct reading *reading, const char *rest)
{
    AUTO_BUFFER struct buffer list = {0};

    for (char *word; (word = take_word(&rest)); free(word))
        buffer_format(&list, "%s\n", word);
    return pattern_list_fits(buffer_text(&list), "\n", reading->typed);
}

/* Only ssh can tell a criterion that is not about the host, so such a block is left out. */
static bool match_applies(const struct reading *reading, const char *rest)
{
    for (;;) {
        AUTO_FREE char *word = take_word(&rest);

        if (!word)
            return true;

        bool negated = *word == '!', fits = true;
        const char *criterion = word + negated;
        bool is_original = strcasecmp(criterion, "originalhost") == 0;

        if (is_original || strcasecmp(criterion, "host") == 0) {
            AUTO_FREE char *list = take_word(&rest);
            const char *name =
                is_original || !reading->host_name ? reading->typed : reading->host_name;

            fits = list && pattern_list_fits(list, ",", name);
        } else if (strcasecmp(criterion, "all") != 0) {
            return false;
        }
        if (fits == negated)
            return false;
    }
}

static void take_line(struct reading *reading, const char *line, struct buffer *reply)
{
    line += strspn(line, BLANKS);

    AUTO_FREE char *key = must_copy_bytes(line, strcspn(line, BLANKS "="));
    const char *rest = line + strlen(key);

    rest += strspn(rest, BLANKS);
    rest += *rest == '=';
    for (char *at = key; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    if (text_equal(key, "host"))
        reading->applies = host_applies(reading, rest);
    else if (text_equal(key, "match"))
        reading->applies = match_applies(reading, rest);
    if (fnmatch(SSH_SETTINGS_KEYS, key, FNM_EXTMATCH) != 0)
        return;
    for (char *word; (word = take_word(&rest)); free(word)) {
        message_add_text(reply, key);
        message_add_text(reply, word);
        message_add_text(reply, reading->applies ? YES : NO);
        if (reading->applies && !reading->host_name && text_equal(key, "hostname"))
            reading->host_name = must_copy(word);
    }
}

void config_list(const char *text, const char *typed, const char *host_name, struct buffer *reply)
{
    AUTO_FREE char *copy = must_copy(text);
    struct reading reading = {typed, *host_name ? must_copy(host_name) : NULL, true};

    for (char *rest = copy; rest;)
        take_line(&reading, strsep(&rest, "\n"), reply);
    message_add_text(reply, "");
    free(reading.host_name);
}
