/* How much room a file system has, and how much of it sysgate leaves to others. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/buffer.h"

/* A file system that does not say how large it is counts as having DISK_BOUNDLESS of each. */
struct disk {
    int64_t size, free; /* bytes */
    int64_t free_files;
};

#define DISK_BOUNDLESS (INT64_MAX / 16)

/* Of the file system that holds `fd`, as an ordinary user may use it. */
struct disk disk_measure(int fd);
/* With less than this free, the disk is as good as full. */
int64_t disk_spare(const struct disk *disk);
/* Whether so many bytes can be added with enough left for other work. A few need little left. */
bool disk_can_take(const struct disk *disk, int64_t bytes);
/* fallocate(), but past the limit on file sizes it gives -EFBIG and raises no signal. */
int disk_allocate(int fd, int mode, off_t start, off_t length);

/* The bytes that a copy of the file would take. Holes cost nothing. */
int64_t disk_weight(const struct stat *status);
/* As "12K" or "1.5G". */
void disk_add_size(struct buffer *out, uint64_t bytes);
