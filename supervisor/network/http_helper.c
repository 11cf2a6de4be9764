/* The HTTP helper's process. */
#include "supervisor/network/http_helper.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/array.h"
#include "base/attachment.h"
#include "base/embed.h"
#include "base/memfd.h"
#include "base/mutex.h"
#include "base/subprocess.h"
#include "helpers/exchange.h"
#include "supervisor/network/roots.h"
#include "supervisor/tracee/identity.h"

EMBED(http_helper_program, HTTP_HELPER_PROGRAM);

enum {
    PATIENCE_SECONDS = 10
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct helper helper = {.socket = -1};
static _Atomic(const char *) failure;
static char *authority;

void http_helper_distrust(const char *cause)
{
    atomic_compare_exchange_strong(&failure, &(const char *){NULL}, cause);
    shutdown(helper.socket, SHUT_RDWR);
}

int http_helper_order(const struct order *order, const struct span parts[2], const int *descriptors,
                      size_t count)
{
    union attachment attachment;
    struct iovec pieces[] = {{(void *)order, sizeof *order},
                             {(void *)parts[0].start, parts[0].length},
                             {(void *)parts[1].start, parts[1].length}};
    struct msghdr message = {.msg_iov = pieces, .msg_iovlen = COUNT_OF(pieces)};

    attachment_add(&attachment, &message, descriptors, count);
    if (TEMP_FAILURE_RETRY(sendmsg(helper.socket, &message, MSG_NOSIGNAL)) >= 0)
        return 0;

    int result = errno == EAGAIN ? -ETIMEDOUT : errno == ECONNRESET ? -EPIPE : negative_errno();
    /* Too many descriptors are in flight, which is no fault of the helper's. */
    if (result != -ETOOMANYREFS)
        http_helper_distrust(helper_failure(result));
    return result;
}

bool http_helper_hear(struct checked_report *out)
{
    static char packet[LONGEST_HTTP_PACKET];
    ssize_t length = TEMP_FAILURE_RETRY(recv(helper.socket, packet, sizeof packet, MSG_TRUNC));

    if (length > 0 && (size_t)length <= sizeof packet &&
        http_report_check((struct span){packet, (size_t)length}, out))
        return !failure;
    http_helper_distrust(helper_failure(length > 0 ? -EBADMSG : -EPIPE));
    return false;
}

static int send_roots(void)
{
    const struct buffer *roots = roots_text();
    AUTO_CLOSE int file = memfd_holding("roots", buffer_text(roots), roots->length);

    if (file < 0)
        return file;
    return http_helper_order(&(struct order){.kind = ORDER_SET_UP}, (struct span[2]){0}, &file, 1);
}

static int set_up(void)
{
    AS_SUPERVISOR;
    const struct span program = {http_helper_program, EMBEDDED_LENGTH(http_helper_program)};
    struct checked_report heard;
    int result = helper_start_program(&helper, HTTP_HELPER_NAME, SOCK_SEQPACKET, program);

    if (result < 0)
        return result;
    setsockopt(helper.socket, SOL_SOCKET, SO_SNDTIMEO,
               &(struct timeval){.tv_sec = PATIENCE_SECONDS}, sizeof(struct timeval));
    result = send_roots();
    if (result < 0)
        return result;
    if (TEMP_FAILURE_RETRY(
            poll(&(struct pollfd){helper.socket, POLLIN, 0}, 1, PATIENCE_SECONDS * 1000)) <= 0)
        return -ETIMEDOUT;
    if (!http_helper_hear(&heard) || heard.report.kind != REPORT_AUTHORITY)
        return -EBADMSG;
    authority = must_copy(*heard.texts);
    return 0;
}

/* With the lock. The loader ends with this status when a library is missing. */
static void kill_helper(void)
{
    int status = subprocess_stop(helper.pid, SIGKILL);

    if (helper.pid && !authority && WIFEXITED(status) && WEXITSTATUS(status) == EXIT_NOT_FOUND)
        failure = "it needs the libraries libssl3 and libnghttp2";
    helper.pid = 0;
}

int http_helper_start(struct error *error)
{
    HOLD(&lock);
    int result = authority || failure ? 0 : set_up();

    if (result < 0) {
        http_helper_distrust(helper_failure(result));
        kill_helper();
    }
    return failure ? error_set(error, EIO, "the HTTP helper failed: %s", failure) : 0;
}

int http_helper_authority(struct buffer *pem, struct error *error)
{
    int result = http_helper_start(error);

    if (result == 0)
        buffer_add_text(pem, authority);
    return result;
}

int http_helper_socket(void)
{
    struct error error;

    return http_helper_start(&error) < 0 ? -1 : helper.socket;
}

const char *http_helper_stop(void)
{
    HOLD(&lock);

    http_helper_distrust("the run has ended");
    kill_helper();
    return failure;
}
