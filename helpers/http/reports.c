/* What the helper tells the supervisor. */
#include "helpers/http/reports.h"

#include <errno.h>
#include <unistd.h>

static struct queue waiting; /* each packet, after its size */

void report_add(const struct http_report *report, const void *bytes, size_t length)
{
    size_t size = sizeof *report + length;

    queue_add(&waiting, &size, sizeof size);
    queue_add(&waiting, report, sizeof *report);
    queue_add(&waiting, bytes, length);
}

bool reports_flush(int socket)
{
    for (size_t size; waiting.length > 0; queue_drop(&waiting, sizeof size + size)) {
        memcpy(&size, queue_front(&waiting), sizeof size);
        if (write(socket, queue_front(&waiting) + sizeof size, size) < 0)
            return errno == EAGAIN;
    }
    queue_rest(&waiting);
    return true;
}

bool reports_are_waiting(void)
{
    return waiting.length > 0;
}
