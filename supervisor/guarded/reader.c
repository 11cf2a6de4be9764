/* The supervisor's side of the reader. */
#include "supervisor/guarded/reader.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/mutex.h"
#include "base/text.h"
#include "helpers/process.h"
#include "supervisor/path/place.h"
#include "supervisor/tracee/identity.h"

enum {
    PATIENCE_SECONDS = 20
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct helper reader = {.socket = -1};

static int start(void)
{
    const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    int result = helper_start(&reader, READER_NAME, SOCK_STREAM, -1);

    if (result == 0) {
        setsockopt(reader.socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
        setsockopt(reader.socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    }
    return result;
}

static int open_object_file(int objects, const char *name)
{
    AUTO_CLOSE int pin = objects < 0 ? -ENOENT
                                     : open_resolving(objects, name, O_PATH, 0,
                                                      RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS);
    struct stat status;

    if (pin < 0 || fstat(pin, &status) < 0 || !S_ISREG(status.st_mode))
        return -ENOENT;
    return reopen(pin, O_RDONLY | O_NONBLOCK, 0);
}

static int converse(const struct buffer *job, int objects, struct buffer *reply)
{
    int64_t deadline = clock_milliseconds() + PATIENCE_SECONDS * 1000;
    AUTO_BUFFER struct buffer heard = MESSAGE_EMPTY;
    int result = message_send(reader.socket, job, -1);

    while (result == 0 && (result = message_receive(reader.socket, &heard, NULL)) == 0) {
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

        AUTO_CLOSE int fd = open_object_file(objects, name.data);
        result = message_send(reader.socket, &(struct buffer){0}, fd);
    }
    return result == -EAGAIN ? -ETIMEDOUT : result;
}

int reader_ask(const struct buffer *job, int objects, struct buffer *reply)
{
    AS_SUPERVISOR;
    HOLD(&lock);
    int result = reader.pid ? 0 : start();

    buffer_truncate(reply, 0);
    if (result == 0)
        result = converse(job, objects, reply);
    if (result < 0)
        helper_stop(&reader);
    return result;
}

int reader_list_settings(const char *format, const struct buffer *text, struct buffer *reply)
{
    AUTO_BUFFER struct buffer job = MESSAGE_EMPTY;

    message_add_text(&job, JOB_SETTINGS);
    message_add_text(&job, format);
    message_add(&job, buffer_text(text), text->length);
    return reader_ask(&job, -1, reply);
}

bool reader_next_setting(const struct buffer *reply, size_t *at, struct file_setting *out)
{
    struct field role, key, value;

    if (!message_next(reply, at, &role) || !message_next(reply, at, &key) ||
        !message_next(reply, at, &value))
        return false;
    *out = (struct file_setting){(enum setting_role)role.data[0], key.data, value.data};
    return true;
}

void reader_stop(void)
{
    HOLD(&lock);

    helper_stop(&reader);
}
