/* The follower's jobs. */
#include "base/text.h"
#include "helpers/message.h"
#include "helpers/tty/display.h"
#include "helpers/tty/input.h"
#include "helpers/tty/protocol.h"

static struct display display;
static struct input input;

static void describe_display(struct buffer *reply)
{
    const char *parameters = text_after(display.region, "\033[") ?: "";
    uint8_t flags = (uint8_t)((display.alternate ? DISPLAY_ALTERNATE : 0) |
                              (display.recoloured ? DISPLAY_RECOLOURED : 0) |
                              (display.coded_keys ? DISPLAY_CODED_KEYS : 0));

    message_add(reply, &flags, sizeof flags);
    message_add(reply, parameters, strcspn(parameters, "r"));
    message_add(reply, display.unfinished, display.unfinished_length);
}

/* Returns whether the last byte is a key. */
static bool follow_input(struct field bytes, int64_t now)
{
    bool is_key = false;

    for (size_t i = 0; i < bytes.length; i++)
        is_key = input_follow(&input, (unsigned char)bytes.data[i], now);
    return is_key;
}

void follower_work(const struct buffer *job, struct buffer *reply)
{
    struct field event, time, bytes;
    int64_t now;

    for (size_t at = 0; message_next(job, &at, &event) && message_next(job, &at, &time) &&
                        message_next(job, &at, &bytes) && time.length == sizeof now;) {
        memcpy(&now, time.data, sizeof now);
        if (text_equal(event.data, EVENT_OUTPUT))
            display_follow(&display, bytes.data, bytes.length);
        else if (text_equal(event.data, EVENT_INPUT))
            follow_input(bytes, now);
        else if (text_equal(event.data, EVENT_KEY))
            message_add_text(reply, follow_input(bytes, now) ? REPLY_KEY : REPLY_NO_KEY);
        else
            describe_display(reply);
    }
}
