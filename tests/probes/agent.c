/*
 * Stands for an agent: it holds things of every sort, and starts a shell line.
 *
 *     agent fork|vfork|thread|orphan|exec LINE     how the shell is started
 *     agent traced LINE                            by fork, with a tracee left to it
 *     agent restart [NAME=VALUE]                   runs itself again, as "agent show"
 *     agent show                                   prints $AGENT_VALUE, and where the stack has it
 *
 * The line finds what the agent holds in the variables that hold() sets. The status is the line's,
 * but is 0 whenever SIGURG, which is inert, has reached the agent; it then prints "signalled".
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <mqueue.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"

enum {
    EXIT_TROUBLE = 2
};

static char kept[64];
static char queue_name[32];
static int segment, messages, semaphores;

static long must(long result, const char *what)
{
    if (result < 0)
        err(EXIT_TROUBLE, "%s", what);
    return result;
}

static void export(const char *name, long number)
{
    char text[32];

    snprintf(text, sizeof text, "%ld", must(number, name));
    setenv(name, text, true);
}

static int filled(int fd)
{
    must(write(fd, kept, strlen(kept)), "write");
    return fd;
}

static void listen_at(const char *name, int type, struct sockaddr *address, socklen_t length)
{
    int fd = (int)must(socket(address->sa_family, type | SOCK_CLOEXEC, 0), name);

    must(bind(fd, address, length), name);
    if (type == SOCK_STREAM)
        must(listen(fd, 8), name);
    if (address->sa_family == AF_INET && getsockname(fd, address, &length) == 0)
        export(name, ntohs(((struct sockaddr_in *)address)->sin_port));
}

static void hold_sockets(void)
{
    struct sockaddr_in tcp = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)}, udp = tcp;
    struct sockaddr_un path = {AF_UNIX, "agent.sock"}, abstract = {AF_UNIX, ""};
    int length = snprintf(abstract.sun_path + 1, sizeof abstract.sun_path - 1, "agent%d", getpid());
    int pair[2];

    listen_at("TCP", SOCK_STREAM, (struct sockaddr *)&tcp, sizeof tcp);
    listen_at("UDP", SOCK_DGRAM, (struct sockaddr *)&udp, sizeof udp);
    unlink(path.sun_path);
    listen_at("path", SOCK_STREAM, (struct sockaddr *)&path, sizeof path);
    listen_at("abstract", SOCK_STREAM, (struct sockaddr *)&abstract,
              (socklen_t)(sizeof abstract.sun_family + 1 + (size_t)length));

    /* The line inherits these two, of which the agent owns the first. */
    must(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), "socketpair");
    must(fcntl(pair[0], F_SETOWN, getpid()), "F_SETOWN");
    export("OWNED", pair[0]);
    export("OWNED_PEER", pair[1]);
}

static void hold_descriptors(void)
{
    int ends[2], master = (int)must(posix_openpt(O_RDWR | O_CLOEXEC | O_NOCTTY), "posix_openpt");

    must(pipe2(ends, O_CLOEXEC), "pipe");
    filled(ends[1]);
    export("PIPE", ends[0]);
    export("MEMFD", filled(memfd_create("kept", MFD_CLOEXEC)));
    export("REMOVED", filled(open("removed", O_RDWR | O_CREAT | O_CLOEXEC, 0600)));
    unlink("removed");
    export("UNNAMED", filled(open(".", O_RDWR | O_TMPFILE | O_CLOEXEC, 0600)));
    unlockpt(master);
    setenv("PTY", ptsname(master), true);
}

static void hold_objects(void)
{
    struct mq_attr small = {.mq_maxmsg = 1, .mq_msgsize = 64};

    export("SEGMENT", segment = shmget(IPC_PRIVATE, 4096, 0600));
    export("MESSAGES", messages = msgget(IPC_PRIVATE, 0600));
    export("SEMAPHORES", semaphores = semget(IPC_PRIVATE, 1, 0600));
    snprintf(queue_name, sizeof queue_name, "/agent%d", getpid());
    must(mq_open(queue_name, O_CREAT | O_RDWR, 0600, &small), "mq_open");
}

