/* Lines come back the same however they arrive, and an endless one takes bounded memory. */
#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>

#include "base/line_reader.h"

enum {
    LONGEST = 8
};

/* Each line between bars, with only the start of one that is too long; then what has no newline. */
static void expect_lines(const char *text, const char *wanted)
{
    for (size_t piece = 1, length = strlen(text); piece <= length; piece++) {
        CLEANUP(line_reader_free) struct line_reader reader = {0};
        AUTO_BUFFER struct buffer got = {0};
        int ends[2];

        cr_assert_eq(pipe2(ends, O_NONBLOCK), 0);
        for (size_t at = 0; at < length; at += piece) {
            long size = write(ends[1], text + at, MIN(piece, length - at));

            cr_assert_eq(line_reader_fill(&reader, ends[0], LONGEST), size);
            cr_assert_leq(reader.window.length, LONGEST + 1 + piece);
            for (struct span line; line_reader_next(&reader, &line);)
                buffer_format(&got, "%.*s%s|", (int)MIN(line.length, LONGEST), line.start,
                              line.length > LONGEST ? "..." : "");
        }
        cr_assert_eq(line_reader_fill(&reader, ends[0], LONGEST), -EAGAIN);
        close(ends[1]);
        cr_assert_eq(line_reader_fill(&reader, ends[0], LONGEST), 0);
        close(ends[0]);
        buffer_add(&got, line_reader_rest(&reader).start, line_reader_rest(&reader).length);
        cr_assert_str_eq(got.data, wanted, "in pieces of %zu: %s", piece, got.data);
    }
}

Test(base_line_reader, lines_are_whole_in_any_pieces)
{
    expect_lines("one\n\ntwo\r\nrest", "one||two\r|rest");
}

Test(base_line_reader, a_line_that_is_too_long_stays_so_and_spoils_no_other)
{
    expect_lines("12345678\n123456789\n123456789012345678901234567890\nnext\n",
                 "12345678|12345678...|12345678...|next|");
}
