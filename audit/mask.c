/* Keeps secret values out of what is recorded and shown. */
#include "audit/mask.h"

#include <sys/param.h>

#include "audit/credential/seen.h"
#include "base/array.h"
#include "base/json.h"
#include "base/string_list.h"
#include "base/text.h"

static void add_secret(struct secret_set *set, const char *value, size_t length)
{
    unsigned opening = secret_opening(value);

    set->values = array_grow(set->values, set->count, sizeof *set->values);
    set->values[set->count++] = must_copy_bytes(value, length);
    set->openings[opening / 8] |= (uint8_t)(1U << opening % 8);
}

static void add_spellings(struct mask *mask, const char *value)
{
    AUTO_BUFFER struct buffer quoted = {0};

    if (strlen(value) < MASK_SHORTEST)
        return;
    add_secret(&mask->plain, value, strlen(value));
    json_add_text(&quoted, NULL, value);
    add_secret(&mask->escaped, quoted.data + 1, quoted.length - 2);
}

void mask_add(struct mask *mask, const char *value)
{
    size_t length = strlen(value);

    /* A shell's "$(...)" drops the line breaks at the end. */
    if (length && value[length - 1] == '\n') {
        while (length && strchr("\r\n", value[length - 1]))
            length--;

        AUTO_FREE char *trimmed = must_copy_bytes(value, length);
        add_spellings(mask, trimmed);
    }
    add_spellings(mask, value);
}

static void add_url_passwords(struct mask *mask, const char *value)
{
    while ((value = strstr(value, "://"))) {
        value += strlen("://");

        struct span found = credential_in_url(value);
        if (found.length) {
            AUTO_FREE char *password = must_copy_bytes(found.start, found.length);
            mask_add(mask, password);
        }
    }
}

void mask_add_credentials(struct mask *mask, char *const *environment)
{
    for (; *environment; environment++) {
        const char *equals = strchr(*environment, '=');

        if (!equals)
            continue;
        if (credential_is_variable((struct span){*environment, (size_t)(equals - *environment)}))
            mask_add(mask, equals + 1);
        add_url_passwords(mask, equals + 1);
    }
}

static void free_secrets(struct secret_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        free(set->values[i]);
    free(set->values);
}

void mask_free(struct mask *mask)
{
    free_secrets(&mask->plain);
    free_secrets(&mask->escaped);
    seen_free(mask->seen);
}

/* The end of the longest secret that starts at `at`, or NULL. */
static inline const char *secret_end(const struct secret_set *set, const char *at)
{
    const char *longest = NULL;

    if (!secret_may_start(set, at))
        return NULL;
    for (size_t i = 0; i < set->count; i++) {
        const char *end = text_after(at, set->values[i]);

        if (end && (!longest || end > longest))
            longest = end;
    }
    return longest;
}

/* A copy of a text with its secrets replaced, which is only begun once one is found. */
struct masking {
    const char *text;
    const char *done; /* everything before this is copied or hidden */
    struct buffer *copy;
};

/* Secrets that overlap become one mask, so that no part of either is left. */
static void hide(struct masking *masking, const char *start, const char *end)
{
    if (masking->done == masking->text)
        buffer_truncate(masking->copy, 0);
    if (start >= masking->done) {
        buffer_add(masking->copy, masking->done, (size_t)(start - masking->done));
        buffer_add_text(masking->copy, MASK_TEXT);
    }
    masking->done = MAX(masking->done, end);
}

static const char *finish(const struct masking *masking)
{
    if (masking->done == masking->text)
        return masking->text;
    buffer_add_text(masking->copy, masking->done);
    return buffer_text(masking->copy);
}

const char *mask_text(const struct mask *mask, const char *text, struct buffer *scratch)
{
    struct masking masking = {text, text, scratch};

    for (const char *at = text; mask->plain.count && *at; at++) {
        const char *end = secret_end(&mask->plain, at);

        if (end)
            hide(&masking, at, end);
    }
    return finish(&masking);
}

