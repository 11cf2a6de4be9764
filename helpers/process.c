/* Starts, confines and stops a helper's process. */
#include "helpers/process.h"

#include <pthread.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/array.h"
#include "base/error.h"
#include "base/file.h"
#include "base/kernel.h"
#include "base/memfd.h"
#include "base/subprocess.h"

struct helper_launch {
    const char *program, *name;
    int socket, extra;
    pid_t pid; /* or a negative errno */
};

/* A group of its own keeps the terminal's signals away. A session would also be scheduled apart. */
static void *spawn(void *context)
{
    struct helper_launch *birth = context;
    const struct subprocess how = {
        .descriptors = {[HELPER_SOCKET] = birth->socket, [HELPER_EXTRA] = birth->extra},
        .descriptor_count = HELPER_EXTRA + (birth->extra >= 0),
        .separation = OWN_GROUP,
    };

    birth->pid = subprocess_start(&how, birth->program, (char *[]){(char *)birth->name, NULL},
                                  (char *[]){NULL});
    return NULL;
}

static int start(struct helper *helper, const char *program, const char *name, int type, int extra)
{
    pthread_t parent;
    int ends[2];

    if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) < 0)
        return negative_errno();

    AUTO_CLOSE int near = ends[0];
    AUTO_CLOSE int far = ends[1];
    struct helper_launch birth = {program, name, far, extra, 0};

    /* A worker must have no children (see trace.c). An ended thread's go to the main thread. */
    int failure = pthread_create(&parent, NULL, spawn, &birth);
    if (failure)
        return -failure;
    pthread_join(parent, NULL);
    if (birth.pid < 0)
        return birth.pid;
    *helper = (struct helper){.pid = birth.pid, .socket = take_descriptor(&near)};
    return 0;
}

int helper_start(struct helper *helper, const char *name, int type, int extra)
{
    return start(helper, FILE_OWN_PROGRAM, name, type, extra);
}

int helper_start_program(struct helper *helper, const char *name, int type, struct span program)
{
    AUTO_CLOSE int file = memfd_holding_program(name, program.start, program.length);

    _Static_assert(HELPER_EXTRA == 1, "the path names it");
    return file < 0 ? file : start(helper, "/proc/self/fd/1", name, type, file);
}

int helper_stop(struct helper *helper)
{
    int status = subprocess_stop(helper->pid, SIGKILL);

    close_descriptor(&helper->socket);
    helper->pid = 0;
    return status;
}

static int permit_basics(scmp_filter_ctx filter)
{
    static const int permitted[] = {
        SCMP_SYS(recvmsg),    SCMP_SYS(read),    SCMP_SYS(write),          SCMP_SYS(fstat),
        SCMP_SYS(lseek),      SCMP_SYS(close),   SCMP_SYS(mmap),           SCMP_SYS(munmap),
        SCMP_SYS(mremap),     SCMP_SYS(brk),     SCMP_SYS(rt_sigprocmask), SCMP_SYS(futex),
        SCMP_SYS(getrandom),  SCMP_SYS(sysinfo), SCMP_SYS(setitimer),      SCMP_SYS(madvise),
        SCMP_SYS(exit_group), SCMP_SYS(ppoll),
    };
    /* With this flag, a TCP socket whose connection has ended could be connected anywhere. */
    int result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(sendmsg), 1,
                                  SCMP_A2(SCMP_CMP_MASKED_EQ, MSG_FASTOPEN, 0));

    for (size_t i = 0; result == 0 && i < COUNT_OF(permitted); i++)
        result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, permitted[i], 0);
    return result;
}

static int permit_carrying(scmp_filter_ctx filter)
{
    static const int permitted[] = {SCMP_SYS(epoll_ctl),     SCMP_SYS(epoll_pwait),
                                    SCMP_SYS(shutdown),      SCMP_SYS(getpid),
                                    SCMP_SYS(clock_gettime), SCMP_SYS(gettimeofday)};
    int result =
        seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(setsockopt), 2,
                         SCMP_A1(SCMP_CMP_EQ, SOL_SOCKET, 0), SCMP_A2(SCMP_CMP_EQ, SO_LINGER, 0));

    for (size_t i = 0; result == 0 && i < COUNT_OF(permitted); i++)
        result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, permitted[i], 0);
    return result ?: permit_basics(filter);
}

static int confine(int (*permit)(scmp_filter_ctx filter))
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    int result = filter ? or_errno(prctl(PR_SET_DUMPABLE, 0)) : -ENOMEM;

    result = result ?: permit(filter) ?: seccomp_load(filter);
    seccomp_release(filter);
    return result;
}

int helper_confine(void)
{
    return confine(permit_basics);
}

int helper_confine_carrier(void)
{
    return confine(permit_carrying);
}
