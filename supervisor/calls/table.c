/* The system call table. A call with no row goes straight to the kernel. */
#include "supervisor/calls/table.h"

#include <errno.h>
#include <linux/fs.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>

#include "base/array.h"
#include "base/kernel.h"
#include "preload/protocol.h"
#include "supervisor/calls/guarded/drafts.h"
#include "supervisor/calls/handlers.h"
#include "supervisor/gate/grants.h"

/* clang-format off */
#define CALL(call) .name = #call, .number = SCMP_SYS(call)
#define NEW(call) .name = #call, .number = NR_##call
#define DOES(what, ...) .handle = handle_##what, .roles = {__VA_ARGS__}
#define LOGS(what, op_name, ...) DOES(what, __VA_ARGS__), .op = (op_name)
#define VIEWS(...) LOGS(__VA_ARGS__), .need = NEED_VIEWS
#define LABELS(...) DOES(__VA_ARGS__), .need = NEED_LABELS
#define REFUSED(code, why) .handle = handle_refused, .op = "syscall", .error = (code), .reason = (why)

/* An int argument is the low half of its register, and the kernel ignores the rest. */
#define IS(argument, value) {TEST_MASKED, argument, UINT32_MAX, (uint32_t)(value)}
#define IS_NOT(argument, value) {TEST_NOT, argument, 0, value}
#define HAS(argument, bits) {TEST_ANY_BIT, argument, bits, 0}
#define LACKS(argument, bits) {TEST_MASKED, argument, bits, 0}
#define OPTION(level, option) CALL(setsockopt), .when = {IS(1, level), IS(2, option)}
#define JOINS LOGS(membership, "listen", FD, VALUE, NAME, DATA, SIZE)
#define FILTERS DOES(packet_filter, FD, VALUE, NAME, DATA, SIZE)
#define CHANNEL(argument) .when = {{TEST_CHANNEL, argument, 0, 0}}, .need = NEED_CHANNEL

enum {
    ANY = ROLE_NONE, FD = ROLE_FD, AT = ROLE_DIR, PATH = ROLE_PATH, AT2 = ROLE_DIR2,
    PATH2 = ROLE_PATH2, FLAGS = ROLE_FLAGS, MODE = ROLE_MODE, NAME = ROLE_NAME, DATA = ROLE_DATA,
    SIZE = ROLE_SIZE, ARGS = ROLE_ARGS, ARGS_SIZE = ROLE_ARGS_SIZE, VALUE = ROLE_VALUE,
    VALUE2 = ROLE_VALUE2, PID = ROLE_PID, PID2 = ROLE_PID2,

    NOFOLLOW = AT_SYMLINK_NOFOLLOW,
    NAMESPACES = CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER |
                 CLONE_NEWPID | CLONE_NEWNET,
    FLOW_LABELS = 32, /* IPV6_FLOWLABEL_MGR */
};

static const char unseen[] = "it would reach files and sockets with no call that sysgate can see";
static const char remaps[] = "it would change what paths and addresses mean";
static const char system_wide[] = "it acts on the whole machine";
static const char escapes[] = "it would reach outside the run";
static const char voided[] = "sysgate performs calls for the program, so this wall would not hold";
static const char unjudged[] = "it changes files in a way that sysgate cannot judge";

