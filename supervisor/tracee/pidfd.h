/* What can be learnt of a process that is not the supervisor's child, given its pidfd. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/*
 * For a process whose pidfd has become readable: gives its status, as from wait(). False if its
 * parent has reaped it already and the kernel is older than 6.15, which keeps the status.
 */
bool pidfd_read_ending(pid_t pid, int pidfd, int *status);
/* Whether this kernel keeps it. */
bool pidfd_keeps_endings(void);
/* Its parent as of now, or a negative errno. */
pid_t pidfd_read_parent(pid_t pid, int pidfd);
