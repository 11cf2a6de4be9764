/* The asking side of the reader. */
#include "helpers/reader/client.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/mutex.h"
#include "base/text.h"
#include "helpers/exchange.h"

enum {
    PATIENCE_SECONDS = 20
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct helper reader = {.socket = -1};

static int converse(const struct buffer *job, object_opener *open_object, void *context,
                    struct buffer *reply)
{
    int64_t deadline = clock_milliseconds() + PATIENCE_SECONDS * INT64_C(1000);
    AUTO_BUFFER struct buffer heard = MESSAGE_EMPTY;
    int result = message_send(reader.socket, job, -1);

    while (result == 0 && (result = message_receive_by(reader.socket, &heard, deadline)) == 0) {
        struct field kind, name;
        size_t at = 0;

        if (message_next(&heard, &at, &kind) && text_equal(kind.data, READER_DONE)) {
            buffer_add(reply, heard.data + at, heard.length - at);
            return reply->overflowed ? -EMSGSIZE : 0;
        }
        if (!message_next(&heard, &at, &name))
            return -EBADMSG;
        if (clock_milliseconds() > deadline)
            return -ETIMEDOUT;

        AUTO_CLOSE int fd = open_object ? open_object(name.data, context) : -ENOENT;
        result = message_send(reader.socket, &(struct buffer){0}, fd);
    }
    if (result == -ECONNRESET)
        return -EPIPE;
    return result == -EAGAIN ? -ETIMEDOUT : result;
}

int reader_request(const struct buffer *job, object_opener *open_object, void *context,
                   struct buffer *reply)
{
    HOLD(&lock);
    int result = helper_summon(&reader, READER_NAME, PATIENCE_SECONDS);

    buffer_truncate(reply, 0);
    if (result == 0)
        result = converse(job, open_object, context, reply);
    if (result < 0)
        helper_stop(&reader);
    return result;
}

void reader_dismiss(void)
{
    HOLD(&lock);

    helper_stop(&reader);
}
