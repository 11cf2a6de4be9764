/* Reads git's objects. */
#include "helpers/history/objects.h"

#include <limits.h>
#include <sha1.h>
#include <sodium.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <zlib.h>

#include "base/array.h"
#include "base/text.h"
#include "helpers/history/cursor.h"

enum {
    DELTA_BY_OFFSET = 6,
    DELTA_BY_ID = 7,
    LONGEST_DELTA_CHAIN = 1000,
    INDEX_FANOUT = 8,
    INDEX_IDS = INDEX_FANOUT + 256 * 4,
    INFLATED_AT_ONCE = 16 << 10,
};

struct pack {
    struct bytes index, data;
};

static const char *const type_names[] = {"", "commit", "tree", "blob", "tag"};

static struct bytes map_file(const struct objects *objects, const char *name)
{
    AUTO_CLOSE int fd = objects->fetch(name);
    off_t size = fd < 0 ? 0 : lseek(fd, 0, SEEK_END);
    void *data = size > 0 ? mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;

    return data == MAP_FAILED ? (struct bytes){0} : (struct bytes){data, (size_t)size};
}

static void unmap(struct bytes *bytes)
{
    if (bytes->data)
        munmap((void *)bytes->data, bytes->length);
}

void objects_add_pack(struct objects *objects, const char *name)
{
    AUTO_FREE char *index = must_format("pack/%s.idx", name);
    AUTO_FREE char *data = must_format("pack/%s.pack", name);

    objects->packs = array_grow(objects->packs, objects->pack_count, sizeof *objects->packs);
    objects->packs[objects->pack_count++] =
        (struct pack){map_file(objects, index), map_file(objects, data)};
}

void objects_free(struct objects *objects)
{
    for (size_t i = 0; i < objects->pack_count; i++) {
        unmap(&objects->packs[i].index);
        unmap(&objects->packs[i].data);
    }
    free(objects->packs);
}

bool object_parse_id(const struct objects *objects, const char *hex, struct object_id *out)
{
    size_t digits = 2 * objects->id_size;

    *out = (struct object_id){{0}};
    return strspn(hex, "0123456789abcdef") == digits &&
           sodium_hex2bin(out->bytes, sizeof out->bytes, hex, digits, NULL, NULL, NULL) == 0;
}

struct object_id object_hash(const struct objects *objects, enum object_type type,
                             const void *bytes, size_t length)
{
    AUTO_FREE char *header = must_format("%s %zu", type_names[type], length);
    struct object_id id = {{0}};

    if (objects->id_size == SHA1_SIZE) {
        SHA1_CTX state;

        SHA1Init(&state);
        SHA1Update(&state, (const uint8_t *)header, strlen(header) + 1);
        SHA1Update(&state, bytes, length);
        SHA1Final(id.bytes, &state);
    } else {
        crypto_hash_sha256_state state;

        crypto_hash_sha256_init(&state);
        crypto_hash_sha256_update(&state, (const uint8_t *)header, strlen(header) + 1);
        crypto_hash_sha256_update(&state, bytes, length);
        crypto_hash_sha256_final(&state, id.bytes);
    }
    return id;
}

