/* The supervisor's side of the helper that follows escape sequences. */
#include "supervisor/prompt/terminal_follower.h"

#include <errno.h>

#include "base/clock.h"
#include "base/text.h"
#include "helpers/exchange.h"
#include "supervisor/prompt/terminal_outer.h"

enum {
    /* Less than the socket holds, so the relay goes on while the helper reads. */
    BATCH = 64 << 10,
    LONGEST_REPLY = 4 * LONGEST_SEQUENCE,
};

static struct {
    bool following;
    int failure;
    struct helper helper;
    struct buffer events; /* not yet sent */
} follower = {.helper.socket = -1};

void follower_begin(void)
{
    follower.following = true;
}

void follower_end(void)
{
    follower.following = false;
    helper_stop(&follower.helper);
    buffer_free(&follower.events);
}

int follower_failure(void)
{
    return follower.failure;
}

/* A new helper would not know what sequence is under way, so there is no second try. */
static bool fail(int result)
{
    follower.failure = result;
    follower_end();
    return false;
}

/* With `reply`, waits for that. */
static bool add_event(const char *event, const char *bytes, size_t length, struct buffer *reply)
{
    if (!follower.following)
        return false;
    message_add_text(&follower.events, event);
    message_add(&follower.events, &(int64_t){clock_milliseconds()}, sizeof(int64_t));
    message_add(&follower.events, bytes, length);
    if (!reply && follower.events.length < BATCH)
        return true;

    int result = helper_summon(&follower.helper, FOLLOWER_NAME, TTY_PATIENCE_SECONDS);
    if (result == 0)
        result = helper_exchange(&follower.helper, &follower.events, reply);
    buffer_truncate(&follower.events, 0);
    return result == 0 || fail(result);
}

void follower_note_output(const char *bytes, size_t length)
{
    add_event(EVENT_OUTPUT, bytes, length, NULL);
}

void follower_note_input(const char *bytes, size_t length)
{
    add_event(EVENT_INPUT, bytes, length, NULL);
}

bool follower_is_key(char byte)
{
    AUTO_BUFFER struct buffer reply = {.limit = LONGEST_REPLY};
    struct field answer;

    if (!add_event(EVENT_KEY, &byte, 1, &reply))
        return false;
    if (!message_next(&reply, &(size_t){0}, &answer))
        return fail(-EBADMSG);
    return text_equal(answer.data, REPLY_KEY);
}

bool follower_parse_state(const struct buffer *reply, struct display_state *state)
{
    struct field flags, region, unfinished;
    size_t at = 0;

    if (!message_next(reply, &at, &flags) || flags.length != 1 ||
        !message_next(reply, &at, &region) || region.length >= sizeof state->region ||
        strspn(region.data, "0123456789;") != region.length ||
        !message_next(reply, &at, &unfinished) || unfinished.length > sizeof state->unfinished ||
        memchr(unfinished.data, ENQUIRY, unfinished.length))
        return false;
    *state = (struct display_state){
        .alternate = *flags.data & DISPLAY_ALTERNATE,
        .recoloured = *flags.data & DISPLAY_RECOLOURED,
        .coded_keys = *flags.data & DISPLAY_CODED_KEYS,
        .unfinished_length = unfinished.length,
    };
    memcpy(state->region, region.data, region.length);
    memcpy(state->unfinished, unfinished.data, unfinished.length);
    return true;
}

bool follower_state(struct display_state *state)
{
    AUTO_BUFFER struct buffer reply = {.limit = LONGEST_REPLY};

    return add_event(EVENT_DISPLAY, "", 0, &reply) &&
           (follower_parse_state(&reply, state) || fail(-EBADMSG));
}
