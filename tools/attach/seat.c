/* Takes over the questions of a run. */
#include <fcntl.h>
#include <poll.h>

#include "base/array.h"
#include "supervisor/prompt/control.h"
#include "supervisor/prompt/control_protocol.h"
#include "tools/attach/attach.h"

enum {
    CONNECT_PAUSE_MS = 10,
    CONNECT_ATTEMPTS = 100,
    FIRST_MESSAGE_MS = 5000,
};

static const struct {
    const char *seat;
    const char *why_not;
} seats[] = {
    {SEAT_YOURS, NULL},
    {SEAT_TAKEN, "already has someone attached, who answers its questions"},
    {SEAT_DECIDER, "has a decider, which answers its questions"},
    {SEAT_REFUSED, "takes answers only from its own user, outside any run"},
};

/* A run that has only just started has yet to open its socket. */
static int connect_to(const struct attached_run *run)
{
    AUTO_FREE char *folder = store_folder(&run->id);

    for (int attempt = 1;; attempt++) {
        int fd = control_connect(folder);

        if ((fd != -ENOENT && fd != -ECONNREFUSED) || attempt == CONNECT_ATTEMPTS ||
            !reader_is_live(&run->log))
            return fd;
        poll(NULL, 0, CONNECT_PAUSE_MS);
    }
}

const char *attach_hear_seat(struct reader *control)
{
    struct span line;

    if (control->fd < 0 || fcntl(control->fd, F_SETFL, O_NONBLOCK) < 0)
        return "has no control socket here; was it started with another XDG_STATE_HOME?";
    if (poll(&(struct pollfd){control->fd, POLLIN, 0}, 1, FIRST_MESSAGE_MS) <= 0 ||
        reader_next(control, &line) <= 0)
        return "does not respond; is it stopped?";
    for (size_t i = 0; i < COUNT_OF(seats); i++)
        if (scan_is_text(scan_find(line, "seat"), seats[i].seat))
            return seats[i].why_not;
    return "was started by another version of sysgate";
}

const char *attach_take_seat(struct attached_run *run)
{
    run->control.fd = connect_to(run);
    return attach_hear_seat(&run->control);
}
