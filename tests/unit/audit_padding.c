/* A log that grows, or ends in NULs as a crash can leave it, as its readers see it. */
#include <criterion/criterion.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/memory.h"
#include "tests/unit/audit_fixture.h"

enum {
    RECORDS = 5000
};

TestSuite(audit_padding, .init = enter_scratch, .fini = leave_scratch);

static struct reader reader_of(const char *path)
{
    struct reader reader;
    struct error error;

    cr_assert_eq(reader_open(&reader, path, &error), 0);
    return reader;
}

static uint64_t size_of(const char *path)
{
    struct stat status;

    cr_assert_eq(stat(path, &status), 0);
    return (uint64_t)status.st_size;
}

Test(audit_padding, a_reader_gets_each_line_once_as_it_is_added)
{
    struct audit_writer *writer = begin_log(NULL);
    AUTO_FREE char *path = must_copy(audit_path(writer));
    AUTO_READER struct reader reader = reader_of(path);
    struct span line;

    cr_assert_eq(reader_next(&reader, &line), 1);
    for (int i = 1; i <= RECORDS; i++) {
        AUTO_FREE char *name = must_format("/%0*d", i % 997 ? i % 300 : AUDIT_TEXT_LIMIT - 1, i);

        APPEND(writer, .op = "rename", .path = name, .to = name);
        cr_assert_eq(size_of(path), audit_size(writer));
        cr_assert_eq(reader_next(&reader, &line), 1);
        cr_assert(memmem(line.start, line.length, name, strlen(name)), "record %d", i);
        cr_assert_eq(reader_next(&reader, &line), 0);
    }
    end_log(writer);
    cr_assert_eq(verified(path).integrity, LOG_INTACT);
}

Test(audit_padding, the_last_line_is_found_behind_the_nuls)
{
    struct audit_writer *writer = begin_log("made");
    struct span line;

    APPEND(writer, .op = "open", .path = "/last");
    cr_assert_eq(truncate("made", (off_t)audit_size(writer) + MOST_PADDING), 0);
    audit_close(writer);

    AUTO_READER struct reader reader = reader_of("made");
    bool found = false;
    cr_assert_eq(reader_seek_last(&reader, 4096), 0);
    while (reader_next(&reader, &line) > 0)
        found = memmem(line.start, line.length, "/last", 5);
    cr_assert(found);
}

Test(audit_padding, a_line_with_gaps_is_torn_and_not_foreign)
{
    static const char partial[] = "{\0\0\0\0\0\0\0\"op\":\"open\"\0\0";

    audit_close(begin_log("made"));
    AUTO_CLOSE int fd = open("made", O_WRONLY | O_APPEND | O_CLOEXEC);
    cr_assert_eq(file_write_all(fd, partial, sizeof partial), 0);

    cr_assert_eq(verified("made").integrity, LOG_UNFINISHED);
    cr_assert(verified("made").torn);
}
