/* Parts of the kernel's interface that older headers lack. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdint.h>
#include <sys/prctl.h>

/* From 424 on, every architecture numbers its system calls alike. */
enum {
    NR_FIRST_COMMON = 424,
    NR_fchmodat2 = 452,
    NR_lsm_set_self_attr = 460,
    NR_setxattrat = 463,
    NR_getxattrat = 464,
    NR_listxattrat = 465,
    NR_removexattrat = 466,
    NR_open_tree_attr = 467,
    NR_file_getattr = 468,
    NR_file_setattr = 469,
    NR_LAST_KNOWN = 469,
};

/* Results that the kernel turns into a restart on the way back to the program. */
enum {
    ERESTARTSYS = 512,    /* unless a handler without SA_RESTART runs: then EINTR */
    ERESTARTNOINTR = 513, /* always */
};

#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5)
#endif
#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS SECCOMP_IOW(4, uint64_t)
#define SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP (1UL << 0)
#endif
#ifndef CLONE_NEWTIME
#define CLONE_NEWTIME 0x80
#endif
#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif
#ifndef OPENAT2_REGULAR
#define OPENAT2_REGULAR (INT64_C(1) << 32)
#endif
#ifndef EFTYPE
#define EFTYPE 134
#endif
#ifndef PIDFD_THREAD
#define PIDFD_THREAD O_EXCL
#endif
#ifndef PR_SCHED_CORE_SCOPE_PROCESS_GROUP
#define PR_SCHED_CORE 62
#define PR_SCHED_CORE_SCOPE_PROCESS_GROUP 2
#endif
#ifndef AT_EXECVE_CHECK
#define AT_EXECVE_CHECK 0x10000
#endif

/* The C library defines O_LARGEFILE as 0 on 64-bit systems; the kernel still knows the bit. */
#ifdef __aarch64__
#define KERNEL_O_LARGEFILE 0400000
#else
#define KERNEL_O_LARGEFILE 0100000
#endif
