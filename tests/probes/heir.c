/*
 * Has a process take the id of one that has only just ended, many times over.
 *
 *     heir COMMAND...     runs it, and meanwhile sets the next id of its process namespace
 *     heir above FILE     in that command: starts "heir below", and forks the processes that end
 *     heir below FILE     forks their heirs, and prints whether any of them "opened" the file
 *
 * Each of the three waits for its turn on a pipe.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"

enum {
    ROUNDS = 40,
    EXIT_STRANGER = 2, /* it has another id */
    EXIT_TROUBLE = 3,
    ID = 1000,

    /* The end to read of each one's pipe. The other is next. */
    SETTER = 20,
    ABOVE = 22,
    BELOW = 24,
};

static void pass_turn(int to)
{
    if (write(to + 1, &(char){0}, 1) != 1)
        err(EXIT_TROUBLE, "write");
}

static bool await_turn(int own)
{
    return read(own, &(char){0}, 1) == 1;
}

static int open_in_child(const char *file)
{
    int status;
    pid_t child = fork();

    if (child == 0)
        _exit(getpid() != ID ? EXIT_STRANGER : open(file, O_RDONLY) < 0);
    if (child < 0 || waitpid(child, &status, 0) < 0)
        err(EXIT_TROUBLE, "fork");
    return WEXITSTATUS(status);
}

static int set_ids(char **command)
{
    int last = open("/proc/sys/kernel/ns_last_pid", O_WRONLY | O_CLOEXEC), ends[2];

    for (int fd = SETTER; fd <= BELOW; fd += 2)
        if (pipe2(ends, O_CLOEXEC) < 0 || dup2(ends[0], fd) < 0 || dup2(ends[1], fd + 1) < 0)
            err(EXIT_TROUBLE, "pipe");
    if (fork() == 0) {
        execvp(command[0], command);
        err(EXIT_TROUBLE, "%s", command[0]);
    }
    for (int turn = 0; turn < 2 * ROUNDS && await_turn(SETTER); turn++) {
        if (lseek(last, 0, SEEK_SET) < 0 || dprintf(last, "%d", ID - 1) < 0)
            err(EXIT_TROUBLE, "ns_last_pid");
        pass_turn(turn % 2 ? BELOW : ABOVE);
    }
    return wait(NULL) < 0;
}

static int act_above(const char *file)
{
    if (fork() == 0) {
        execl("/proc/self/exe", "heir", "below", file, NULL);
        err(EXIT_TROUBLE, "exec");
    }
    for (int round = 0; round < ROUNDS && await_turn(ABOVE); round++) {
        open_in_child(file);
        pass_turn(SETTER);
    }
    return wait(NULL) < 0;
}

static int act_below(const char *file)
{
    int counts[EXIT_TROUBLE + 1] = {0};

    for (int round = 0; round < ROUNDS; round++) {
        pass_turn(SETTER);
        await_turn(BELOW);
        counts[open_in_child(file)]++;
    }
    return puts(counts[EXIT_SUCCESS] ? "opened" : counts[EXIT_FAILURE] ? "refused" : "no heir") < 0;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(EXIT_TROUBLE, "usage: heir COMMAND...");
    if (text_equal(argv[1], "above"))
        return act_above(argv[2]);
    return text_equal(argv[1], "below") ? act_below(argv[2]) : set_ids(argv + 1);
}
