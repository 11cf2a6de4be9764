/*
 * Reads git's objects, loose or packed, as gitformat-pack(5) describes them. A run may have written
 * any of these files, so an object counts only if its bytes have the hash that it was asked for by.
 */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

enum {
    SHA1_SIZE = 20,
    SHA256_SIZE = 32,
};

/* Git's own numbers. */
enum object_type {
    OBJECT_NONE,
    OBJECT_COMMIT,
    OBJECT_TREE,
    OBJECT_BLOB,
    OBJECT_TAG,
};

struct object_id {
    uint8_t bytes[SHA256_SIZE]; /* padded with zeros */
};

struct objects {
    /* Opens a file of the objects folder, or returns -1. */
    int (*fetch)(const char *name);
    size_t id_size;
    struct pack *packs;
    size_t pack_count;
};

#define AUTO_OBJECTS CLEANUP(objects_free)

void objects_add_pack(struct objects *objects, const char *name);
void objects_free(struct objects *objects);

bool object_parse_id(const struct objects *objects, const char *hex, struct object_id *out);
struct object_id object_hash(const struct objects *objects, enum object_type type,
                             const void *bytes, size_t length);
/* Whether a file claims to have it. */
bool object_is_present(const struct objects *objects, const struct object_id *id);
/* Replaces `out` with its content. OBJECT_NONE if it is missing, damaged or too large. */
enum object_type object_read(const struct objects *objects, const struct object_id *id,
                             struct buffer *out);