const struct row syscall_table[] = {
    /* An O_PATH descriptor cannot be handed over, and gives no access: each use of it is judged. */
    {CALL(openat),        LOGS(open, "open", AT, PATH, FLAGS, MODE), .when = {LACKS(2, O_PATH)}},
    {CALL(open),          LOGS(open, "open", PATH, FLAGS, MODE), .when = {LACKS(1, O_PATH)}},
    {CALL(creat),         LOGS(open, "open", PATH, MODE), .implied = O_CREAT | O_WRONLY | O_TRUNC},
    {CALL(openat2),       LOGS(openat2, "open", AT, PATH, ARGS, ARGS_SIZE)},

    /* Whether a file exists is metadata, like stat. */
    {CALL(access),        LOGS(access, "access", PATH, MODE), .when = {IS_NOT(1, 0)}},
    {CALL(faccessat),     LOGS(access, "access", AT, PATH, MODE), .when = {IS_NOT(2, 0)}},
    {CALL(faccessat2),    LOGS(access, "access", AT, PATH, MODE, FLAGS), .when = {IS_NOT(2, 0)}},
    {CALL(inotify_add_watch), LOGS(watch, "watch", VALUE, PATH, MODE)},

    /* Only a new guarded file is given this descriptor. */
    {CALL(fstat),         DOES(draft_stat, AT, DATA), .when = {IS(0, DRAFT_DESCRIPTOR)}},
    {CALL(newfstatat),    DOES(draft_stat, AT, PATH, DATA, FLAGS), .when = {IS(0, DRAFT_DESCRIPTOR)}},

    {CALL(stat),          VIEWS(stat, "stat", PATH, DATA)},
    {CALL(lstat),         VIEWS(stat, "stat", PATH, DATA), .implied = NOFOLLOW},
    {CALL(newfstatat),    VIEWS(stat, "stat", AT, PATH, DATA, FLAGS), .when = {IS_NOT(1, 0)}},
    {CALL(statx),         VIEWS(statx, "stat", AT, PATH, FLAGS, MODE, DATA), .when = {IS_NOT(1, 0)}},
    {CALL(statfs),        VIEWS(statfs, "stat", PATH, DATA)},
    {CALL(access),        VIEWS(exists, "access", PATH), .when = {LACKS(1, UINT64_MAX)}},
    {CALL(faccessat),     VIEWS(exists, "access", AT, PATH), .when = {LACKS(2, UINT64_MAX)}},
    {CALL(faccessat2),    VIEWS(exists, "access", AT, PATH, ANY, FLAGS), .when = {LACKS(2, UINT64_MAX)}},
    {CALL(readlink),      VIEWS(readlink, "readlink", PATH, DATA, SIZE)},
    {CALL(readlinkat),    VIEWS(readlink, "readlink", AT, PATH, DATA, SIZE)},
    {CALL(getcwd),        VIEWS(getcwd, NULL, DATA, SIZE)},
    {CALL(chdir),         VIEWS(enter, "chdir", PATH)},
    {CALL(open),          VIEWS(enter, "open", PATH, VALUE), .when = {HAS(1, O_PATH)}},
    {CALL(openat),        VIEWS(enter, "open", AT, PATH, VALUE), .when = {HAS(2, O_PATH)}},

    {CALL(mkdir),         LOGS(mkdir, "mkdir", PATH, MODE)},
    {CALL(mkdirat),       LOGS(mkdir, "mkdir", AT, PATH, MODE)},
    {CALL(mknod),         LOGS(mknod, "mknod", PATH, MODE, VALUE)},
    {CALL(mknodat),       LOGS(mknod, "mknod", AT, PATH, MODE, VALUE)},
    {CALL(symlink),       LOGS(symlink, "symlink", PATH2, PATH)},
    {CALL(symlinkat),     LOGS(symlink, "symlink", PATH2, AT, PATH)},
    {CALL(unlink),        LOGS(unlink, "unlink", PATH)},
    {CALL(rmdir),         LOGS(unlink, "unlink", PATH), .implied = AT_REMOVEDIR},
    {CALL(unlinkat),      LOGS(unlink, "unlink", AT, PATH, FLAGS)},
    {CALL(rename),        LOGS(rename, "rename", PATH, PATH2)},
    {CALL(renameat),      LOGS(rename, "rename", AT, PATH, AT2, PATH2)},
    {CALL(renameat2),     LOGS(rename, "rename", AT, PATH, AT2, PATH2, FLAGS)},
    {CALL(link),          LOGS(link, "link", PATH, PATH2)},
    {CALL(linkat),        LOGS(link, "link", AT, PATH, AT2, PATH2, FLAGS)},

    {CALL(truncate),      LOGS(truncate, "truncate", PATH, SIZE)},
    {CALL(fallocate),     DOES(fallocate, FD, MODE, ANY, SIZE), .need = NEED_DISK_LIMIT},
    {CALL(chmod),         LOGS(chmod, "chmod", PATH, MODE)},
    {CALL(fchmod),        LOGS(chmod, "chmod", FD, MODE)},
    {CALL(fchmodat),      LOGS(chmod, "chmod", AT, PATH, MODE)},
    {NEW(fchmodat2),      LOGS(chmod, "chmod", AT, PATH, MODE, FLAGS)},
    {CALL(chown),         LOGS(chown, "chown", PATH, VALUE, VALUE2)},
    {CALL(lchown),        LOGS(chown, "chown", PATH, VALUE, VALUE2), .implied = NOFOLLOW},
    {CALL(fchown),        LOGS(chown, "chown", FD, VALUE, VALUE2)},
    {CALL(fchownat),      LOGS(chown, "chown", AT, PATH, VALUE, VALUE2, FLAGS)},
    {CALL(utime),         LOGS(utime, "utimes", PATH, DATA)},
    {CALL(utimes),        LOGS(utimes, "utimes", PATH, DATA)},
    {CALL(futimesat),     LOGS(utimes, "utimes", AT, PATH, DATA)},
    {CALL(utimensat),     LOGS(utimensat, "utimes", AT, PATH, DATA, FLAGS)},

    {CALL(getxattr),      LOGS(getxattr, "getxattr", PATH, NAME, DATA, SIZE)},
    {CALL(lgetxattr),     LOGS(getxattr, "getxattr", PATH, NAME, DATA, SIZE), .implied = NOFOLLOW},
    {CALL(fgetxattr),     LOGS(getxattr, "getxattr", FD, NAME, DATA, SIZE)},
    {NEW(getxattrat),     LOGS(getxattr, "getxattr", AT, PATH, FLAGS, NAME, ARGS, ARGS_SIZE)},
    {CALL(listxattr),     LOGS(listxattr, "listxattr", PATH, DATA, SIZE)},
    {CALL(llistxattr),    LOGS(listxattr, "listxattr", PATH, DATA, SIZE), .implied = NOFOLLOW},
    {CALL(flistxattr),    LOGS(listxattr, "listxattr", FD, DATA, SIZE)},
    {NEW(listxattrat),    LOGS(listxattr, "listxattr", AT, PATH, FLAGS, DATA, SIZE)},
    {CALL(setxattr),      LOGS(setxattr, "setxattr", PATH, NAME, DATA, SIZE, MODE)},
    {CALL(lsetxattr),     LOGS(setxattr, "setxattr", PATH, NAME, DATA, SIZE, MODE), .implied = NOFOLLOW},
    {CALL(fsetxattr),     LOGS(setxattr, "setxattr", FD, NAME, DATA, SIZE, MODE)},
    {NEW(setxattrat),     LOGS(setxattr, "setxattr", AT, PATH, FLAGS, NAME, ARGS, ARGS_SIZE)},
    {CALL(removexattr),   LOGS(removexattr, "removexattr", PATH, NAME)},
    {CALL(lremovexattr),  LOGS(removexattr, "removexattr", PATH, NAME), .implied = NOFOLLOW},
    {CALL(fremovexattr),  LOGS(removexattr, "removexattr", FD, NAME)},
    {NEW(removexattrat),  LOGS(removexattr, "removexattr", AT, PATH, FLAGS, NAME)},
    {NEW(file_getattr),   REFUSED(ENOSYS, unjudged)},
    {NEW(file_setattr),   REFUSED(ENOSYS, unjudged)},

    /* These change a file through a descriptor that need not be open for writing. */
    {CALL(ioctl), .when = {IS(1, FS_IOC_SETFLAGS)},     LOGS(chattr, "chattr", FD, VALUE, DATA)},
    {CALL(ioctl), .when = {IS(1, FS_IOC_FSSETXATTR)},   LOGS(chattr, "chattr", FD, VALUE, DATA)},
    {CALL(ioctl), .when = {IS(1, FS_IOC_SETVERSION)},   LOGS(chattr, "chattr", FD, VALUE, DATA)},
    {CALL(ioctl), .when = {IS(1, _IOW('f', 4, long))},  LOGS(chattr, "chattr", FD, VALUE, DATA)}, /* ext4's */
    {CALL(ioctl), .when = {IS(1, _IOW('r', 0x11, int))}, LOGS(chattr, "chattr", FD, VALUE, DATA)}, /* FAT's */
    {CALL(ioctl), .when = {{TEST_UNLISTED_IOCTL, 1, 0, 0}}, DOES(unlisted_ioctl, FD, VALUE)},

    {CALL(execve),        LOGS(exec, "exec", PATH, ARGS, VALUE)},
    {CALL(execveat),      LOGS(exec, "exec", AT, PATH, ARGS, VALUE, FLAGS)},

    /* Every sendmsg is performed: its address is behind a pointer, and its socket can be swapped.
     * Making a plain TCP socket is not trapped: see notify/filter.c. */
    {CALL(socket),        DOES(socket, VALUE, MODE, VALUE2), .when = {IS_NOT(0, AF_UNIX)}},
    {CALL(socketpair),    DOES(socket, VALUE, MODE, VALUE2), .when = {IS_NOT(0, AF_UNIX)}},
    {CALL(connect),       LOGS(connect, "connect", FD, ARGS, ARGS_SIZE)},
    {CALL(bind),          LOGS(bind, "bind", FD, ARGS, ARGS_SIZE)},
    {CALL(listen),        LOGS(listen, "listen", FD, SIZE)},
    {CALL(sendto),        DOES(sendto, FD, DATA, SIZE, FLAGS, ARGS, ARGS_SIZE), .when = {IS_NOT(4, 0)}},
    {CALL(sendmsg),       DOES(sendmsg, FD, ARGS, FLAGS), .when = {{TEST_NOT_CHANNEL, 0, 0, 0}}},
    {CALL(sendmmsg),      DOES(sendmmsg, FD, ARGS, SIZE, FLAGS)},
    /* These decide nothing. They keep a socket that was diverted looking as if it had not been. */
    {CALL(getpeername),   DOES(peer_name, FD, ARGS, ARGS_SIZE)},
    {CALL(getsockname),   DOES(own_name, FD, ARGS, ARGS_SIZE)},
    {CALL(getsockopt),    DOES(socket_error, FD, ANY, ANY, DATA, SIZE), .when = {IS(1, SOL_SOCKET), IS(2, SO_ERROR)}},
    {CALL(recvfrom),      DOES(recvfrom, FD, DATA, SIZE, FLAGS, ARGS, ARGS_SIZE), .when = {IS_NOT(4, 0)}},
    {CALL(recvmsg),       DOES(recvmsg, FD, ARGS, FLAGS)},
    {CALL(recvmmsg),      DOES(recvmmsg, FD, ARGS, SIZE, FLAGS, DATA)},
    /* A source route sends a packet first to an address that nobody judged. */
    {OPTION(IPPROTO_IP, IP_OPTIONS),                 REFUSED(EPERM, remaps)},
    {OPTION(IPPROTO_IPV6, FLOW_LABELS),              REFUSED(EPERM, remaps)},
    {OPTION(IPPROTO_IPV6, IPV6_RTHDR),               REFUSED(EPERM, remaps)},
    {OPTION(IPPROTO_IPV6, IPV6_2292PKTOPTIONS),      REFUSED(EPERM, remaps)},
    /* The options that filter a group's sources work only once it has been joined. */
    {OPTION(IPPROTO_IP, IP_ADD_MEMBERSHIP),          JOINS},
    {OPTION(IPPROTO_IP, IP_ADD_SOURCE_MEMBERSHIP),   JOINS},
    {OPTION(IPPROTO_IP, MCAST_JOIN_GROUP),           JOINS},
    {OPTION(IPPROTO_IP, MCAST_JOIN_SOURCE_GROUP),    JOINS},
    {OPTION(IPPROTO_IPV6, IPV6_JOIN_GROUP),          JOINS},
    {OPTION(IPPROTO_IPV6, IPV6_JOIN_ANYCAST),        JOINS},
    {OPTION(IPPROTO_IPV6, MCAST_JOIN_GROUP),         JOINS},
    {OPTION(IPPROTO_IPV6, MCAST_JOIN_SOURCE_GROUP),  JOINS},
    {OPTION(SOL_SOCKET, SO_ATTACH_FILTER),           FILTERS},
    {OPTION(SOL_SOCKET, SO_DETACH_FILTER),           FILTERS},
    {OPTION(SOL_SOCKET, SO_LOCK_FILTER),             FILTERS},
    {OPTION(SOL_SOCKET, SO_ATTACH_BPF),              REFUSED(EPERM, "it could replace sysgate's own filter")},

    {CALL(close),         CHANNEL(0), .error = EBADF},
    {CALL(fcntl),         CHANNEL(0), .error = EBADF},
    {CALL(ioctl),         CHANNEL(0), .error = EBADF},
    {CALL(dup2),          CHANNEL(1), .error = EBADF},
    {CALL(dup3),          CHANNEL(1), .error = EBADF},
    {CALL(close_range),   DOES(close_range, VALUE, VALUE2, FLAGS), .need = NEED_CHANNEL,
                          .when = {{TEST_UP_TO_CHANNEL, 0, 0, 0}, {TEST_FROM_CHANNEL, 1, 0, 0}}},
    {CALL(close_range),   DOES(close_range, VALUE, VALUE2, FLAGS), .need = NEED_CHANNEL,
                          .when = {{TEST_ABOVE, 0, 0, UINT32_MAX}}},

    {CALL(umask),         DOES(umask, ANY)},
    {CALL(setuid),        DOES(identity, ANY), .need = NEED_PRIVILEGE},
    {CALL(setgid),        DOES(identity, ANY), .need = NEED_PRIVILEGE},
    {CALL(setreuid),      DOES(identity, ANY), .need = NEED_PRIVILEGE},
    {CALL(setregid),      DOES(identity, ANY), .need = NEED_PRIVILEGE},
    {CALL(setresuid),     DOES(identity, ANY), .need = NEED_PRIVILEGE},
    {CALL(setresgid),     DOES(identity, ANY), .need = NEED_PRIVILEGE},
    {CALL(setfsuid),      DOES(identity, ANY), .need = NEED_PRIVILEGE},
    {CALL(setfsgid),      DOES(identity, ANY), .need = NEED_PRIVILEGE},
    {CALL(setgroups),     DOES(identity, ANY), .need = NEED_PRIVILEGE},
    {CALL(capset),        DOES(identity, ANY), .need = NEED_PRIVILEGE},
    {CALL(prctl),         LOGS(dumpable, "syscall", ANY), .when = {IS(0, PR_SET_DUMPABLE), LACKS(1, UINT64_MAX)}},
    {CALL(prctl),         DOES(question, ANY, VALUE, PID), .when = {IS(0, SYSGATE_PRCTL)}},
    {CALL(prctl),         DOES(adopter, ANY), .when = {IS(0, PR_SET_CHILD_SUBREAPER), IS_NOT(1, 0)}},

    {CALL(setrlimit),          DOES(core_limit, ANY, DATA), .when = {IS(0, RLIMIT_CORE)}},
    {CALL(prlimit64),          DOES(core_limit, PID, ANY, DATA, ARGS), .when = {IS(1, RLIMIT_CORE), IS_NOT(2, 0)}},
    {CALL(setrlimit),          LABELS(label_limit, ANY, DATA), .when = {IS(0, RLIMIT_LOCKS)}},
    {CALL(prlimit64),          LABELS(label_limit, PID, ANY, DATA, ARGS), .when = {IS(1, RLIMIT_LOCKS), IS_NOT(2, 0)}},
    {CALL(prlimit64),          DOES(other_process, PID), .when = {IS_NOT(0, 0)}},
    {CALL(sched_setaffinity),  DOES(other_process, PID), .when = {IS_NOT(0, 0)}},
    {CALL(sched_setscheduler), DOES(other_process, PID), .when = {IS_NOT(0, 0)}},
    {CALL(sched_setparam),     DOES(other_process, PID), .when = {IS_NOT(0, 0)}},
    {CALL(sched_setattr),      DOES(other_process, PID), .when = {IS_NOT(0, 0)}},
    {CALL(setpgid),            DOES(join_group, ANY, PID), .when = {IS_NOT(1, 0)}},
    {CALL(setpriority),        DOES(priority, MODE, PID)},
    {CALL(ioprio_set),         DOES(priority, MODE, PID), .implied = 1}, /* it counts kinds from 1 */

    {CALL(ptrace),             LABELS(trace, VALUE, PID)},
    {CALL(process_vm_readv),   LABELS(memory, PID, DATA, SIZE, ARGS, ARGS_SIZE, MODE)},
    {CALL(process_vm_writev),  LABELS(memory, PID, DATA, SIZE, ARGS, ARGS_SIZE, MODE), .implied = true},
    {CALL(get_robust_list),    LABELS(other_process, PID)},
    {CALL(move_pages),         LABELS(other_process, PID)},
    {CALL(migrate_pages),      LABELS(other_process, PID)},
    {CALL(kcmp),               LABELS(other_process, PID, PID2)},
    {CALL(prctl),              LABELS(core_sharing, ANY, ANY, PID, MODE), .when = {IS(0, PR_SCHED_CORE)}},
    {CALL(fcntl),              LABELS(owner_signal, FD, VALUE, DATA), .when = {IS(1, F_SETSIG)}},

    /* Landlock would refuse these two as well, but with no word. */
    {CALL(ptrace),             DOES(other_process, ANY, PID), .when = {IS(0, PTRACE_ATTACH)}},
    {CALL(ptrace),             DOES(other_process, ANY, PID), .when = {IS(0, PTRACE_SEIZE)}},
    {CALL(process_vm_readv),   DOES(other_process, PID), .need = NEED_NO_LANDLOCK},
    {CALL(process_vm_writev),  DOES(other_process, PID), .need = NEED_NO_LANDLOCK},
    {CALL(get_robust_list),    DOES(other_process, PID), .need = NEED_NO_LANDLOCK},
    {CALL(move_pages),         DOES(other_process, PID), .need = NEED_NO_LANDLOCK},
    {CALL(migrate_pages),      DOES(other_process, PID), .need = NEED_NO_LANDLOCK},
    {CALL(kcmp),               DOES(other_process, PID, PID2), .need = NEED_NO_LANDLOCK},
    {CALL(prctl),              DOES(core_sharing, ANY, ANY, PID, MODE), .when = {IS(0, PR_SCHED_CORE)},
                               .need = NEED_NO_LANDLOCK},
    {CALL(pidfd_getfd),        REFUSED(EPERM, escapes), .need = NEED_NO_LANDLOCK},
    {CALL(pidfd_getfd),        LABELS(take_descriptor, FD, VALUE, FLAGS)},

    {CALL(kill),               DOES(kill, PID, VALUE), .need = NEED_NO_SIGNAL_SCOPE},
    /* So would its scope for signals, and this is the one that a person sends. */
    {CALL(kill),               DOES(kill, PID, VALUE), .when = {LACKS(0, 1U << 31)}},
    {CALL(tkill),              DOES(other_process, PID), .need = NEED_NO_SIGNAL_SCOPE},
    {CALL(tgkill),             DOES(other_process, PID), .need = NEED_NO_SIGNAL_SCOPE},
    {CALL(rt_sigqueueinfo),    DOES(other_process, PID), .need = NEED_NO_SIGNAL_SCOPE},
    {CALL(rt_tgsigqueueinfo),  DOES(other_process, PID), .need = NEED_NO_SIGNAL_SCOPE},
    {CALL(pidfd_send_signal),  DOES(pidfd_signal, FD, VALUE, DATA, FLAGS), .need = NEED_NO_SIGNAL_SCOPE},
    {CALL(fcntl), .when = {IS(1, F_SETOWN)},     DOES(set_owner, FD, VALUE, DATA), .need = NEED_NO_SIGNAL_SCOPE},
    {CALL(fcntl), .when = {IS(1, F_SETOWN_EX)},  DOES(set_owner, FD, VALUE, DATA), .need = NEED_NO_SIGNAL_SCOPE},
    {CALL(ioctl), .when = {IS(1, FIOSETOWN)},    DOES(set_owner, FD, VALUE, DATA), .need = NEED_NO_SIGNAL_SCOPE},
    {CALL(ioctl), .when = {IS(1, SIOCSPGRP)},    DOES(set_owner, FD, VALUE, DATA), .need = NEED_NO_SIGNAL_SCOPE},
    {CALL(fcntl), .when = {IS(1, F_SETFL), {TEST_MASKED, 2, O_ASYNC, O_ASYNC}},
                                                 DOES(async, FD, VALUE, DATA), .need = NEED_NO_SIGNAL_SCOPE},
    {CALL(ioctl), .when = {IS(1, FIOASYNC)},     DOES(async, FD, VALUE, DATA), .need = NEED_NO_SIGNAL_SCOPE},

    {CALL(shmget),        DOES(ipc_get, NAME, SIZE, MODE), .implied = CREATION_SHARED_MEMORY},
    {CALL(shmat),         DOES(ipc_use, NAME), .implied = CREATION_SHARED_MEMORY},
    {CALL(shmctl),        DOES(ipc_use, NAME), .implied = CREATION_SHARED_MEMORY},
    {CALL(semget),        DOES(ipc_get, NAME, SIZE, MODE), .implied = CREATION_SEMAPHORES},
    {CALL(semop),         DOES(ipc_use, NAME), .implied = CREATION_SEMAPHORES},
    {CALL(semtimedop),    DOES(ipc_use, NAME), .implied = CREATION_SEMAPHORES},
    {CALL(semctl),        DOES(ipc_use, NAME), .implied = CREATION_SEMAPHORES},
    {CALL(msgget),        DOES(ipc_get, NAME, MODE), .implied = CREATION_MESSAGES},
    {CALL(msgsnd),        DOES(ipc_use, NAME), .implied = CREATION_MESSAGES},
    {CALL(msgrcv),        DOES(ipc_use, NAME), .implied = CREATION_MESSAGES},
    {CALL(msgctl),        DOES(ipc_use, NAME), .implied = CREATION_MESSAGES},
    {CALL(mq_open),       DOES(queue_open, PATH, FLAGS, MODE, DATA)},
    {CALL(mq_unlink),     DOES(queue_unlink, PATH)},

    /* Its flags are behind a pointer. Every C library falls back to clone, for every thread. */
    {CALL(clone3),        .error = ENOSYS, .reason = "its flags are behind a pointer; programs fall back to clone"},
    {CALL(clone),         REFUSED(EPERM, remaps), .when = {HAS(0, NAMESPACES)}},
    {CALL(clone),         DOES(fork, ANY), .need = NEED_FORK_COUNT},
    {CALL(fork),          DOES(fork, ANY), .need = NEED_FORK_COUNT},
    {CALL(vfork),         DOES(fork, ANY), .need = NEED_FORK_COUNT},
    {CALL(unshare),       REFUSED(EPERM, remaps), .when = {HAS(0, NAMESPACES | CLONE_NEWTIME)}},
    {CALL(setns),         REFUSED(EPERM, remaps)},
    {CALL(chroot),        REFUSED(EPERM, voided)},
    {CALL(pivot_root),    REFUSED(EPERM, remaps)},
    {CALL(mount),         REFUSED(EPERM, remaps)},
    {CALL(umount2),       REFUSED(EPERM, remaps)},
    {CALL(open_tree),     REFUSED(EPERM, remaps)},
    {NEW(open_tree_attr), REFUSED(EPERM, remaps)},
    {CALL(move_mount),    REFUSED(EPERM, remaps)},
    {CALL(mount_setattr), REFUSED(EPERM, remaps)},
    {CALL(fsopen),        REFUSED(EPERM, remaps)},
    {CALL(fsconfig),      REFUSED(EPERM, remaps)},
    {CALL(fsmount),       REFUSED(EPERM, remaps)},
    {CALL(fspick),        REFUSED(EPERM, remaps)},

    /* libuv asks for a ring of this size as each loop starts, and falls back to epoll_ctl. */
    {CALL(io_uring_setup),     REFUSED(ENOSYS, unseen), .when = {IS(0, 256)}},
    {CALL(io_uring_setup),     REFUSED(ENOSYS, unseen), .noticed = true},
    {CALL(io_uring_enter),     REFUSED(ENOSYS, unseen)},
    {CALL(io_uring_register),  REFUSED(ENOSYS, unseen)},
    {CALL(uselib),             REFUSED(ENOSYS, unseen)},
    {CALL(name_to_handle_at),  REFUSED(EPERM, unseen)},
    {CALL(open_by_handle_at),  REFUSED(EPERM, unseen)},
    {CALL(fanotify_init),      REFUSED(EPERM, unseen)},
    {CALL(fanotify_mark),      REFUSED(EPERM, unseen)},
    {CALL(userfaultfd),        REFUSED(ENOSYS, "it could stall sysgate in the middle of a call"), .noticed = true},

    {CALL(landlock_create_ruleset), REFUSED(EOPNOTSUPP, voided)},
    {CALL(landlock_add_rule),       REFUSED(EOPNOTSUPP, voided)},
    {CALL(landlock_restrict_self),  REFUSED(EOPNOTSUPP, voided)},
    {NEW(lsm_set_self_attr),        REFUSED(EOPNOTSUPP, voided)},
    /* With the supervisor dead this gives ENOSYS like any trapped call, so it holds even then. */
    {CALL(seccomp),       REFUSED(EPERM, "a listener of its own would let it approve its own calls"),
                          .when = {HAS(1, SECCOMP_FILTER_FLAG_NEW_LISTENER)}},

    {CALL(ioctl),         REFUSED(EPERM, escapes), .when = {IS(1, TIOCSTI)}},
    {CALL(ioctl),         REFUSED(EPERM, escapes), .when = {IS(1, TIOCLINUX)}},
    {CALL(add_key),       REFUSED(ENOSYS, escapes), .noticed = true},
    {CALL(request_key),   REFUSED(ENOSYS, escapes), .noticed = true},
    {CALL(keyctl),        REFUSED(ENOSYS, escapes), .noticed = true},
    {CALL(perf_event_open), REFUSED(EPERM, escapes)},

    {CALL(bpf),             REFUSED(EPERM, system_wide)},
    {CALL(init_module),     REFUSED(EPERM, system_wide)},
    {CALL(finit_module),    REFUSED(EPERM, system_wide)},
    {CALL(delete_module),   REFUSED(EPERM, system_wide)},
    {CALL(kexec_load),      REFUSED(EPERM, system_wide)},
    {CALL(kexec_file_load), REFUSED(EPERM, system_wide)},
    {CALL(reboot),          REFUSED(EPERM, system_wide)},
    {CALL(swapon),          REFUSED(EPERM, system_wide)},
    {CALL(swapoff),         REFUSED(EPERM, system_wide)},
    {CALL(acct),            REFUSED(EPERM, system_wide)},
    {CALL(quotactl),        REFUSED(EPERM, system_wide)},
    {CALL(quotactl_fd),     REFUSED(EPERM, system_wide)},
    {CALL(syslog),          REFUSED(EPERM, system_wide)},
    {CALL(vhangup),         REFUSED(EPERM, system_wide)},
    {CALL(iopl),            REFUSED(EPERM, system_wide)},
    {CALL(ioperm),          REFUSED(EPERM, system_wide)},
};
/* clang-format on */

const size_t syscall_table_length = COUNT_OF(syscall_table);
