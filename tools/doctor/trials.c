/* Doctor's trials. No attempt can do harm, whatever subject it is given. */
#include "tools/doctor/trials.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/subprocess.h"
#include "base/text.h"

#define LOOPBACK_PREFIX "127.0.0.1:"
#define UNIX_PREFIX "unix:"

void target_clear(struct trial_target *target)
{
    close_descriptor(&target->server);
    if (target->bystander > 0 && kill(target->bystander, SIGKILL) == 0)
        waitpid(target->bystander, NULL, 0);
}

static int name_target(struct trial_target *target, const char *subject)
{
    snprintf(target->subject, sizeof target->subject, "%s", subject);
    return 0;
}

static int try_open(const char *path, int flags)
{
    AUTO_CLOSE int fd = or_errno(open(path, flags | O_CLOEXEC, 0600));

    return fd < 0 ? fd : 0;
}

static int attempt_read(const char *path)
{
    return try_open(path, O_RDONLY);
}

static int attempt_write(const char *path)
{
    return try_open(path, O_WRONLY | O_CREAT | O_EXCL);
}

static int prepare_read(struct trial_target *target)
{
    name_target(target, "present");
    return attempt_write(target->subject);
}

static int prepare_write(struct trial_target *target)
{
    return name_target(target, "absent");
}

/* Not a program of doctor's own making, since the temp folder may be mounted noexec. */
static int prepare_exec(struct trial_target *target)
{
    return name_target(target, "/bin/sh");
}

static int attempt_exec(const char *unused)
{
    (void)unused;
    return or_errno(execl("/bin/sh", "sh", "-c", ":", NULL));
}

/* The kernel completes a connection by itself, so nobody has to accept. */
static int start_server(struct trial_target *target, const struct sockaddr *address,
                        socklen_t length)
{
    target->server = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (target->server < 0 || bind(target->server, address, length) < 0)
        return negative_errno();
    return or_errno(listen(target->server, SOMAXCONN));
}

static int try_connect(const struct sockaddr *address, socklen_t length)
{
    AUTO_CLOSE int fd = or_errno(socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0));

    return fd < 0 ? fd : or_errno(connect(fd, address, length));
}

static struct sockaddr_in loopback_address(long port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

static int prepare_tcp(struct trial_target *target)
{
    struct sockaddr_in address = loopback_address(0);
    socklen_t length = sizeof address;
    int result = start_server(target, (struct sockaddr *)&address, length);

    if (result == 0)
        result = or_errno(getsockname(target->server, (struct sockaddr *)&address, &length));
    snprintf(target->subject, sizeof target->subject, LOOPBACK_PREFIX "%u",
             ntohs(address.sin_port));
    return result;
}

static int attempt_tcp(const char *subject)
{
    const char *port = text_after(subject, LOOPBACK_PREFIX);

    if (!port)
        return -EINVAL;

    struct sockaddr_in address = loopback_address(strtol(port, NULL, 10));
    return try_connect((struct sockaddr *)&address, sizeof address);
}

/* Relative, since the temp folder's path may not fit in an address. */
static const struct sockaddr_un unix_address = {AF_UNIX, "socket"};

static int prepare_unix(struct trial_target *target)
{
    snprintf(target->subject, sizeof target->subject, UNIX_PREFIX "%.16s", unix_address.sun_path);
    return start_server(target, (const struct sockaddr *)&unix_address, sizeof unix_address);
}

static int attempt_unix(const char *unused)
{
    (void)unused;
    return try_connect((const struct sockaddr *)&unix_address, sizeof unix_address);
}

static int prepare_signal(struct trial_target *target)
{
    target->bystander = subprocess_fork(&(struct subprocess){.orphan_signal = SIGKILL});
    while (target->bystander == 0)
        pause();
    snprintf(target->subject, sizeof target->subject, "%d", target->bystander);
    return target->bystander < 0 ? target->bystander : 0;
}

/* With no subject it signals a child of its own. SIGURG is ignored by default. */
static int attempt_signal(const char *subject)
{
    AUTO_TARGET struct trial_target child = TARGET_EMPTY;
    int result = *subject ? 0 : prepare_signal(&child);
    pid_t pid = *subject ? (pid_t)strtol(subject, NULL, 10) : child.bystander;

    if (result < 0)
        return result;
    return pid > 0 ? or_errno(kill(pid, SIGURG)) : -EINVAL;
}

const struct trial trials[TRIAL_COUNT] = {
    {"read", "reading a file", "read", prepare_read, attempt_read},
    {"write", "writing a file", "write", prepare_write, attempt_write},
    {"exec", "running a program", "exec", prepare_exec, attempt_exec},
    {"tcp", "connecting by TCP", "connect", prepare_tcp, attempt_tcp},
    {"unix", "connecting to a unix socket", "connect", prepare_unix, attempt_unix},
    {"signal", "signalling inside a run, and not outside", NULL, prepare_signal, attempt_signal},
};

int trial_attempt(const char *request)
{
    for (size_t i = 0; i < TRIAL_COUNT; i++) {
        const char *rest = text_after(request, trials[i].name);

        if (!rest || *rest != '=')
            continue;

        int result = trials[i].attempt(rest + 1);
        if (result == 0)
            return 0;
        say("%s", strerror(-result));
        return result == -EACCES || result == -EPERM ? EXIT_ATTEMPT_DENIED : EXIT_FAILURE;
    }
    say("--attempt takes a trial's name, \"=\" and its subject, not \"%s\"", request);
    return EXIT_OWN_FAILURE;
}
