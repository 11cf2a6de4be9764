/* What a process has mapped. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"

struct mapping {
    uint64_t start, end, offset;
    bool executable;
    dev_t device;
    ino_t inode;      /* 0 for what is not a file */
    const char *path; /* as the kernel prints it; "" for plain memory */
};

/* Zeroed, it is ready; `text.limit` caps it. */
struct maps {
    struct buffer text;
    struct mapping *items; /* by address */
    size_t count;
};

#define AUTO_MAPS CLEANUP(maps_free)

/* `proc` is a descriptor of the process's folder in /proc. */
int maps_read(int proc, struct maps *maps);
/* One line of that file, without its newline. The path stays in it. */
bool maps_parse_line(char *line, struct mapping *mapping);
void maps_free(struct maps *maps);
