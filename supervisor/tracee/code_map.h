/* Finds the code at an address of a process, for the length of one trace. */
#pragma once

#include "helpers/unwind/protocol.h"
#include "supervisor/tracee/maps.h"

struct code_map {
    int proc;
    int queries; /* its maps file, while the kernel answers for one address at a time; else -1 */
    struct mapping answers[MOST_FRAMES];
    size_t answer_count;
    struct maps all; /* read only if need be, since that can take longer than the trace */
    bool all_read;
};

#define AUTO_CODE_MAP CLEANUP(code_map_close)

/* `proc` is a descriptor of the process's folder in /proc. */
struct code_map code_map_open(int proc);
/* NULL if there is no code there. */
const struct mapping *code_map_find(struct code_map *atlas, uint64_t address);
/* Where the start of that mapping's file is mapped, or 0. */
uint64_t code_map_base(struct code_map *atlas, const struct mapping *mapping);
void code_map_close(struct code_map *atlas);
