/* --fast: which trees the program may read with only Landlock to judge it. */
#pragma once

#include "supervisor/gate/gate.h"

/* Zeroed, there are none. */
struct fast_trees {
    struct fast_tree {
        char *path;
        enum kind kind;
    } * items;
    size_t count;
};

/*
 * Call once the guard is complete. Sets `gate->fast` if the rules permit it; otherwise says what is
 * in the way, and the run goes on as without the option.
 */
void fast_prepare(struct gate *gate, struct self_protection *guard, struct fast_trees *trees,
                  bool quiet);
/* The trees for KIND_EXEC, or those that may only be read. */
void fast_each_tree(const struct fast_trees *trees, enum kind kind,
                    void (*visit)(const char *path, void *context), void *context);
