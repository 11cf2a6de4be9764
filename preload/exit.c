/*
 * Tells the supervisor with which status the process is about to exit, if it has asked. Before
 * Linux 6.15 that is gone once the parent has waited. The exit itself cannot be trapped: a signal
 * would make it fail, and no program expects it to return.
 */
#include <stdlib.h>

#include "preload/libc.h"
#include "preload/machine.h"
#include "preload/protocol.h"

#pragma weak on_exit /* musl has none */

static const volatile char mark[] = EXITS_MARK;
static __typeof__(_exit) *_Atomic next_exit;

static bool is_asked_for(void)
{
    return mark[sizeof EXITS_MARK - 1];
}

static void tell(int status, void *unused)
{
    (void)unused;
    while (kernel(SYS_prctl, SYSGATE_PRCTL, SYSGATE_EXITING, status) == -EINTR)
        continue;
}

/* Sanitizers hook _exit() too. The first handler to be registered is the last to run. */
__attribute__((constructor)) static void await_exit(void)
{
    next_exit = (__typeof__(_exit) *)libc_find("_exit");
    if (is_asked_for() && on_exit)
        on_exit(tell, NULL);
}

EXPORTED void _exit(int status)
{
    if (is_asked_for())
        tell(status, NULL);
    if (next_exit)
        next_exit(status);
    for (;;)
        kernel(SYS_exit_group, status);
}
