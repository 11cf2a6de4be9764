/* Reads a log line by line, in memory that follows its longest line. */
#pragma once

#include "audit/scan.h"
#include "base/error.h"
#include "base/line_reader.h"

struct reader {
    int fd;
    struct gzFile_s *gzip; /* if the file is compressed */
    struct line_reader lines;
    uint64_t line_number; /* of the line last returned, from 1 */
};

enum {
    MOST_PADDING = 256 << 10 /* of NULs, that a look for the last line goes back over */
};

/* What follows the last whole line. */
enum tail {
    TAIL_NONE,    /* nothing, or the NULs that a crash can leave */
    TAIL_TORN,    /* the start of a record */
    TAIL_FOREIGN, /* something that the writer cannot have left */
};

#define AUTO_READER CLEANUP(reader_close)
#define READER_CLOSED \
    {                 \
        .fd = -1      \
    }

/* Takes a regular file, which may be gzipped, or a pipe. */
int reader_open(struct reader *reader, const char *path, struct error *error);
void reader_close(struct reader *reader);

/*
 * Returns 1 and a line without its newline, valid until the next call; or 0 at the end of the
 * file, after which it may be called again for what has been added; or a negative errno. A line
 * longer than any record comes back shortened and spoiled, so that it cannot parse.
 */
int reader_next(struct reader *reader, struct span *line);
/* Once reader_next() has returned 0. */
enum tail reader_tail(const struct reader *reader);
/* Moves to about the last `length` bytes written, so the next line may be only the end of one. */
int reader_seek_last(struct reader *reader, off_t length);
/* Whether a run is still writing the log. */
bool reader_is_live(const struct reader *reader);
