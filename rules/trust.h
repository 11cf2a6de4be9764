/*
 * The trust list: which sysgate.ini files the user has approved, and in what state.
 *
 * A seal is the digest of each file that was read, in order, joined by commas. So the seal of the
 * files read so far is a prefix of the whole, and each can be checked before it is parsed.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

void trust_seal_add(struct buffer *seal, const char *path, const char *bytes, size_t length);

struct trusted_file {
    char *path;
    char *seal;
    bool next; /* the seal is that of a replacement which was under way */
};

struct trust_list {
    struct trusted_file *files;
    size_t count;
};

#define AUTO_TRUST_LIST CLEANUP(trust_list_free)

int trust_list_read(struct trust_list *list, struct error *error);
/* The seal under which `path` is trusted, or NULL. */
const char *trust_list_find(const struct trust_list *list, const char *path);
void trust_list_free(struct trust_list *list);

/* Sets `*seal` to that under which `path` is trusted, or to NULL. The caller frees it. */
int trust_find(const char *path, char **seal, struct error *error);
/* Returns 1 if the file had been trusted, and 0 if not. */
int trust_revoke(const char *path, struct error *error);
int trust_each(void (*visit)(const char *path, void *context), void *context, struct error *error);

/*
 * Each locks the list until the descriptor that it returns is closed. Reading under a lock gives a
 * seal and a file that belong together. There is no lock to share before the first change.
 */
int trust_lock_shared(void);
int trust_lock(struct error *error);
/*
 * For the holder of trust_lock(). Trusts `path` under `seal`, or under `next` from the moment that
 * the file has those bytes, so that it can be replaced with no gap in trust. Either may be NULL.
 * Returns whether the path was listed.
 */
int trust_set(const char *path, const char *seal, const char *next, struct error *error);

/* A sysgate.ini and its includes, as they were read. */
struct trust_version {
    struct buffer seal;
    struct buffer texts; /* a string list: the path of each file, and then its text */
};

#define AUTO_TRUST_VERSION CLEANUP(trust_version_free)

void trust_version_add(struct trust_version *version, const char *path, const char *text,
                       size_t length);
void trust_version_free(struct trust_version *version);

/* Trusts `path` in that version, and keeps a copy of each of its files. */
int trust_grant(const char *path, const struct trust_version *version, struct error *error);

/* Keeps a file that has just been trusted. Without its copy, a review only shows no difference. */
void trust_keep_copy(const char *path, const char *text);
/* Adds the files of a seal to `texts`. False if one of them was not kept. */
bool trust_recall_copies(const char *seal, struct buffer *texts);
/* Removes the copies that the text of the list no longer names. */
void trust_prune_copies(const char *list_text);
