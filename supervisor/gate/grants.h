/*
 * What a run may use with no rule: the descriptors that it was given, and what it made itself. What
 * a process made is no grant to one that has fewer rights, so each comes with its `rank`, which
 * tracee/label.h gives. To a rank of 0, all that the run made is its own.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

enum {
    GRANT_READ = 1 << 0,
    GRANT_WRITE = 1 << 1,
    GRANT_TERMINAL = 1 << 2,
};

struct grants *grants_create(void);
void grants_free(struct grants *grants);

/* Notes a descriptor that the command will inherit. Before threads start. */
void grants_inherit(struct grants *grants, int fd);
/* How the object was inherited, or 0. */
unsigned grants_inherited(struct grants *grants, const struct stat *object);

/*
 * Notes a terminal or socket file as the run's, for as long as it exists. Takes the O_PATH
 * descriptor, which keeps the inode number from passing to a stranger's file.
 */
void grants_adopt_file(struct grants *grants, int fd, uint64_t rank);
bool grants_own_file(struct grants *grants, const struct stat *object, uint64_t rank);

/* A connection outlives its listener, so this is never forgotten. */
void grants_note_listener(struct grants *grants, uint16_t port);
bool grants_has_listened(struct grants *grants, uint16_t port);

/* What else the run can make, and which name or number it is known by. */
enum creation {
    CREATION_SOCKET,    /* its inode number */
    CREATION_PORT_HOLD, /* the same, of a socket by which the supervisor keeps a port for the run */
    CREATION_PORT,      /* the number of a TCP port that the kernel chose for it */
    CREATION_SHARED_MEMORY,
    CREATION_SEMAPHORES,
    CREATION_MESSAGES,
    CREATION_QUEUE,
};

void grants_adopt(struct grants *grants, enum creation creation, const void *name, size_t length,
                  uint64_t rank);
void grants_forget(struct grants *grants, enum creation creation, const void *name, size_t length);
bool grants_own(struct grants *grants, enum creation creation, const void *name, size_t length,
                uint64_t rank);
