/*
 * Gets at files by their real paths, following no symlink. Where the user owns something but its
 * mode is in the way, the mode is widened for as long as it takes.
 */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/path.h"

/* A folder, held open. Reaches must end in the opposite order to that in which they began. */
struct reach {
    int fd; /* O_PATH */
    struct widening {
        int fd;
        mode_t mode;
    } * widenings;
    size_t count;
};

#define AUTO_REACH CLEANUP(reach_end)
#define REACH_EMPTY ((struct reach){.fd = -1})

/* `needs` is S_IXUSR, with S_IRUSR to list the folder or S_IWUSR to change its names. */
int reach_folder(struct reach *reach, const char *path, mode_t needs);
/* The same for the folder that holds `path`. */
int reach_parent(struct reach *reach, const char *path, mode_t needs);
void reach_end(struct reach *reach);

/* Opens a regular file, and nothing else, with O_RDONLY or O_WRONLY. Its atime is left alone. */
int reach_open(int folder, const char *name, int access);
int reach_open_path(const char *path, int access);
int reach_stat(const char *path, struct stat *out);

/*
 * Visits the entries of the folder at `path`, and the entries of each folder among them for which
 * `visit` returns 1. A negative result ends the walk. Returns that, or the first failure to list.
 */
struct sighting {
    const char *path;
    int folder;
    ino_t inode;
};

typedef int visitor(const struct sighting *sighting, void *context);
int reach_walk(const char *path, visitor *visit, void *context);
