/*
 * Blocks in system calls, and prints how signals end them.
 *
 *     native_waits interrupt      each call under a handler without SA_RESTART
 *     native_waits threaded       the same, while another thread has the signal blocked
 *     native_waits restart CALL   one call under SA_RESTART, which goes on until it is released
 *     native_waits crowd CALL     200 processes in one call; half are signalled, half released
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"

enum {
    CROWD = 200,
    TICK_MICROSECONDS = 20000,
};

static const struct sockaddr_un stream_address = {AF_UNIX, "stream"};
static const struct sockaddr_un datagram_address = {AF_UNIX, "datagram"};
static struct sockaddr_in tcp_address = {.sin_family = AF_INET};
static int stream_server, datagram_server, idle_server;
static int empty_pipe[2], full_pipe[2], full_pair[2];
static char byte;
/* In two parts, or the preload library would keep it from the supervisor. */
static struct iovec parts[2] = {{&byte, 1}};
static struct mmsghdr message = {.msg_hdr = {.msg_iov = parts, .msg_iovlen = 2}};
static volatile sig_atomic_t ticks;

static int must(long result)
{
    if (result < 0)
        err(2, "cannot set up");
    return (int)result;
}

static long open_fifo(void)
{
    return open("fifo", O_RDONLY);
}

static long connect_unix(void)
{
    return connect(socket(AF_UNIX, SOCK_STREAM, 0), &stream_address, sizeof stream_address);
}

static long connect_tcp(void)
{
    return connect(socket(AF_INET, SOCK_STREAM, 0), &tcp_address, sizeof tcp_address);
}

static long send_datagram(int flags)
{
    int fd = socket(AF_UNIX, SOCK_DGRAM, 0);

    return sendto(fd, "", 1, flags, &datagram_address, sizeof datagram_address);
}

static long send_to_address(void)
{
    return send_datagram(0);
}

static long send_message(void)
{
    return sendmsg(full_pair[1], &message.msg_hdr, 0);
}

static long send_messages(void)
{
    return sendmmsg(full_pair[1], &message, 1, 0);
}

static long send_plain(void)
{
    return send(full_pair[1], "", 1, 0);
}

static long receive(void)
{
    return recvmsg(full_pair[1], &message.msg_hdr, 0);
}

static long accept_client(void)
{
    return accept(idle_server, NULL, NULL);
}

static long read_pipe(void)
{
    return read(empty_pipe[0], &byte, 1);
}

static long write_pipe(void)
{
    return write(full_pipe[1], "", 1);
}

static long splice_pipes(void)
{
    return splice(empty_pipe[0], NULL, full_pipe[1], NULL, 1, 0);
}

static long wait_child(void)
{
    pid_t child = fork();

    if (child == 0) {
        close(empty_pipe[1]);
        _exit((int)read_pipe());
    }
    return waitpid(child, NULL, 0);
}

static long wait_semaphore(void)
{
    sem_t semaphore;

    sem_init(&semaphore, 0, 0);
    return sem_wait(&semaphore);
}

/* With no preload library, a tick can interrupt this too, and it is not the call being tried. */
static int open_lock(void)
{
    return must((int)TEMP_FAILURE_RETRY(open("lock", O_RDWR | O_CREAT, 0600)));
}

static long lock_file(void)
{
    must(flock(open_lock(), LOCK_EX));
    return flock(open_lock(), LOCK_EX);
}

static long lock_range(void)
{
    struct flock whole = {.l_type = F_WRLCK};

    must(fcntl(open_lock(), F_OFD_SETLK, &whole));
    return fcntl(open_lock(), F_SETLKW, &whole);
}

static const struct call {
    const char *name;
    long (*block)(void);
} calls[] = {
    {"open", open_fifo},         {"connect", connect_unix}, {"tcp", connect_tcp},
    {"sendto", send_to_address}, {"sendmsg", send_message}, {"sendmmsg", send_messages},
    {"send", send_plain},        {"recvmsg", receive},      {"accept", accept_client},
    {"read", read_pipe},         {"write", write_pipe},     {"splice", splice_pipes},
    {"wait", wait_child},        {"futex", wait_semaphore}, {"flock", lock_file},
    {"fcntl", lock_range},
};

static int serve(int type, const void *address, socklen_t length)
{
    int fd = must(socket(*(const sa_family_t *)address, type, 0));

    must(bind(fd, (const struct sockaddr *)address, length));
    if (type != SOCK_DGRAM)
        must(listen(fd, 0));
    return fd;
}

