/* Names, reads and writes sysgate's own files. An int is 0 or a negative errno. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#include "base/buffer.h"

/* By this name it is the running program even if the file has been replaced since. */
#define FILE_OWN_PROGRAM "/proc/self/exe"

/* Adds everything up to the end of the file; -EFBIG if that passes the buffer's cap. */
int file_read_all(int fd, struct buffer *out);
/* The same for a path, which starts at the directory `directory` (or AT_FDCWD). */
int file_read(int directory, const char *path, struct buffer *out);
/* Waits for room if the descriptor is non-blocking. */
int file_write_all(int fd, const void *bytes, size_t length);
/* Writes what a non-blocking descriptor takes now, and removes that from `unsent`. */
int file_write_some(int fd, struct buffer *unsent);
/* Replaces the file in one step: a reader, or a crash, sees the old contents or the new. */
int file_replace(const char *path, const void *bytes, size_t length, mode_t mode);
/* Makes the folder and any that are missing above it. */
int file_make_folders(const char *path, mode_t mode);
/* Starts a relative path at the current directory, and follows no link. NULL if that is gone. */
char *file_absolute(const char *path);
/* The absolute name that this program was started by, links and all, or NULL. */
char *file_own_name(void);
/* The path that a shell would run for a name with no slash, or NULL. The caller frees it. */
char *file_find_program(const char *name, bool absolute_only);
