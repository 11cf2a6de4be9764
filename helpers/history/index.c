/* Reads git's index. */
#include "helpers/history/index.h"

#include <sodium.h>
#include <string.h>

#include "helpers/history/objects.h"

enum {
    BYTES_BEFORE_MODE = 24, /* two times, a device and an inode */
    BYTES_AFTER_MODE = 12,  /* an owner, a group and a size */
    MODE_SUBMODULE = 0160000,
    HAS_MORE_FLAGS = 0x4000,
    NAME_LENGTH_BITS = 0xfff,
    NOT_CHECKED_OUT = 0x4000 | 0x2000, /* among those further flags: sparse, or not yet added */
    PREFIXED_VERSION = 4,
};

struct index_reading {
    struct git_cursor position;
    size_t id_size;
    uint64_t version;
    crypto_generichash_state digest;
    object_visitor *visit; /* or NULL */
    void *context;
};

/* Takes the bytes up to and with the next `end`, and returns how many came before that. */
static size_t take_through(struct git_cursor *position, char end)
{
    const uint8_t *start = take_bytes(position, 0);
    const uint8_t *found = start ? memchr(start, end, position->bytes.length - position->at) : NULL;

    take_bytes(position, found ? (uint64_t)(found - start) + 1 : UINT64_MAX);
    return found ? (size_t)(found - start) : 0;
}

static void digest_since(struct index_reading *reading, uint64_t start)
{
    if (!reading->position.failed)
        crypto_generichash_update(&reading->digest, reading->position.bytes.data + start,
                                  reading->position.at - start);
}

static void read_entry(struct index_reading *reading)
{
    struct git_cursor *position = &reading->position;
    uint64_t start = position->at;

    take_bytes(position, BYTES_BEFORE_MODE);
    uint64_t mode = take_number(position, 4);
    digest_since(reading, position->at - 4);
    take_bytes(position, BYTES_AFTER_MODE);

    uint64_t meaning = position->at;
    const uint8_t *id = take_bytes(position, reading->id_size);
    uint64_t flags = take_number(position, 2);
    uint64_t more_flags = flags & HAS_MORE_FLAGS ? take_number(position, 2) : 0;
    if (reading->version == PREFIXED_VERSION)
        take_offset(position);

    size_t length = take_through(position, '\0');
    digest_since(reading, meaning);
    if (reading->version != PREFIXED_VERSION) {
        position->failed |= length < NAME_LENGTH_BITS && length != (flags & NAME_LENGTH_BITS);
        take_bytes(position, (8 - (position->at - start) % 8) % 8);
    }
    if (reading->visit && !position->failed && mode != MODE_SUBMODULE &&
        !(more_flags & NOT_CHECKED_OUT))
        reading->visit((struct bytes){id, reading->id_size}, reading->context);
}

/* Each is a name, two counts and, unless the first count is negative, a tree. */
static void visit_cached_trees(const struct index_reading *reading, struct bytes trees)
{
    for (struct git_cursor position = {.bytes = trees};
         !position.failed && position.at < trees.length;) {
        take_through(&position, '\0');

        bool is_valid = take_number(&position, 1) != '-';
        take_through(&position, '\n');

        const uint8_t *id = is_valid ? take_bytes(&position, reading->id_size) : NULL;
        if (id)
            reading->visit((struct bytes){id, reading->id_size}, reading->context);
    }
}

/* One whose name starts with a capital is only a cache. */
static void read_extension(struct index_reading *reading)
{
    struct git_cursor *position = &reading->position;
    uint64_t start = position->at;
    const uint8_t *name = take_bytes(position, 4);
    uint64_t size = take_number(position, 4);
    const uint8_t *content = take_bytes(position, size);

    if (!content || !name)
        return;
    if (name[0] < 'A' || name[0] > 'Z')
        digest_since(reading, start);
    if (reading->visit && memcmp(name, "TREE", 4) == 0)
        visit_cached_trees(reading, (struct bytes){content, size});
}

static bool read_all(struct index_reading *reading, struct bytes index)
{
    struct git_cursor *position = &reading->position;

    if (index.length < reading->id_size)
        return false;
    *position = (struct git_cursor){.bytes = {index.data, index.length - reading->id_size}};
    crypto_generichash_init(&reading->digest, NULL, 0, INDEX_DIGEST_SIZE);

    const uint8_t *signature = take_bytes(position, 4);
    reading->version = take_number(position, 4);
    if (!signature || memcmp(signature, "DIRC", 4) != 0 || reading->version < 2 ||
        reading->version > PREFIXED_VERSION)
        return false;
    for (uint64_t left = take_number(position, 4); left && !position->failed; left--)
        read_entry(reading);
    while (!position->failed && position->at < position->bytes.length)
        read_extension(reading);
    return !position->failed;
}

/* The file does not say how long an id is, but it makes sense with only one length. */
static bool find_id_size(struct index_reading *reading, struct bytes index)
{
    reading->id_size = SHA1_SIZE;
    if (read_all(reading, index))
        return true;
    reading->id_size = SHA256_SIZE;
    return read_all(reading, index);
}

bool index_digest(struct bytes index, uint8_t out[INDEX_DIGEST_SIZE])
{
    struct index_reading reading = {0};

    return find_id_size(&reading, index) &&
           crypto_generichash_final(&reading.digest, out, INDEX_DIGEST_SIZE) == 0;
}

void index_visit_objects(struct bytes index, object_visitor *visit, void *context)
{
    struct index_reading reading = {.context = context};

    if (!find_id_size(&reading, index))
        return;
    reading.visit = visit;
    read_all(&reading, index);
}
