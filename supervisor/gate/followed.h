/*
 * The files that the user's own settings name: git's includes and hooks, a CA bundle. A run may use
 * them where only the default objects. The settings are read when that first happens, so a run that
 * stays within its rules never pays for them.
 */
#pragma once

#include <pthread.h>

#include "helpers/reader/protocol.h"
#include "rules/decision.h"

enum {
    LARGEST_FOLLOWED_FILE = 8 << 20
};

struct followed_path {
    char *path; /* real */
    enum setting_role role;
    char *named_by; /* the key and its file, or the rule, for a person */
};

/* Zeroed, it is ready. */
struct followed {
    pthread_mutex_t lock;
    bool is_gathered; /* and from then on nothing here changes */
    struct followed_path *paths;
    size_t count;
};

struct gate;

void followed_free(struct followed *followed);

/* The real path of a settings file; NULL if a run could have written it, or the way to it. */
char *followed_trusted_path(const struct gate *gate, const char *path);
/* Reads a regular file. False if that fails, or it holds a private key. */
bool followed_read_keyless(const char *real, struct buffer *text);

/* What names the subject of a read or an exec, or NULL. Any thread may ask. */
const struct followed_path *followed_find(struct gate *gate, const struct facts *facts);
/* The cache, moved by a tool's settings, that holds the real path; or NULL. It opens nothing. */
const char *followed_cache_of(struct gate *gate, const char *path);
