/* In the unwinder: the address space of the process being traced, fetched as it is needed. */
#pragma once

#include "helpers/unwind/image.h"
#include "helpers/unwind/protocol.h"

enum {
    MOST_SEGMENTS = 32
};

/* One mapping of code, and the object that it is part of. */
struct region {
    struct code code;
    const struct image *image; /* NULL if the file is gone, or the run may not read it */
    uint64_t bias;             /* added to a link-time address, gives the address in the process */
    Elf64_Phdr segments[MOST_SEGMENTS];
    size_t segment_count;

    /* A sorted table of struct description, and the address that its members count from. */
    uint64_t table, table_length, table_origin;
};

/* Forgets the last process. */
void space_begin(void);
/* NULL if there is no code at the address. */
const struct region *space_region(uint64_t address);
/* Fails too once a trace has read its fill, which ends any loop that a hostile table describes. */
bool space_read(uint64_t address, void *out, size_t length);
