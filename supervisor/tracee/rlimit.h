/* Reads the rlimits of a thread, whichever user it runs as. */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

/* The soft limit. `out` is untouched on failure. */
int rlimit_read(pid_t tid, __rlimit_resource_t resource, rlim_t *out);
/* The supervisor's own limit on open files, divided by `shares`. */
size_t rlimit_share_of_descriptors(size_t shares);
