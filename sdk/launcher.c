/*
 * sysgate-sh and sysgate-bash in a wheel or an npm package, neither of which can hold a link. It
 * becomes the sysgate beside it and keeps its own name. A script in its place would change the
 * environment or the signals that the command inherits.
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

#define PROGRAM "sysgate"

int main(int argc, char **argv)
{
    char path[PATH_MAX + sizeof PROGRAM] = "";
    char *slash = readlink("/proc/self/exe", path, PATH_MAX) < 0 ? NULL : strrchr(path, '/');

    (void)argc;
    if (slash) {
        memcpy(slash + 1, PROGRAM, sizeof PROGRAM);
        execv(path, argv);
    }
    dprintf(STDERR_FILENO, "sysgate: cannot run %s: %s\n", slash ? path : PROGRAM, strerror(errno));
    return EXIT_OWN_FAILURE;
}
