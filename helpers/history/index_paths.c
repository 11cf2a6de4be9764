/*
 * Finds paths that have no business in an index. What counts is what git would make of the bytes,
 * so this reads as leniently as git does, and with both lengths of id, since a run can change which
 * the repository has.
 */
#include "helpers/history/index_paths.h"

#include <ctype.h>
#include <fnmatch.h>
#include <sys/param.h>

#include "base/memory.h"
#include "helpers/history/objects.h"

enum {
    HEADER_SIZE = 12,
    BYTES_BEFORE_ID = 40,
    HAS_MORE_FLAGS = 0x4000,
    KNOWN_MORE_FLAGS = 0x6000,
    NAME_LENGTH_BITS = 0xfff,
    PREFIXED_VERSION = 4,
};

struct layout {
    struct bytes index;
    size_t id_size;
    bool is_prefixed;
};

/* Read with the wrong length of id, an honest index may seem to have a name that starts with "/".
 */
static bool is_stray(const char *path)
{
    if (path[0] == '/')
        return isprint((unsigned char)path[1]) && strchr(path + 1, '/');
    return strpbrk(path, ".~") &&
           fnmatch("?(*/)@(..|.git*([. ])|git~1)?(/*)", path, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* Turns `name` from the last entry's into this one's. False if git would give up. */
static bool read_name(const struct layout *layout, struct git_cursor *position, struct buffer *name)
{
    uint64_t start = position->at;

    take_bytes(position, BYTES_BEFORE_ID + layout->id_size);

    uint64_t flags = take_number(position, 2), length = flags & NAME_LENGTH_BITS;
    if (flags & HAS_MORE_FLAGS && take_number(position, 2) & ~(uint64_t)KNOWN_MORE_FLAGS)
        return false;

    uint64_t dropped = layout->is_prefixed ? take_offset(position) : name->length;
    if (position->failed || (name->length && dropped > name->length))
        return false;
    buffer_truncate(name, name->length - MIN(dropped, name->length));

    const char *rest = (const char *)layout->index.data + position->at;
    size_t left = layout->index.length - position->at;
    length = length == NAME_LENGTH_BITS ? strnlen(rest, left) : length - MIN(length, name->length);
    /* Git copies the byte after the name too, and takes it to be a NUL. */
    buffer_add(name, rest, MIN(length + 1, left));
    if (length < left && rest[length] == '\0')
        buffer_truncate(name, name->length - 1);
    position->at += length + 1;
    if (!layout->is_prefixed)
        position->at = start + roundup(position->at - start, 8UL);
    position->at = MIN(position->at, layout->index.length);
    return true;
}

static char *find_among(const struct layout *layout, uint64_t offset, uint64_t count)
{
    struct git_cursor position = {.bytes = layout->index};
    AUTO_BUFFER struct buffer name = {0};
    AUTO_FREE char *stray = NULL;

    for (take_bytes(&position, offset); count > 0; count--) {
        /* Git reads on into the zeros that follow the file in its last page. */
        if (!read_name(layout, &position, &name))
            return position.failed && stray && stray[0] != '/' ? take_pointer(&stray) : NULL;
        if (!stray && is_stray(buffer_text(&name)))
            stray = must_copy(name.data);
    }
    return take_pointer(&stray);
}

/* With several threads, git reads the blocks that a table lists, wherever those lie. */
static char *find_in_blocks(const struct layout *layout)
{
    const uint8_t *const end = layout->index.data + layout->index.length;
    char *stray = NULL;

    for (const uint8_t *table = layout->index.data;
         !stray && (table = memmem(table, (size_t)(end - table), "IEOT", 4)); table++) {
        struct git_cursor position = {.bytes = {table + 4, (size_t)(end - table - 4)}};
        uint64_t size = take_number(&position, 4);

        if (take_number(&position, 4) != 1)
            continue;
        while (!stray && !position.failed && position.at < size) {
            uint64_t offset = take_number(&position, 4);

            stray = find_among(layout, offset, take_number(&position, 4));
        }
    }
    return stray;
}

char *index_find_stray_path(struct bytes index)
{
    struct git_cursor header = {.bytes = index};

    take_bytes(&header, 4);

    bool is_prefixed = take_number(&header, 4) == PREFIXED_VERSION;
    uint64_t count = take_number(&header, 4);
    const struct layout sha1 = {index, SHA1_SIZE, is_prefixed};
    const struct layout sha256 = {index, SHA256_SIZE, is_prefixed};

    return find_among(&sha1, HEADER_SIZE, count)
               ?: find_among(&sha256, HEADER_SIZE, count)
               ?: find_in_blocks(&sha1) ?: find_in_blocks(&sha256);
}