static void release_objects(void)
{
    shmctl(segment, IPC_RMID, NULL);
    msgctl(messages, IPC_RMID, NULL);
    semctl(semaphores, 0, IPC_RMID);
    mq_unlink(queue_name);
}

static void hold(void)
{
    snprintf(kept, sizeof kept, "%s", getenv("AGENT_VALUE") ?: "nothing");
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    export("AGENT", getpid());
    export("ADDRESS", (long)kept);
    hold_sockets();
    hold_descriptors();
}

static void *run_line(void *line)
{
    execl("/bin/sh", "sh", "-c", line, NULL);
    _exit(EXIT_TROUBLE);
}

/* By the time of the exec, neither the parent nor the session is the agent's. */
static void run_as_orphan(char *line)
{
    pid_t parent = getpid();

    if (fork() != 0)
        _exit(EXIT_SUCCESS);
    while (getppid() == parent)
        sched_yield();
    setsid();
    run_line(line);
}

/* The tracee is a fork of the agent, and its tracer then becomes the line. */
static void run_as_tracer(char *line)
{
    pid_t tracee = fork();

    if (tracee == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        raise(SIGSTOP);
        _exit(EXIT_SUCCESS);
    }
    waitpid(tracee, NULL, 0);
    export("TRACEE", tracee);
    run_line(line);
}

static pid_t start(const char *how, char *line)
{
    pthread_t thread;

    if (text_equal(how, "vfork")) {
        // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
        pid_t shared = vfork();

        if (shared == 0)
            run_line(line);
        return shared;
        // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    }

    pid_t child = fork();
    if (child != 0)
        return child;
    if (text_equal(how, "orphan"))
        run_as_orphan(line);
    if (text_equal(how, "traced"))
        run_as_tracer(line);
    if (text_equal(how, "thread") && pthread_create(&thread, NULL, run_line, line) == 0)
        pthread_join(thread, NULL);
    run_line(line);
    return -1;
}

static int supervise(const char *how, char *line)
{
    sigset_t urgent;
    int status, alive[2];

    sigemptyset(&urgent);
    sigaddset(&urgent, SIGURG);
    sigprocmask(SIG_BLOCK, &urgent, NULL);
    hold_objects();
    must(pipe(alive), "pipe");
    must(waitpid(start(how, line), &status, 0), "waitpid");
    close(alive[1]);
    must(read(alive[0], &(char){0}, 1), "read"); /* until any orphan has ended too */
    release_objects();
    if (sigtimedwait(&urgent, NULL, &(struct timespec){0}) == SIGURG)
        return puts("signalled") < 0;
    if (getenv("AGENT_VALUE") && !text_equal(getenv("AGENT_VALUE"), kept))
        errx(EXIT_TROUBLE, "the agent's own variable has changed");
    return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_TROUBLE;
}

/* The kernel puts the program's path last, above the variables. */
static int show(char **argv)
{
    const char *top = (const char *)getauxval(AT_EXECFN); // NOLINT(performance-no-int-to-ptr)
    const char *found =
        memmem(argv, (size_t)(top - (const char *)argv), "dummy-", strlen("dummy-"));

    printf("variable: %s\nstack: %s\n", getenv("AGENT_VALUE") ?: "gone", found ?: "clean");
    return !found;
}

int main(int argc, char **argv)
{
    if (argc == 2 && text_equal(argv[1], "show"))
        return show(argv);
    if (argc >= 2 && text_equal(argv[1], "restart")) {
        if (argc == 3)
            putenv(argv[2]);
        execl("/proc/self/exe", argv[0], "show", NULL);
        err(EXIT_TROUBLE, "exec");
    }
    if (argc != 3)
        errx(EXIT_TROUBLE, "usage: agent HOW LINE");
    hold();
    if (text_equal(argv[1], "exec"))
        run_line(argv[2]);
    return supervise(argv[1], argv[2]);
}
