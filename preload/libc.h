/* The way to the program's own C library, whichever it is. */
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))
#define ALIAS(name, original) \
    extern __typeof__(original) EXPORTED name __attribute__((alias(#original)))

bool libc_is_glibc(void);
/*
 * Whether another library was preloaded after this one. If not, a hook on a plain system call makes
 * it directly, as each look-up of a function adds to the cost of every exec.
 */
bool libc_hides_others(void);
/* The function of that name which this library hides, or NULL. Not for a signal handler. */
void *libc_find(const char *name);
/* The functions that the program would have called without this library. */
int libc_sigaction(int number, const struct sigaction *action, struct sigaction *old);
ssize_t libc_sendmsg(int descriptor, const struct msghdr *message, int flags);
/* Not plain send(), which the program may have defined for itself. */
ssize_t libc_send(int descriptor, const void *bytes, size_t length, int flags);
int libc_open(const char *path, int flags, mode_t mode);
int libc_openat(int directory, const char *path, int flags, mode_t mode);
int libc_access(const char *path, int mode);
FILE *libc_fopen(const char *path, const char *mode);
DIR *libc_opendir(const char *path);

/* How opendir() opens, and what it does next with the descriptor or the -1. */
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NONBLOCK | O_CLOEXEC)
DIR *folder_from(int fd);
