/* A version as a file in memory, which a program can be given. `flags` are those of its open. */
#pragma once

#include "supervisor/guarded/version.h"

/* Returns the program's descriptor. `own` gets one for reading, which counts as no writer. */
int memory_file_make(const struct version *start, int flags, int *own);
int memory_file_reopen(int file, int flags);
