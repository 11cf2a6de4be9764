/* Asks /proc what a descriptor stands for. */
#pragma once

#include <fcntl.h>

#include "preload/machine.h"

/* Returns the length of the path, which gets no NUL; or a negative errno. */
static inline long descriptor_path(int fd, char *out, size_t room)
{
    char link[] = "/proc/thread-self/fd/2147483647";
    char *end = link + sizeof "/proc/thread-self/fd/";

    for (int rest = fd; rest > 9; rest /= 10)
        end++;
    *end = '\0';
    do
        *--end = (char)('0' + fd % 10);
    while (fd /= 10);
    return kernel(SYS_readlinkat, AT_FDCWD, (long)link, (long)out, (long)room);
}
