/* Masks secret values and well-known tokens in a stream of bytes. */
#include "supervisor/limits/redact.h"

#include <errno.h>
#include <sys/param.h>

#include "base/token.h"
#include "helpers/message.h"
#include "helpers/tty/protocol.h"

/* The token finder's reply, once it has been checked. */
struct found_tokens {
    struct token_progress progress;
    struct field places; /* those not yet taken */
};

/* The first place from which all the bytes are a value's beginning, or else their end. */
static size_t unfinished_value(const struct secret_set *set, const struct buffer *held)
{
    size_t first = held->length;

    for (size_t i = 0; i < set->count; i++) {
        const char *value = set->values[i];

        for (size_t at = held->length - MIN(held->length, strlen(value) - 1); at < first; at++)
            if (held->data[at] == *value && memcmp(held->data + at, value, held->length - at) == 0)
                first = at;
    }
    return first;
}

/* The length of the longest value that the bytes start with, or 0. */
static size_t value_length(const struct secret_set *set, const char *bytes, size_t length)
{
    size_t longest = 0;

    if (!secret_may_start(set, bytes))
        return 0;
    for (size_t i = 0; i < set->count; i++) {
        size_t whole = strlen(set->values[i]);

        if (whole <= length && memcmp(bytes, set->values[i], whole) == 0)
            longest = MAX(longest, whole);
    }
    return longest;
}

/* Past the last, gives one that starts nowhere. */
static struct token_place take_place(struct field *places)
{
    struct token_place place = {UINT32_MAX, 0};

    if (places->length >= sizeof place) {
        memcpy(&place, places->data, sizeof place);
        *places = (struct field){places->data + sizeof place, places->length - sizeof place};
    }
    return place;
}

/* Every place must lie within the `length` bytes, and no more may be held back than a token has. */
static bool parse_tokens(const struct buffer *reply, const struct token_search *search,
                         size_t length, struct found_tokens *tokens)
{
    struct field head;
    size_t at = 0;

    if (!message_next(reply, &at, &head) || head.length != sizeof tokens->progress ||
        !message_next(reply, &at, &tokens->places))
        return false;
    memcpy(&tokens->progress, head.data, head.length);

    size_t reached = tokens->progress.reached, earliest = 0;
    if (reached > search->before ||
        (reached < search->before && (search->ended || length - reached >= TOKEN_LONGEST)))
        return false;
    for (struct field rest = tokens->places; rest.length;) {
        struct token_place place = take_place(&rest);

        if (place.start < earliest || place.start >= reached || place.length > length - place.start)
            return false;
        earliest = place.start + 1;
    }
    return true;
}

static int find_tokens(const struct redaction *redaction, const struct redactor *redactor,
                       bool ended, struct buffer *reply, struct found_tokens *tokens)
{
    const struct buffer *held = &redaction->held;
    size_t before = ended ? held->length : unfinished_value(redactor->values, held);
    const struct token_search search = {(uint32_t)before, redaction->context, ended};
    AUTO_BUFFER struct buffer job = MESSAGE_EMPTY;

    *tokens = (struct found_tokens){.progress.context = redaction->context};
    if (before == 0)
        return 0;
    message_add(&job, &search, sizeof search);
    message_add(&job, held->data, held->length);
    /* Room for a token at every byte, and for the head. */
    reply->limit = job.length * sizeof(struct token_place);

    int result = redactor->ask(&job, reply);
    if (result == 0 && !parse_tokens(reply, &search, held->length, tokens))
        return -EBADMSG;
    return result;
}

static void show_up_to(struct redaction *redaction, size_t end, struct buffer *out)
{
    if (end <= redaction->done)
        return;
    buffer_add(out, redaction->held.data + redaction->done, end - redaction->done);
    redaction->done = end;
    redaction->hiding = false;
}

/* Secrets that overlap become one mask, so that no part of either is left. */
static void hide(struct redaction *redaction, size_t start, size_t end, struct buffer *out)
{
    show_up_to(redaction, start, out);
    if (end <= redaction->done)
        return;
    if (!redaction->hiding || start == redaction->done)
        buffer_add_text(out, MASK_TEXT);
    redaction->done = end;
    redaction->hiding = true;
}

static int scan(struct redaction *redaction, const struct redactor *redactor, bool ended,
                struct buffer *out)
{
    struct buffer *held = &redaction->held;
    AUTO_BUFFER struct buffer reply = {0};
    struct found_tokens tokens;
    int result = find_tokens(redaction, redactor, ended, &reply, &tokens);

    if (result < 0) {
        buffer_free(held);
        *redaction = (struct redaction){0};
        return result;
    }

    size_t reached = tokens.progress.reached;
    struct token_place token = take_place(&tokens.places);
    for (size_t at = 0; at < reached; at++) {
        size_t length = value_length(redactor->values, held->data + at, held->length - at);

        if (at == token.start) {
            length = MAX(length, token.length);
            token = take_place(&tokens.places);
        }
        if (length)
            hide(redaction, at, at + length, out);
    }
    show_up_to(redaction, reached, out);
    buffer_drop_front(held, reached);
    redaction->done -= reached;
    redaction->context = tokens.progress.context;
    return 0;
}

int redact_pass(struct redaction *redaction, const struct redactor *redactor, const char *bytes,
                size_t length, struct buffer *out)
{
    buffer_add(&redaction->held, bytes, length);
    return scan(redaction, redactor, false, out);
}

/* The bytes stay held, so that the rest of a secret is masked if it does follow. */
void redact_pause(struct redaction *redaction, struct buffer *out)
{
    if (redaction->held.length <= REDACT_PATIENCE)
        show_up_to(redaction, redaction->held.length, out);
}

int redact_end(struct redaction *redaction, const struct redactor *redactor, struct buffer *out)
{
    int result = scan(redaction, redactor, true, out);

    buffer_free(&redaction->held);
    return result;
}