static bool inflate_from(struct git_cursor position, struct buffer *out)
{
    z_stream stream = {.next_in = (uint8_t *)take_bytes(&position, 0)};
    int status = position.failed ? Z_DATA_ERROR : inflateInit(&stream);

    if (status != Z_OK)
        return false;
    stream.avail_in = (unsigned)MIN(position.bytes.length - position.at, UINT_MAX);
    buffer_truncate(out, 0);
    while (status == Z_OK && (stream.next_out = (uint8_t *)buffer_reserve(out, INFLATED_AT_ONCE))) {
        stream.avail_out = INFLATED_AT_ONCE;
        status = inflate(&stream, Z_NO_FLUSH);
        buffer_advance(out, INFLATED_AT_ONCE - stream.avail_out);
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END;
}

static struct bytes map_loose(const struct objects *objects, const struct object_id *id)
{
    char hex[2 * sizeof id->bytes + 1];

    sodium_bin2hex(hex, sizeof hex, id->bytes, objects->id_size);

    AUTO_FREE char *name = must_format("%.2s/%s", hex, hex + 2);
    return map_file(objects, name);
}

static enum object_type read_loose(const struct objects *objects, const struct object_id *id,
                                   struct buffer *out)
{
    CLEANUP(unmap) struct bytes file = map_loose(objects, id);
    AUTO_BUFFER struct buffer whole = {0};

    if (!inflate_from((struct git_cursor){.bytes = file}, &whole))
        return OBJECT_NONE;

    size_t header = strlen(buffer_text(&whole)) + 1;
    for (enum object_type type = OBJECT_COMMIT; type <= OBJECT_TAG; type++) {
        if (header <= whole.length && text_after(whole.data, type_names[type])) {
            buffer_truncate(out, 0);
            buffer_add(out, whole.data + header, whole.length - header);
            return type;
        }
    }
    return OBJECT_NONE;
}

static uint64_t number_at(struct bytes bytes, uint64_t at, size_t size)
{
    return take_number(&(struct git_cursor){.bytes = bytes, .at = at}, size);
}

/* By an index of version 2: sorted ids, their checksums, their offsets, and the large offsets. */
static uint64_t find_in_pack(const struct pack *pack, const uint8_t *id, size_t id_size)
{
    uint64_t count = number_at(pack->index, INDEX_IDS - 4, 4);
    uint64_t offsets = INDEX_IDS + count * (id_size + 4);

    for (uint64_t low = 0, high = count; low < high;) {
        uint64_t middle = (low + high) / 2;
        const uint8_t *other = take_bytes(
            &(struct git_cursor){.bytes = pack->index, .at = INDEX_IDS + middle * id_size},
            id_size);
        int order = other ? memcmp(id, other, id_size) : -1;

        if (order == 0) {
            uint64_t offset = number_at(pack->index, offsets + middle * 4, 4);

            return offset >> 31
                       ? number_at(pack->index, offsets + count * 4 + (offset & INT32_MAX) * 8, 8)
                       : offset;
        }
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return 0;
}

/* The little-endian numbers that sizes are given in. They are not needed, as the hash is checked.
 */
static void skip_size(struct git_cursor *position)
{
    while (take_number(position, 1) & 0x80)
        continue;
}

/* Takes as many bytes of a little-endian number as `present` has bits for. */
static uint64_t take_sparse(struct git_cursor *position, uint64_t present)
{
    uint64_t number = 0;

    for (int shift = 0; present; present >>= 1, shift += 8)
        if (present & 1)
            number |= take_number(position, 1) << shift;
    return number;
}

static struct bytes bytes_of(const struct buffer *buffer)
{
    return (struct bytes){(const uint8_t *)buffer_text(buffer), buffer->length};
}

static bool apply_delta(struct buffer *object, const struct buffer *delta)
{
    AUTO_BUFFER struct buffer base = *object;
    struct git_cursor steps = {.bytes = bytes_of(delta)};

    *object = (struct buffer){0};
    skip_size(&steps);
    skip_size(&steps);
    while (!steps.failed && steps.at < delta->length && !object->overflowed) {
        uint64_t step = take_number(&steps, 1), length = step;
        struct git_cursor copied = {.bytes = bytes_of(&base)};

        if (step & 0x80) {
            copied.at = take_sparse(&steps, step & 0xf);
            length = take_sparse(&steps, step >> 4 & 0x7) ?: 0x10000;
        }

        const uint8_t *bytes = take_bytes(step & 0x80 ? &copied : &steps, length);
        if (!bytes)
            return false;
        buffer_add(object, bytes, length);
    }
    return !steps.failed && !object->overflowed;
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is capped
static enum object_type read_packed(const struct pack *pack, size_t id_size, uint64_t offset,
                                    int depth, struct buffer *out)
{
    struct git_cursor position = {.bytes = pack->data, .at = offset};
    uint64_t type = number_at(pack->data, offset, 1) >> 4 & 0x7, base = 0;

    if (!offset || depth > LONGEST_DELTA_CHAIN)
        return OBJECT_NONE;
    skip_size(&position);
    if (type <= OBJECT_TAG)
        return inflate_from(position, out) ? (enum object_type)type : OBJECT_NONE;

    const uint8_t *base_id = type == DELTA_BY_ID ? take_bytes(&position, id_size) : NULL;
    if (base_id)
        base = find_in_pack(pack, base_id, id_size);
    else if (type == DELTA_BY_OFFSET)
        base = offset - take_offset(&position);

    AUTO_BUFFER struct buffer delta = {0};
    enum object_type found = read_packed(pack, id_size, base, depth + 1, out);
    return found && inflate_from(position, &delta) && apply_delta(out, &delta) ? found
                                                                               : OBJECT_NONE;
}

bool object_is_present(const struct objects *objects, const struct object_id *id)
{
    for (size_t i = 0; i < objects->pack_count; i++)
        if (find_in_pack(&objects->packs[i], id->bytes, objects->id_size))
            return true;

    CLEANUP(unmap) struct bytes file = map_loose(objects, id);
    return file.data;
}

enum object_type object_read(const struct objects *objects, const struct object_id *id,
                             struct buffer *out)
{
    enum object_type type = OBJECT_NONE;

    for (size_t i = 0; !type && i < objects->pack_count; i++) {
        const struct pack *pack = &objects->packs[i];

        type = read_packed(pack, objects->id_size, find_in_pack(pack, id->bytes, objects->id_size),
                           0, out);
    }
    if (!type)
        type = read_loose(objects, id, out);
    if (!type)
        return OBJECT_NONE;

    struct object_id actual = object_hash(objects, type, buffer_text(out), out->length);
    return memcmp(&actual, id, sizeof actual) == 0 ? type : OBJECT_NONE;
}
