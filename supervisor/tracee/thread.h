/* What the supervisor knows of each thread that has made a trapped call. */
#pragma once

#include <linux/seccomp.h>
#include <pthread.h>
#include <stdatomic.h>

#include "supervisor/tracee/identity.h"
#include "supervisor/tracee/label.h"
#include "supervisor/tracee/process.h"
#include "supervisor/tracee/registers.h"

/* A descriptor that the thread had to hand over itself; see lend.h. */
struct loan {
    int number; /* in the thread */
    int copy;   /* in the supervisor; LOAN_WANTED, or a negative errno */
};

enum {
    LOAN_WANTED = -0x10000
};

/* The result of a call that was performed, but interrupted before the thread could take it. */
struct undelivered {
    uint64_t fingerprint; /* 0 if there is none */
    int64_t since;
    long result;
    int descriptor;
    bool close_on_exec;
};

/* Its registers at a call that was sent back; see notify/snapshot.h. */
struct snapshot {
    bool unclaimed; /* that call has yet to come again */
    struct seccomp_data call;
    uint64_t id; /* of the notification that it came again as */
    struct frame_registers registers;
};

/* The link in /proc for the folder that its paths have lately started from; see descriptor.c. */
struct start_link {
    int number;    /* in the thread, or AT_FDCWD */
    unsigned uses; /* in a row */
    int fd;        /* on the link itself, or -1 */
};

struct thread {
    pid_t tid, pid;
    struct process *process; /* NULL for a stand-in, whose records are made outside any call */
    int proc; /* its folder in /proc, which goes dead with it even if the id is used again */
    int pidfd;
    struct start_link start;
    char *exe;
    const struct label *label; /* NULL if it has none */
    uint32_t job;              /* see gate/steps.h */
    struct identity identity;
    mode_t umask;
    unsigned long umask_as_of; /* see traits.c */

    uint64_t id;              /* of the notification being served */
    struct seccomp_data call; /* its registers */

    bool unchecked;   /* it may be running a program that no exec was confirmed for */
    bool unreadable;  /* the kernel will not let the supervisor look into it */
    bool interrupted; /* a signal ended its last call while that was truly waiting */
    bool bounced;     /* its last exec was restarted before it began */
    struct loan *loans;
    size_t loan_count;
    bool is_lending;
    struct undelivered undelivered;
    struct snapshot snapshot;
    char *stack; /* of the call being served, once it has been traced */

    atomic_bool stale; /* `exe`, `label`, `job` and `identity` must be read again */
    int64_t last_look; /* at whether its id is still its own */
    unsigned users;
    pthread_mutex_t busy;
};

/* Finds the caller and holds it until thread_release(); a thread's calls are served in turn. */
int thread_acquire(const struct seccomp_notif *notification, struct thread **out);
void thread_release(struct thread *thread);
/* Lets go of the dead when calls pause. Returns in how many milliseconds to call again, or -1. */
int thread_tend(void);

/* Whether the call is still waiting, and so whether what was read by thread id was the caller's. */
bool thread_is_waiting(const struct thread *thread);
/* Notes that the thread has run a new program, and so taken the place of its process's first. */
void thread_note_exec(struct thread *thread, const char *exe);
/* Notes that its process has been given a label ahead of such an exec. */
void thread_note_label(struct thread *thread, const struct label *label);
/* Notes that its process has been given a job. */
void thread_note_job(struct thread *thread, uint32_t job);
/* Notes an exec that could not be confirmed: from now on any thread may be running anything. */
void thread_note_unconfirmed_exec(void);
/* Whether either has been noted: until then, the run has only sysgate's own code in it. */
bool thread_any_exec(void);
void thread_signal(const struct thread *thread, int signal_number);
/* False while so many loans are out that the ones it wants would leave too few descriptors. */
bool thread_may_lend(struct thread *thread);
void thread_drop_loans(struct thread *thread);
