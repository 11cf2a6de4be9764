/* The unwinder's process. */
#include "helpers/unwind/unwinder.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <unistd.h>

#include "helpers/unwind/unwind.h"

/* The supervisor has a shorter patience. This is for when it has died. */
static void end_after(time_t seconds)
{
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_sec = seconds}, NULL);
}

int unwinder_main(void)
{
    struct backtrace *trace =
        mmap(NULL, sizeof *trace, PROT_READ | PROT_WRITE, MAP_SHARED, UNWINDER_TRACE, 0);
    struct frame_registers registers;
    struct error error = {""};

    if (trace == MAP_FAILED)
        return EXIT_OWN_FAILURE;
    close(UNWINDER_TRACE);
    prctl(PR_SET_NAME, "sysgate-unwind");

    int result = unwind_prepare(&error);
    if (result == 0 && (result = helper_confine()) < 0)
        error_system(&error, result, "cannot confine the unwinder");
    if (write(UNWINDER_SOCKET, &error, sizeof error) < 0 || *error.text)
        return EXIT_OWN_FAILURE;

    while (read(UNWINDER_SOCKET, &registers, sizeof registers) == sizeof registers) {
        end_after(2 * UNWIND_SECONDS);
        unwind(&registers, trace);
        end_after(0);
        if (write(UNWINDER_SOCKET, &(struct unwinder_request){.type = REQUEST_DONE},
                  sizeof(struct unwinder_request)) < 0)
            break;
    }
    /* Exit handlers may need calls that are refused here. */
    _exit(0);
}
