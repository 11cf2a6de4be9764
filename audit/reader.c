/* Reads a log line by line. */
#include "audit/reader.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

#include "audit/record.h"
#include "base/array.h"
#include "base/text.h"

static int open_compressed(struct reader *reader, const char *path, struct error *error)
{
    static const struct {
        const char *magic, *tool;
    } others[] = {{"\xfd"
                   "7zXZ",
                   "xzcat"},
                  {"\x28\xb5\x2f\xfd", "zstdcat"},
                  {"BZh", "bzcat"},
                  {"\x04\x22\x4d\x18", "lz4cat"},
                  {"PK\x03\x04", "funzip"}};
    char start[8] = "";

    if (pread(reader->fd, start, sizeof start - 1, 0) < 0)
        return 0;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (text_after(start, others[i].magic))
            return error_set(error, EINVAL, "%s is compressed; give it as <(%s FILE)", path,
                             others[i].tool);
    if (!text_after(start, "\x1f\x8b"))
        return 0;

    AUTO_CLOSE int copy = or_errno(fcntl(reader->fd, F_DUPFD_CLOEXEC, 0));
    if (copy < 0 || !(reader->gzip = gzdopen(copy, "r")))
        return error_system(error, copy < 0 ? copy : -ENOMEM, "cannot read %s", path);
    take_descriptor(&copy);
    return 0;
}

static long get_inflated(void *gzip, void *room, size_t size)
{
    int length = gzread(gzip, room, (unsigned)size);

    return length < 0 ? -EBADMSG : length;
}

int reader_open(struct reader *reader, const char *path, struct error *error)
{
    AUTO_CLOSE int fd = or_errno(open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY));
    struct stat status;

    if (fd < 0 || fstat(fd, &status) < 0)
        return error_system(error, negative_errno(), "cannot read %s", path);
    if (!S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode))
        return error_set(error, EINVAL, "%s is not a sysgate log: it is not a file", path);
    *reader = (struct reader){.fd = take_descriptor(&fd)};

    int result = open_compressed(reader, path, error);
    if (result < 0)
        reader_close(reader);
    return result;
}

void reader_close(struct reader *reader)
{
    if (reader->gzip)
        gzclose(take_pointer(&reader->gzip));
    close_descriptor(&reader->fd);
    line_reader_free(&reader->lines);
}

/* One NUL spoils a line as well as many do, so one stands for a run of them at its end. */
static void squeeze_nuls(struct line_reader *lines)
{
    struct span rest = line_reader_rest(lines);
    size_t length = rest.length;

    while (length >= 2 && !rest.start[length - 1] && !rest.start[length - 2])
        length--;
    line_reader_unread(lines, rest.length - length);
}

static long read_written(struct reader *reader)
{
    squeeze_nuls(&reader->lines);
    if (reader->gzip)
        return line_reader_fill_from(&reader->lines, get_inflated, reader->gzip, AUDIT_LINE_LIMIT);
    return line_reader_fill(&reader->lines, reader->fd, AUDIT_LINE_LIMIT);
}

int reader_next(struct reader *reader, struct span *line)
{
    while (!line_reader_next(&reader->lines, line)) {
        long result = read_written(reader);

        if (result <= 0)
            return (int)result;
    }
    if (line->length >= AUDIT_LINE_LIMIT)
        *line = (struct span){"!\n", 1};
    reader->line_number++;
    return 1;
}
