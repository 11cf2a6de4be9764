/* Whether anybody at all has a file open, or mapped, for writing. */
#pragma once

enum writers {
    WRITERS_NONE,
    WRITERS_SOME,
    WRITERS_UNKNOWN,
};

/* As the supervisor. Meanwhile, an open for writing waits, or with O_NONBLOCK fails. */
enum writers writers_find(int pin);
/* The same for a name that has just been seen to hold a regular file. */
enum writers writers_find_at(int folder, const char *name);