/* A backlog of 0 holds one connection. */
static void fill_every_queue(void)
{
    socklen_t length = sizeof tcp_address;

    must(mkfifo("fifo", 0600));
    tcp_address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    idle_server = serve(SOCK_STREAM, &tcp_address, length);
    int tcp_server = serve(SOCK_STREAM, &tcp_address, length);
    must(getsockname(tcp_server, &tcp_address, &length));
    must(connect_tcp());
    must(poll(&(struct pollfd){.fd = tcp_server, .events = POLLIN}, 1, -1));
    stream_server = serve(SOCK_STREAM | SOCK_NONBLOCK, &stream_address, sizeof stream_address);
    must(connect_unix());
    datagram_server = serve(SOCK_DGRAM, &datagram_address, sizeof datagram_address);
    while (send_datagram(MSG_DONTWAIT) > 0)
        continue;
    must(socketpair(AF_UNIX, SOCK_STREAM, 0, full_pair));
    while (send(full_pair[1], "", 1, MSG_DONTWAIT) > 0)
        continue;
    must(pipe(empty_pipe));
    must(pipe(full_pipe));
    for (int room = must(fcntl(full_pipe[1], F_SETPIPE_SZ, 1)); room > 0; room--)
        must(write_pipe());
}

/* Lets at least one waiter through in each of the calls that sysgate performs. */
static void release(void)
{
    char bytes[4096];

    close(open("fifo", O_WRONLY | O_NONBLOCK));
    for (int client; (client = accept(stream_server, NULL, NULL)) >= 0;)
        close(client);
    while (recv(datagram_server, bytes, sizeof bytes, MSG_DONTWAIT) > 0 ||
           recv(full_pair[0], bytes, sizeof bytes, MSG_DONTWAIT) > 0)
        continue;
}

static void tick(int number)
{
    (void)number;
    ticks++;
}

static void handle_alarms(int flags)
{
    must(sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick, .sa_flags = flags}, NULL));
}

/* The timer repeats, as a signal that comes before the call interrupts nothing. */
static void report(const struct call *call)
{
    struct timeval interval = {.tv_usec = TICK_MICROSECONDS};

    must(setitimer(ITIMER_REAL, &(struct itimerval){interval, interval}, NULL));
    const char *outcome = call->block() < 0 ? strerrorname_np(errno) : "done";
    must(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL));
    dprintf(STDOUT_FILENO, "%s %s\n", call->name, outcome);
}

static void *release_after_ticks(void *count)
{
    for (;; usleep(1000)) {
        if (ticks >= *(const int *)count)
            release();
    }
    return NULL;
}

static void start_releaser(const int *count)
{
    pthread_t thread;
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_create(&thread, NULL, release_after_ticks, (void *)count);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void wait_until_asleep(pid_t pid)
{
    char path[32], state = 0;

    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    for (; state != 'S'; usleep(100)) {
        FILE *status = fopen(path, "r");

        if (!status || fscanf(status, "%*s %*s %c", &state) != 1 || state == 'Z')
            errx(1, "a process did not wait");
        fclose(status);
    }
}

/* Counts the children that end with `wanted`, while signalling or releasing them. */
static int collect(pid_t *children, int count, int wanted)
{
    int matching = 0;

    for (int left = count, status; left > 0; usleep(wanted == EINTR ? TICK_MICROSECONDS : 100)) {
        if (wanted != EINTR)
            release();
        for (pid_t *child = children; child < children + count; child++) {
            if (*child && waitpid(*child, &status, WNOHANG) > 0) {
                matching += status == W_EXITCODE(wanted, 0);
                *child = 0;
                left--;
            } else if (*child && wanted == EINTR) {
                kill(*child, SIGALRM);
            }
        }
    }
    return matching;
}

static void crowd(const struct call *call)
{
    pid_t children[CROWD];

    for (int i = 0; i < CROWD; i++) {
        children[i] = must(fork());
        if (children[i] == 0)
            _exit(call->block() < 0 ? errno : 0);
    }
    for (int i = 0; i < CROWD; i++)
        wait_until_asleep(children[i]);
    printf("%d interrupted\n", collect(children, CROWD / 2, EINTR));
    printf("%d done\n", collect(children + CROWD / 2, CROWD / 2, 0));
}

static const struct call *find_call(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(calls); i++) {
        if (strcmp(calls[i].name, name) == 0)
            return &calls[i];
    }
    errx(2, "no such call");
}

int main(int argc, char **argv)
{
    static const int soon = 3, never = 1 << 30;
    const char *mode = argc > 1 ? argv[1] : "";

    fill_every_queue();
    handle_alarms(strcmp(mode, "restart") == 0 ? SA_RESTART : 0);
    if (strcmp(mode, "crowd") == 0) {
        crowd(find_call(argv[2]));
    } else if (strcmp(mode, "restart") == 0) {
        start_releaser(&soon);
        report(find_call(argv[2]));
    } else {
        if (strcmp(mode, "threaded") == 0)
            start_releaser(&never);
        for (size_t i = 0; i < COUNT_OF(calls); i++)
            report(&calls[i]);
    }
    return 0;
}
