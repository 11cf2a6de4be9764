/* Asks the reader what an index stages. */
#include "undo/store/git_index.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/reach.h"
#include "base/text.h"
#include "helpers/reader/client.h"

char *git_index_digest(int fd)
{
    AUTO_BUFFER struct buffer index = MESSAGE_EMPTY;
    AUTO_BUFFER struct buffer job = MESSAGE_EMPTY;
    AUTO_BUFFER struct buffer reply = {.limit = 256};
    struct field digest;

    if (fd < 0 || file_read_all(fd, &index) < 0)
        return NULL;
    message_add_text(&job, JOB_INDEX);
    message_add(&job, buffer_text(&index), index.length);
    return reader_request(&job, NULL, NULL, &reply) == 0 &&
                   message_next(&reply, &(size_t){0}, &digest)
               ? must_copy(digest.data)
               : NULL;
}

char *git_index_digest_at(int folder, const char *name)
{
    struct stat status;

    if (!text_equal(name, "index") || fstatat(folder, "HEAD", &status, AT_SYMLINK_NOFOLLOW) < 0 ||
        fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(status.st_mode))
        return NULL;

    AUTO_CLOSE int fd = reach_open(folder, name, O_RDONLY);
    return git_index_digest(fd);
}
