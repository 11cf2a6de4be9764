/* Masks secret values and well-known tokens in a stream of bytes. */
#include "supervisor/limits/redact.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/token.h"

/* A token starts no later than its word does, but "\n" and a colour's code end in letters too. */
enum context {
    BETWEEN_WORDS,
    IN_WORD,
    AFTER_ESCAPE,
    IN_SEQUENCE,
};

static enum context context_after(enum context context, unsigned char byte)
{
    if (byte == '\\' || byte == '\033')
        return AFTER_ESCAPE;
    if (context == AFTER_ESCAPE)
        return byte == '[' || byte == '(' ? IN_SEQUENCE : BETWEEN_WORDS;
    if (context == IN_SEQUENCE)
        return byte >= '0' && byte <= '?' ? IN_SEQUENCE : BETWEEN_WORDS;
    return isalnum(byte) ? IN_WORD : BETWEEN_WORDS;
}

struct secret_span {
    size_t length; /* of the longest secret that the bytes start with */
    bool open;     /* bytes that are still to come could make a longer one */
};

static struct secret_span find(const struct secret_set *set, enum context context,
                               const char *bytes, size_t length)
{
    struct secret_span finding = {0};

    if (context != IN_WORD && isalpha((unsigned char)*bytes))
        finding =
            (struct secret_span){token_length(bytes, length), token_may_continue(bytes, length)};
    if (length > 1 && !secret_may_start(set, bytes))
        return finding;
    for (size_t i = 0; i < set->count; i++) {
        size_t whole = strlen(set->values[i]);

        if (memcmp(bytes, set->values[i], MIN(whole, length)) != 0)
            continue;
        if (whole > length)
            finding.open = true;
        else
            finding.length = MAX(finding.length, whole);
    }
    return finding;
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

static void scan(struct redaction *redaction, const struct mask *mask, bool ended,
                 struct buffer *out)
{
    struct buffer *held = &redaction->held;
    size_t at = 0;

    for (; at < held->length; at++) {
        struct secret_span finding =
            find(&mask->plain, redaction->context, held->data + at, held->length - at);

        if (finding.open && !ended)
            break;
        if (finding.length)
            hide(redaction, at, at + finding.length, out);
        redaction->context = context_after(redaction->context, (unsigned char)held->data[at]);
    }
    if (at == 0)
        return;
    show_up_to(redaction, at, out);
    memmove(held->data, held->data + at, held->length - at);
    buffer_truncate(held, held->length - at);
    redaction->done -= at;
}

void redact_pass(struct redaction *redaction, const struct mask *mask, const char *bytes,
                 size_t length, struct buffer *out)
{
    buffer_add(&redaction->held, bytes, length);
    scan(redaction, mask, false, out);
}

/* The bytes stay held, so that the rest of a secret is masked if it does follow. */
void redact_pause(struct redaction *redaction, struct buffer *out)
{
    if (redaction->held.length <= REDACT_PATIENCE)
        show_up_to(redaction, redaction->held.length, out);
}

void redact_end(struct redaction *redaction, const struct mask *mask, struct buffer *out)
{
    scan(redaction, mask, true, out);
    buffer_free(&redaction->held);
}
