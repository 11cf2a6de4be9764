/* What this kernel, and any sandbox around sysgate, lets the supervisor do. Found by trying. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct features {
    int landlock;      /* the ABI version, or 0 */
    bool signal_scope; /* Landlock keeps signals inside the run */
    bool killable;     /* a call that has been received is no longer interrupted by signals */
    bool ptrace;
    bool getfd;        /* pidfd_getfd */
    bool thread_pidfd; /* not only a process can have a pidfd, as of Linux 6.9 */
    bool vm_access;    /* process_vm_readv and process_vm_writev */
    bool open_regular; /* openat2 can be told to open nothing but a regular file */
    bool privileged;   /* the command could change its user, groups or capabilities */
    bool root;         /* sysgate was started as root, with capabilities or without */
};

/* Written once, before any thread starts. */
extern struct features features;

/* Fails if something that sysgate cannot do without is missing. */
int features_probe(struct error *error);
