/* What the preload library and the supervisor agree on. The supervisor trusts none of it. */
#pragma once

/* No such file exists: the supervisor answers an open of this path with its built-in copy. */
#define PRELOAD_PATH "/dev/sysgate/preload.so"

/* A symlink in the mirror to this and its own path is a loan: it stands for the real entry. */
#define LOAN_PREFIX "/."

/* The library holds this table, blank but for its mark. The supervisor fills it in for each run. */
#define CACHE_TABLE_MARK "sysgate's caches"

enum {
    CACHE_TABLE_ROWS = 256,
    CACHE_TABLE_TEXT = 24 << 10,
};

enum cache_row_type {
    CACHE_ROW_LAYERED,
    CACHE_ROW_LED,    /* a variable leads its tool to the mirror */
    CACHE_ROW_FRESH,  /* nothing is lent */
    CACHE_ROW_SHARED, /* a part of a cache that is left as it is */
};

/* Each path is an index into `text`, and has the length beside it. */
struct cache_table {
    char mark[sizeof CACHE_TABLE_MARK];
    unsigned short mirror, removed; /* what goes before a path to find it in those trees */
    unsigned short count;
    unsigned short may_ask_cwd; /* no rule denies getcwd */
    struct cache_row {
        unsigned short spelled, length;
        unsigned short real;
        unsigned char type;
        unsigned char open_ended; /* the last name is only the start of one */
    } rows[CACHE_TABLE_ROWS];
    char text[CACHE_TABLE_TEXT];
};

/* The library holds this text too. With 1 in place of its NUL, it sends SYSGATE_EXITING. */
#define EXITS_MARK "sysgate's exits"

/* prctl(SYSGATE_PRCTL, QUESTION) is answered by the supervisor; outside a run it gives EINVAL. */
#define SYSGATE_PRCTL 0x53594700

enum sysgate_question {
    SYSGATE_PRESENT, /* 1 */
    /* 1 if a signal ended this thread's last trapped call while it was truly waiting, as for a
     * FIFO or a connection; 0 if the signal came before the supervisor had taken it up. */
    SYSGATE_WAS_WAITING,
    SYSGATE_FORKED,  /* 0; the next argument is the pid of a new child */
    SYSGATE_EXITING, /* 0; the next argument is the status */
};
