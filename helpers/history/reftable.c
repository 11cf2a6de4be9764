/* Reads the blocks of refs at the start of a reftable, as git's technical/reftable describes them.
 */
#include "helpers/history/reftable.h"

#include <sodium.h>

#include "helpers/history/cursor.h"
#include "helpers/history/objects.h"

enum value_type {
    VALUE_DELETED,
    VALUE_ID,
    VALUE_PEELED_TAG,
    VALUE_SYMBOLIC,
};

static void read_record(struct git_cursor *position, size_t id_size, struct buffer *out)
{
    char hex[2 * SHA256_SIZE + 1];

    take_offset(position); /* how much of the name is the previous one's */
    uint64_t length_and_type = take_offset(position), type = length_and_type & 0x7;
    take_bytes(position, length_and_type >> 3);
    take_offset(position); /* when it was updated */

    const uint8_t *id =
        type == VALUE_ID || type == VALUE_PEELED_TAG ? take_bytes(position, type * id_size) : NULL;
    if (id)
        message_add_text(out, sodium_bin2hex(hex, sizeof hex, id, id_size));
    if (type == VALUE_SYMBOLIC)
        take_bytes(position, take_offset(position));
}

void reftable_list(struct field table, struct buffer *out)
{
    struct git_cursor position = {.bytes = {(const uint8_t *)table.data, table.length}};
    size_t id_size = SHA1_SIZE;

    take_bytes(&position, strlen("REFT"));
    uint64_t version = take_number(&position, 1);
    take_bytes(&position, 3 + 8 + 8); /* the size of a block, and the range of updates */
    if (version == 2 && take_number(&position, 4) == 0x73323536) /* "s256" */
        id_size = SHA256_SIZE;

    /* The first block's length takes in the file's header. A block ends in a table of restarts. */
    for (uint64_t start = 0; take_number(&position, 1) == 'r'; start = position.at) {
        uint64_t end = start + take_number(&position, 3);
        uint64_t restarts =
            take_number(&(struct git_cursor){.bytes = position.bytes, .at = end - 2}, 2);

        if (end > table.length || position.at + 3 * restarts + 2 > end)
            return;
        while (!position.failed && position.at < end - 3 * restarts - 2)
            read_record(&position, id_size, out);
        for (position.at = end; position.at < table.length && !table.data[position.at];)
            position.at++;
    }
}
