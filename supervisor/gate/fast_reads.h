/* Under --fast: the reads that the program reports of itself, from shared memory to the log. */
#pragma once

#include "supervisor/gate/gate.h"

int fast_reads_open(void);
/* A descriptor of the ring for the program; -ENOENT if there is none. */
int fast_reads_share(void);
/* Collects from now on, on a thread of its own. */
int fast_reads_start(struct gate *gate);
/* Records what has been reported so far, so that it comes before the next record. */
void fast_reads_collect(struct gate *gate);
