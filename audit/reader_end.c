/* The end of a log: where it is, what lies there, and whether more may come. */
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "audit/reader.h"
#include "audit/record.h"

enum {
    BLOCK = 4 << 10
};

enum tail reader_tail(const struct reader *reader)
{
    static const char opening[] = "{\"seq\":";
    struct span rest = line_reader_rest(&reader->lines);
    const char *tail = rest.start;
    size_t length = rest.length;

    while (length && !tail[length - 1])
        length--;
    if (length == 0)
        return TAIL_NONE;
    if (length >= AUDIT_LINE_LIMIT)
        return TAIL_FOREIGN;

    /* A line that a crash has torn can have gaps anywhere after its first byte. */
    size_t known = strnlen(tail, MIN(length, sizeof opening - 1));
    return known && memcmp(tail, opening, known) == 0 ? TAIL_TORN : TAIL_FOREIGN;
}

/* Where the NULs at the end of a crashed log begin, to within a block. */
static off_t end_of_lines(int fd, off_t size)
{
    off_t end = size;

    for (char byte; end > 0 && size - end <= MOST_PADDING; end = MAX(end - BLOCK, 0))
        if (pread(fd, &byte, 1, end - 1) == 1 && byte)
            break;
    return end;
}

int reader_seek_last(struct reader *reader, off_t length)
{
    struct stat status;

    if (reader->gzip)
        return -ESPIPE;
    if (fstat(reader->fd, &status) < 0 ||
        lseek(reader->fd, MAX(end_of_lines(reader->fd, status.st_size) - length, 0), SEEK_SET) < 0)
        return negative_errno();
    line_reader_free(&reader->lines);
    return 0;
}

bool reader_is_live(const struct reader *reader)
{
    /* Asking takes no lock, so a reader never gets in a writer's way. */
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};

    return fcntl(reader->fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}
