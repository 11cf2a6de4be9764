/* The handlers that the table names. */
#pragma once

#include "supervisor/calls/table.h"

/* file/ */
handler handle_open, handle_openat2;
handler handle_mkdir, handle_mknod, handle_symlink, handle_unlink;
handler handle_rename, handle_link;
handler handle_truncate, handle_chmod, handle_chown, handle_chattr, handle_unlisted_ioctl;
handler handle_utime, handle_utimes, handle_utimensat;
handler handle_getxattr, handle_listxattr, handle_setxattr, handle_removexattr;
handler handle_access, handle_watch;
handler handle_stat, handle_draft_stat, handle_statx, handle_statfs, handle_exists, handle_readlink;
handler handle_getcwd, handle_enter;

/* exec/ */
handler handle_exec;
/* Judges what a thread is running after an exec that nobody could watch; kills it if need be. */
int exec_check_unwatched(struct call *call);

/* net/ */
handler handle_socket, handle_connect, handle_bind, handle_listen;
handler handle_peer_name, handle_own_name, handle_socket_error;
handler handle_recvfrom, handle_recvmsg, handle_recvmmsg;
handler handle_sendto, handle_sendmsg, handle_sendmmsg;
handler handle_membership, handle_packet_filter;

/* process/ */
handler handle_refused, handle_unknown, handle_unlisted;
handler handle_identity, handle_adopter, handle_dumpable, handle_question, handle_close_range;
handler handle_umask, handle_fork, handle_fallocate;
handler handle_other_process, handle_priority, handle_core_sharing, handle_core_limit;
handler handle_kill, handle_pidfd_signal, handle_set_owner, handle_async, handle_join_group;
handler handle_label_limit, handle_owner_signal, handle_trace, handle_memory,
    handle_take_descriptor;
handler handle_ipc_get, handle_ipc_use, handle_queue_open, handle_queue_unlink;
