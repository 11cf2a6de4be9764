/*
 * The answers that last for a session. Each is its scope, "+" or "-", its key and a NUL, in one
 * write. What a full disk has cut short has no NUL, and so is never taken for a shorter path.
 */
#include "supervisor/gate/answer_file.h"

#include <fcntl.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"

enum {
    CHUNK = 64 << 10,
    MOST_BYTES = 16 << 20, /* past that, each run asks again */
};

struct answer_file {
    int fd;
    char *scope;
    off_t offset;
    struct buffer unfinished;
};

struct answer_file *answer_file_open(const char *path, const char *project, uid_t user)
{
    int fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);

    if (fd < 0)
        return NULL;

    struct answer_file *file = must_allocate(1, sizeof *file);
    file->fd = fd;
    file->scope = must_format("%u %zu %s", user, strlen(project), project);
    return file;
}

void answer_file_add(const struct answer_file *file, const char *key, bool allowed)
{
    AUTO_FREE char *entry = must_format("%s%c%s", file->scope, allowed ? '+' : '-', key);

    if (lseek(file->fd, 0, SEEK_END) < MOST_BYTES)
        (void)!write(file->fd, entry, strlen(entry) + 1);
}

void answer_file_read(struct answer_file *file,
                      void (*visit)(const char *key, bool allowed, void *context), void *context)
{
    struct buffer *text = &file->unfinished;
    ssize_t length;
    size_t used = 0;

    for (char *room; (room = buffer_reserve(text, CHUNK)) &&
                     (length = pread(file->fd, room, CHUNK, file->offset)) > 0;) {
        buffer_advance(text, (size_t)length);
        file->offset += length;
    }
    for (const char *end;
         used < text->length && (end = memchr(text->data + used, '\0', text->length - used));
         used = (size_t)(end + 1 - text->data)) {
        const char *rest = text_after(text->data + used, file->scope);

        if (rest && *rest)
            visit(rest + 1, *rest == '+', context);
    }
    if (used)
        buffer_drop_front(text, used);
}
