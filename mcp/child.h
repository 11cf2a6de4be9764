/* This same program as a child of the server, with pipes of its own in place of the server's. */
#pragma once

#include <sys/types.h>

#include "audit/scan.h"
#include "mcp/capture.h"
#include "mcp/watch.h"
#include "mcp/words.h"

enum {
    CHILD_PARENT_SOCKET = 3, /* the descriptor that it has its socket to the server on */
    CHILD_INPUT_LIMIT = 1 << 20,
};

struct child {
    pid_t pid;  /* 0 once it has ended and its output is all here */
    int status; /* as a shell gives it */
    int input;
    struct buffer unwritten;
    bool input_ends; /* after what is unwritten */
    struct capture out, err;
};

#define CHILD_NONE ((struct child){.input = -1, .out.fd = -1, .err.fd = -1})

/* `words` follow the program's name. Without a `socket` (-1), it is killed if the server is. */
int child_start(struct child *child, const struct words *words, int socket, size_t output_limit);
/* -EPIPE if its input is closed, and -ENOBUFS if it has too much to read already. */
int child_feed(struct child *child, struct span bytes, bool last);
void child_signal(const struct child *child, int signal_number);

void child_watch(const struct child *child, struct watch *watch);
void child_tend(struct child *child);
void child_free(struct child *child);
