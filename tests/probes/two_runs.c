/*
 * The two sides of a race between runs. Each goes on until the file "stop" exists.
 *
 *     two_runs plant     makes stage/tasks, over and over
 *     two_runs promote   renames stage to guarded, and prints "won" if that then holds a file
 *     two_runs climb     reads ../../outside/file from a/b, and prints what it gets
 *     two_runs lift      renames a/b to b and back
 *
 * Each makes "stop" once it has won, or has done TRIES rounds if that is given after its name.
 */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"

static int top;

static bool plant(void)
{
    close(open("stage/tasks", O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
    unlink("stage/tasks");
    return false;
}

/* It is not looked at until the other side's call has had time to end. */
static bool promote(void)
{
    struct stat status;

    mkdir("stage", 0755);
    if (rename("stage", "guarded") < 0)
        return false;
    usleep(100);
    return rmdir("guarded") < 0 && stat("guarded/tasks", &status) == 0 && puts("won") >= 0;
}

static bool climb(void)
{
    char text[64];
    int fd = open("../../outside/file", O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, text, sizeof text);

    close(fd);
    return length > 0 && write(STDOUT_FILENO, text, (size_t)length) > 0;
}

static bool lift(void)
{
    if (rename("a/b", "b") < 0 || rename("b", "a/b") < 0)
        err(EXIT_FAILURE, "rename");
    return false;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        bool (*round)(void);
    } sides[] = {{"plant", plant}, {"promote", promote}, {"climb", climb}, {"lift", lift}};
    long left = argc > 2 ? strtol(argv[2], NULL, 10) : LONG_MAX;
    bool (*round)(void) = NULL;
    struct stat status;

    for (size_t i = 0; argc > 1 && i < COUNT_OF(sides); i++)
        round = text_equal(argv[1], sides[i].name) ? sides[i].round : round;
    top = open(".", O_PATH | O_CLOEXEC);
    if (!round)
        errx(EXIT_FAILURE, "usage: two_runs plant|promote|climb|lift [TRIES]");
    while (round == climb && chdir("a/b") < 0)
        continue;
    fputs("ready\n", stderr);
    while (left-- > 0 && fstatat(top, "stop", &status, 0) < 0 && !round())
        continue;
    close(openat(top, "stop", O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
    return EXIT_SUCCESS;
}
