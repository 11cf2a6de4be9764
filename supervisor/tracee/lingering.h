/*
 * The supervisor's copies of descriptors that their callers have been woken with. Without killable
 * waits there is such a moment, in which a file that the run has closed still seems to be open.
 */
#pragma once

void lingering_begin(void);
void lingering_end(void);
/* Returns once there are none, or after a fifth of a second. */
void lingering_await(void);
