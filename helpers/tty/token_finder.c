/* The token finder's job: where in a piece of output do well-known tokens lie? */
#include <ctype.h>

#include "base/token.h"
#include "helpers/message.h"
#include "helpers/tty/protocol.h"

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

static struct token_progress find(const struct token_search *search, struct field bytes,
                                  struct buffer *places)
{
    enum context context = (enum context)search->context;
    uint32_t at = 0;

    for (; at < search->before && at < bytes.length; at++) {
        const char *rest = bytes.data + at;

        if (context != IN_WORD && isalpha((unsigned char)*rest)) {
            if (!search->ended && token_may_continue(rest, bytes.length - at))
                break;

            struct token_place place = {at, (uint32_t)token_length(rest, bytes.length - at)};
            if (place.length)
                buffer_add(places, &place, sizeof place);
        }
        context = context_after(context, (unsigned char)*rest);
    }
    return (struct token_progress){at, context};
}

void token_finder_work(const struct buffer *job, struct buffer *reply)
{
    AUTO_BUFFER struct buffer places = MESSAGE_EMPTY;
    struct token_search search;
    struct field head, bytes;
    size_t at = 0;

    if (!message_next(job, &at, &head) || head.length != sizeof search ||
        !message_next(job, &at, &bytes))
        return;
    memcpy(&search, head.data, sizeof search);

    struct token_progress progress = find(&search, bytes, &places);
    message_add(reply, &progress, sizeof progress);
    message_add(reply, buffer_text(&places), places.length);
}
