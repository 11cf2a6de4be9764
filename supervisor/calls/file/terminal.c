/* Opening terminals. */
#include "supervisor/calls/file/terminal.h"

#include <linux/major.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "supervisor/gate/grants.h"
#include "supervisor/tracee/status.h"

#define CONTROLLING_DEVICE makedev(TTYAUX_MAJOR, 0)
#define MULTIPLEXER_DEVICE makedev(TTYAUX_MAJOR, 2)

bool terminal_is_special(const struct resolved_path *resolved)
{
    return resolved->status.st_rdev == CONTROLLING_DEVICE ||
           resolved->status.st_rdev == MULTIPLEXER_DEVICE;
}

static int open_controlling(struct call *call, const struct resolved_path *resolved, int flags)
{
    AS_SUPERVISOR; /* natively /dev/tty needs no permission on the terminal itself */
    struct lineage caller, own;
    char path[32];

    if (status_lineage(call->thread->tid, &caller) < 0 || !caller.terminal)
        return -ENXIO;
    if (status_lineage(getpid(), &own) == 0 && own.session == caller.session)
        return resolved_open(resolved, flags, 0);
    if (major(caller.terminal) != UNIX98_PTY_SLAVE_MAJOR)
        return -ENXIO;
    snprintf(path, sizeof path, "/dev/pts/%u", minor(caller.terminal));
    return or_errno(open(path, flags | O_CLOEXEC, 0));
}

int terminal_open(struct call *call, const struct resolved_path *resolved, int flags)
{
    flags = (flags | O_NOCTTY) & ~O_CREAT;
    if (resolved->status.st_rdev == CONTROLLING_DEVICE)
        return open_controlling(call, resolved, flags);

    int master = resolved_open(resolved, flags, 0);
    if (master >= 0)
        grants_adopt_file(call->inquiry.gate->grants,
                          ioctl(master, TIOCGPTPEER, O_PATH | O_CLOEXEC), call_rank(call));
    return master;
}

static void take_terminal(struct call *call)
{
    const uint64_t arguments[6] = {(uint64_t)call->given, TIOCSCTTY};

    trace_call(&call->trace, SYS_ioctl, arguments);
}

void terminal_offer(struct call *call, int fd)
{
    struct lineage caller;

    if (terminal_is_special(&call->resolved[0]) || !isatty(fd) ||
        status_lineage(call->thread->tid, &caller) < 0 || caller.session != call->thread->pid ||
        caller.terminal)
        return;
    /* Only a process can take a terminal for itself, so the caller is made to. */
    call->follow_up = take_terminal;
}
