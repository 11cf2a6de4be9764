/* Opening by path and by descriptor. Each result is close-on-exec, or a negative errno. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

enum {
    LONGEST_PATH = 32 << 10
};

/* openat2. */
int open_resolving(int directory, const char *path, int64_t flags, mode_t mode, unsigned resolve);
/* The folder at an absolute path of any length, with O_PATH, following no symlink. */
int open_deep_folder(const char *path);

/* A path by which a process reaches its own descriptor, for calls that take only paths. */
struct handle {
    char path[32];
};

struct handle handle_of(int fd);
