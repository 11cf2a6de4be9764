/* The filter that a helper puts on itself, before it reads anything. */
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/array.h"
#include "base/error.h"
#include "base/kernel.h"
#include "helpers/process.h"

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
