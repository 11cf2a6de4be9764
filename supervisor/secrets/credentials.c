/* Asks the reader for a file's credentials, checks its reply, and decodes them. */
#include "supervisor/secrets/credentials.h"

#include <sodium.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/hex.h"

static char *read_percents(const char *written)
{
    AUTO_BUFFER struct buffer value = {0};

    for (const char *at = written; *at; at++) {
        int escaped = hex_percent_escape(at);

        buffer_add_byte(&value, (char)(escaped < 0 ? *at : escaped));
        at += escaped < 0 ? 0 : 2;
    }
    return strlen(buffer_text(&value)) == value.length ? buffer_take(&value) : NULL;
}

/* A placeholder has fewer bytes that need an escape, so its last ones get the escapes left over. */
static char *write_percents(const char *value, size_t wanted)
{
    size_t length = strlen(value), spare = (wanted - length) / 2;
    AUTO_FREE bool *escaped = must_allocate(length + 1, sizeof *escaped);
    struct buffer out = {0};

    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = length; spare && i-- > 0;) {
            if (escaped[i] || (pass == 0 && !strchr(":=", value[i])))
                continue;
            escaped[i] = true;
            spare--;
        }
    }
    for (size_t i = 0; i < length; i++)
        buffer_format(&out, escaped[i] ? "%%%02X" : "%c", (unsigned char)value[i]);
    return buffer_take(&out);
}

static int variant_of(const char *written)
{
    return strlen(written) % 4 ? sodium_base64_VARIANT_ORIGINAL_NO_PADDING
                               : sodium_base64_VARIANT_ORIGINAL;
}

static char *read_base64(const char *written)
{
    size_t room = strlen(written), length;
    AUTO_FREE char *text = must_allocate(room + 1, 1);

    return sodium_base642bin((unsigned char *)text, room, written, room, NULL, &length, NULL,
                             variant_of(written)) == 0 &&
                   strlen(text) == length
               ? take_pointer(&text)
               : NULL;
}

/* The password of USER:PASSWORD; or the user, where that is a token. */
static size_t find_secret_part(const char *pair, size_t *length)
{
    const char *colon = strchrnul(pair, ':');
    bool is_user = !*colon || !colon[1] || strcmp(colon, ":x-oauth-basic") == 0;

    *length = is_user ? (size_t)(colon - pair) : strlen(colon + 1);
    return is_user ? 0 : (size_t)(colon + 1 - pair);
}

char *spelling_read(enum secret_spelling spelling, const char *written)
{
    if (spelling == SPELLED_PLAINLY)
        return must_copy(written);
    if (spelling == SPELLED_IN_URL)
        return read_percents(written);

    AUTO_FREE char *text = read_base64(written);
    if (!text || spelling == SPELLED_IN_BASE64)
        return take_pointer(&text);

    size_t length, start = find_secret_part(text, &length);
    return must_copy_bytes(text + start, length);
}

char *spelling_write(enum secret_spelling spelling, const char *written, const char *value)
{
    size_t room = strlen(written) + 1, start = 0, length = strlen(value);

    if (spelling == SPELLED_IN_URL)
        return write_percents(value, room - 1);

    AUTO_FREE char *text = spelling == SPELLED_PLAINLY ? NULL : read_base64(written);
    if (!text)
        return must_copy(value);
    if (spelling == SPELLED_AS_BASIC)
        start = find_secret_part(text, &length);
    memcpy(text + start, value, length); /* NOLINT(bugprone-not-null-terminated-result): in place */
    return sodium_bin2base64(must_allocate(room, 1), room, (unsigned char *)text, strlen(text),
                             variant_of(written));
}

static bool is_sound(const struct credential_place *place, const struct buffer *text)
{
    return place->use < USE_COUNT && place->spelling < SPELLING_COUNT &&
           place->start < place->end && place->end <= text->length &&
           place->value_start <= place->value_end && place->value_end <= text->length &&
           !memchr(text->data + place->start, '\0', place->end - place->start);
}

static bool take_one(struct credentials *list, size_t *at, const struct buffer *text)
{
    struct field place, setting, hosts;

    if (!message_next(&list->reply, at, &place) ||
        place.length != sizeof(struct credential_place) ||
        !message_next(&list->reply, at, &setting) || !message_next(&list->reply, at, &hosts))
        return false;

    struct credential one = {.setting = setting.data, .hosts = hosts.data};
    memcpy(&one.place, place.data, place.length);
    if (!is_sound(&one.place, text) || list->count == MOST_CREDENTIALS)
        return false;
    one.written = must_copy_bytes(text->data + one.place.start, one.place.end - one.place.start);
    if (one.place.use <= USE_BY_NAME && !one.place.in_variable)
        one.value = spelling_read(one.place.spelling, one.written);
    list->items = array_grow(list->items, list->count, sizeof *list->items);
    list->items[list->count++] = one;
    return true;
}

static int compare_starts(const void *a, const void *b)
{
    return (int)((const struct credential *)a)->place.start -
           (int)((const struct credential *)b)->place.start;
}

bool credentials_take(struct credentials *credentials, size_t at, const struct buffer *text)
{
    while (at < credentials->reply.length)
        if (!take_one(credentials, &at, text))
            return false;
    if (credentials->count)
        qsort(credentials->items, credentials->count, sizeof *credentials->items, compare_starts);
    for (size_t i = 1; i < credentials->count; i++)
        if (credentials->items[i].place.start < credentials->items[i - 1].place.end)
            return false;
    return true;
}

struct credentials credentials_find(const char *format, const struct buffer *text,
                                    const struct buffer *settings)
{
    AUTO_BUFFER struct buffer job = MESSAGE_EMPTY;
    struct credentials found = {0};
    size_t at = 0;

    if (text->length > LARGEST_MASKED)
        return (struct credentials){.problem = must_copy("it is larger than 1 MiB")};
    message_add_text(&job, JOB_CREDENTIALS);
    message_add_text(&job, format);
    message_add(&job, buffer_text(text), text->length);
    message_add_text(&job, settings ? buffer_text(settings) : "");
    found.problem = secrets_put_job(&job, &found.reply, &at);
    if (found.problem || credentials_take(&found, at, text))
        return found;
    credentials_free(&found);
    return (struct credentials){
        .problem = must_format("it has over %d credentials, or the reader's reply makes no sense",
                               MOST_CREDENTIALS)};
}

void credentials_free(struct credentials *credentials)
{
    for (size_t i = 0; i < credentials->count; i++) {
        free(credentials->items[i].written);
        free(credentials->items[i].value);
    }
    free(credentials->items);
    free(credentials->problem);
    buffer_free(&credentials->reply);
}

void credentials_replace(const struct credentials *credentials, const struct buffer *text,
                         char *const *others, struct buffer *out)
{
    size_t done = 0;

    for (size_t i = 0; i < credentials->count; i++) {
        if (!others[i])
            continue;
        buffer_add(out, text->data + done, credentials->items[i].place.start - done);
        buffer_add_text(out, others[i]);
        done = credentials->items[i].place.end;
    }
    buffer_add(out, buffer_text(text) + done, text->length - done);
}
