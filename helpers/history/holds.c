/* Whether a repository has a file's very content. */
#include "helpers/history/holds.h"

static bool holds_blob(struct objects *objects, size_t id_size, const char *bytes, size_t length)
{
    objects->id_size = id_size;

    struct object_id id = object_hash(objects, OBJECT_BLOB, bytes, length);
    AUTO_BUFFER struct buffer content = {0};

    return object_read(objects, &id, &content) == OBJECT_BLOB;
}

bool objects_hold_content(struct objects *objects, struct field content)
{
    AUTO_BUFFER struct buffer stored = {0};

    for (const char *c = content.data; c < content.data + content.length; c++)
        if (c[0] != '\r' || c[1] != '\n')
            buffer_add_byte(&stored, *c);
    for (size_t size = SHA1_SIZE; size <= SHA256_SIZE; size += SHA256_SIZE - SHA1_SIZE)
        if (holds_blob(objects, size, content.data, content.length) ||
            (stored.length < content.length &&
             holds_blob(objects, size, buffer_text(&stored), stored.length)))
            return true;
    return false;
}
