/*
 * Opens files while it watches its own scheduling state, and prints each change that it did not
 * make.
 *
 *     scheduling threads COUNT   one thread opens; another sets and reads its state, also in /proc
 *     scheduling forks COUNT     forks between opens; each child opens and looks at itself
 *     scheduling told            opens and looks until its input ends, and then prints its
 * processors scheduling watched         a second thread looks until the input ends, whatever
 * befalls the opens
 */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

struct state {
    cpu_set_t processors;
    int policy, nice;
};

static pid_t opener;
static atomic_long opened;
static atomic_bool done;

static struct state state_of(pid_t tid)
{
    struct state state = {.policy = sched_getscheduler(tid),
                          .nice = getpriority(PRIO_PROCESS, (id_t)tid)};

    if (sched_getaffinity(tid, sizeof state.processors, &state.processors) < 0)
        err(EXIT_FAILURE, "sched_getaffinity");
    return state;
}

static void expect_state(pid_t tid, const struct state *wanted)
{
    struct state found = state_of(tid);

    if (!CPU_EQUAL(&found.processors, &wanted->processors) || found.policy != wanted->policy ||
        found.nice != wanted->nice)
        errx(EXIT_FAILURE, "changed: %d processors, policy %d, nice %d",
             CPU_COUNT(&found.processors), found.policy, found.nice);
}

static void open_once(void)
{
    int fd = open("file", O_RDONLY | O_CLOEXEC);

    if (fd < 0 || close(fd) < 0)
        err(EXIT_FAILURE, "file");
    opened++;
}

static int count_listed(int status)
{
    char text[8192] = "";
    const char *line =
        pread(status, text, sizeof text - 1, 0) > 0 ? strstr(text, "Cpus_allowed:") : NULL;
    int count = 0;

    for (line = line ? strchr(line, '\t') : "\n"; *line != '\n'; line++)
        count += __builtin_popcountl(strtoul((char[]){*line, '\0'}, NULL, 16));
    return count;
}

static bool has_input_ended(void)
{
    return poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) > 0;
}

/* Each state is kept for two opens, so that one whole call falls within it. */
static void *set_and_read(void *unused)
{
    const struct state first = state_of(opener);
    int status = open("/proc/self/status", O_RDONLY | O_CLOEXEC);

    for (size_t round = 0; !done; round++) {
        struct state wanted = first;
        size_t left_out = round % 4;

        if (CPU_COUNT(&wanted.processors) > 1)
            CPU_CLR(left_out, &wanted.processors);
        wanted.policy = round % 3 ? SCHED_OTHER : SCHED_BATCH;
        if (sched_setaffinity(opener, sizeof wanted.processors, &wanted.processors) < 0 ||
            sched_setscheduler(opener, wanted.policy, &(struct sched_param){0}) < 0)
            err(EXIT_FAILURE, "cannot set the opener's state");
        for (long until = opened + 2; opened < until && !done; usleep(1)) {
            expect_state(opener, &wanted);
            if (count_listed(status) != CPU_COUNT(&wanted.processors))
                errx(EXIT_FAILURE, "changed in /proc");
        }
    }
    return unused;
}

static void threads(long count)
{
    pthread_t other;

    pthread_create(&other, NULL, set_and_read, NULL);
    while (opened < count)
        open_once();
    done = true;
    pthread_join(other, NULL);
}

static void forks(long count)
{
    const struct state first = state_of(0);

    for (int status; count > 0; count--) {
        open_once();

        pid_t child = fork();
        open_once();
        expect_state(0, &first);
        if (child == 0)
            _exit(EXIT_SUCCESS);
        if (waitpid(child, &status, 0) < 0 || status != 0)
            exit(EXIT_FAILURE);
    }
}

static void told(void)
{
    open_once();
    printf("%d opening\n", opener);
    while (!has_input_ended())
        open_once();
    open_once();

    const struct state last = state_of(0);
    printf("%d processors\n", CPU_COUNT(&last.processors));
}

/* Says so when it has looked a hundred times during one open. */
static void *watch(void *first)
{
    for (long last = -1, looks = 0; !has_input_ended(); usleep(100)) {
        long now = opened;

        expect_state(opener, first);
        looks = now == last ? looks + 1 : 0;
        last = now;
        if (looks == 100)
            puts("held");
    }
    done = true;
    return NULL;
}

static void watched(void)
{
    struct state first = state_of(0);
    pthread_t other;

    open_once();
    pthread_create(&other, NULL, watch, &first);
    puts("opening");
    for (; !done; opened++) {
        close(open("file", O_RDONLY | O_CLOEXEC));
        expect_state(0, &first);
    }
    pthread_join(other, NULL);
}

int main(int argc, char **argv)
{
    setlinebuf(stdout);
    opener = gettid();
    if (argc == 3 && strcmp(argv[1], "threads") == 0)
        threads(strtol(argv[2], NULL, 10));
    else if (argc == 3 && strcmp(argv[1], "forks") == 0)
        forks(strtol(argv[2], NULL, 10));
    else if (argc == 2 && strcmp(argv[1], "told") == 0)
        told();
    else if (argc == 2 && strcmp(argv[1], "watched") == 0)
        watched();
    else
        errx(2, "usage: scheduling threads COUNT | forks COUNT | told | watched");
    puts("unchanged");
    return EXIT_SUCCESS;
}