static void find_values(const struct secret_set *set, struct span list, bool *hidden)
{
    for (size_t i = 0, done = 0; set->count && i < list.length; i++) {
        const char *end = list.start[i] ? secret_end(set, list.start + i) : NULL;

        for (done = MAX(done, i); end && list.start + done < end; done++)
            hidden[done] = true;
    }
}

static void replace_hidden(struct buffer *text, const bool *hidden)
{
    struct buffer masked = {0};

    if (!memchr(hidden, true, text->length))
        return;
    for (size_t start = 0, end = 0; start < text->length; start = end) {
        while (end < text->length && hidden[end] == hidden[start])
            end++;
        if (hidden[start])
            buffer_add_text(&masked, MASK_TEXT);
        else
            buffer_add(&masked, text->data + start, end - start);
    }
    explicit_bzero(text->data, text->length);
    buffer_free(text);
    *text = masked;
}

/* Both kinds are sought in the original, where masking one cannot have disguised the other. */
void mask_arguments(const struct mask *mask, struct buffer *arguments, const char *folder)
{
    struct span list = {buffer_text(arguments), arguments->length};
    AUTO_FREE bool *hidden = must_allocate(list.length + 1, sizeof *hidden);

    credential_find(list, folder, mask->seen, hidden);
    find_values(&mask->plain, list, hidden);
    replace_hidden(arguments, hidden);
}

/* The host is searched with it, since on some the path itself is the credential. */
char *mask_url(const struct mask *mask, const char *host, const char *url)
{
    AUTO_FREE char *whole = must_format("https://%s%s", host, url);
    struct span list = {whole, strlen(whole) + 1};
    AUTO_FREE bool *hidden = must_allocate(list.length + 1, sizeof *hidden);
    struct buffer masked = {0};

    credential_find(list, NULL, NULL, hidden);
    find_values(&mask->plain, list, hidden);
    buffer_add_text(&masked, url);
    replace_hidden(&masked, hidden + strlen(whole) - strlen(url));
    return buffer_take(&masked);
}

/* A rule escapes the spaces within a word, which would disguise a header. */
void mask_rule(struct buffer *text)
{
    AUTO_FREE char *plain = must_copy(buffer_text(text));
    AUTO_FREE bool *hidden = must_allocate(text->length + 1, sizeof *hidden);

    for (char *at = plain; (at = strstr(at, "\\ "));)
        *at = ' ';
    credential_find((struct span){plain, strlen(plain) + 1}, NULL, NULL, hidden);
    replace_hidden(text, hidden);
}

void mask_note_variables(const struct mask *mask, struct span variables)
{
    FOR_EACH_STRING_IN(variable, variables.start, variables.length)
        credential_note_variable(mask->seen, variable);
}

/* Steps over a whole escape, as a mask that began inside one would break it. */
static const char *next_in_string(const char *at)
{
    return at + (*at == '\\' ? strnlen(at, at[1] == 'u' ? 6 : 2) : 1);
}

/* A start record is long and seldom has one, and this is far quicker than going string by string.
 */
static bool holds_any(const struct secret_set *set, const char *text)
{
    for (size_t i = 0; i < set->count; i++)
        if (strstr(text, set->values[i]))
            return true;
    return false;
}

const char *mask_json(const struct mask *mask, const char *json, struct buffer *scratch)
{
    struct masking masking = {json, json, scratch};

    if (!holds_any(&mask->escaped, json))
        return json;
    for (const char *at = json; (at = strchr(at, '"'));) {
        const char *close = ++at;

        while (*close && *close != '"')
            close = next_in_string(close);
        if (!*close)
            break;
        for (; close[1] != ':' && at < close; at = next_in_string(at)) {
            const char *end = secret_end(&mask->escaped, at);

            if (end)
                hide(&masking, at, end);
        }
        at = close + 1;
    }
    return finish(&masking);
}
