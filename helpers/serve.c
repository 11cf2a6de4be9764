/* The helper's end of an exchange. */
#include <sys/prctl.h>

#include "base/error.h"
#include "helpers/exchange.h"

int helper_serve(const char *name, helper_work *work)
{
    struct buffer job = MESSAGE_EMPTY, reply = MESSAGE_EMPTY;

    prctl(PR_SET_NAME, name);
    if (helper_confine() < 0)
        return EXIT_OWN_FAILURE;
    while (message_await(HELPER_SOCKET, NULL) == 0 &&
           message_receive(HELPER_SOCKET, &job, NULL) == 0) {
        buffer_truncate(&reply, 0);
        work(&job, &reply);
        if (reply.length && message_send(HELPER_SOCKET, &reply, -1) < 0)
            break;
    }
    /* Exit handlers may need calls that are refused here. */
    _exit(0);
}
