/* Puts the guard's jobs to the reader. */
#include "supervisor/guarded/reader.h"

#include <fcntl.h>
#include <linux/openat2.h>

#include "base/error.h"
#include "supervisor/resolve/resolved_path.h"
#include "supervisor/tracee/identity.h"

static int open_object_file(const char *name, void *context)
{
    int objects = *(const int *)context;
    AUTO_CLOSE int pin = objects < 0 ? -ENOENT
                                     : open_resolving(objects, name, O_PATH, 0,
                                                      RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS);
    struct stat status;

    if (pin < 0 || fstat(pin, &status) < 0 || !S_ISREG(status.st_mode))
        return -ENOENT;
    return reopen(pin, O_RDONLY | O_NONBLOCK, 0);
}

int reader_ask(const struct buffer *job, int objects, struct buffer *reply)
{
    AS_SUPERVISOR;

    return reader_request(job, open_object_file, &objects, reply);
}

int reader_list_settings(const char *format, const struct buffer *text, struct buffer *reply)
{
    AUTO_BUFFER struct buffer job = MESSAGE_EMPTY;

    message_add_text(&job, JOB_SETTINGS);
    message_add_text(&job, format);
    message_add(&job, buffer_text(text), text->length);
    return reader_ask(&job, -1, reply);
}
