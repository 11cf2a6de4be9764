/* Looks for the objects that an older ref, log or index names. */
#include "helpers/history/missing.h"

#include <sodium.h>

#include "base/map.h"
#include "helpers/history/index.h"

struct object_search {
    struct objects *objects;
    struct map seen;
    struct buffer *out; /* NULL while the present version is read, and once one is found */
};

/* What the present version names is no worse for going back, whether it is there or not. */
static void consider(struct bytes id, void *context)
{
    struct object_search *inquiry = context;
    struct object_id padded = {{0}};
    char hex[2 * sizeof padded.bytes + 1];

    if (sodium_is_zero(id.data, id.length) || map_find(&inquiry->seen, id.data, id.length))
        return;
    map_add(&inquiry->seen, id.data, id.length);
    memcpy(padded.bytes, id.data, id.length);
    inquiry->objects->id_size = id.length;
    if (inquiry->out && !object_is_present(inquiry->objects, &padded)) {
        message_add_text(inquiry->out, sodium_bin2hex(hex, sizeof hex, id.data, id.length));
        inquiry->out = NULL;
    }
}

/* A ref has one id, a log's line starts with two, and a packed tag's target follows a "^". */
static void consider_line(struct object_search *inquiry, const char *line)
{
    uint8_t id[SHA256_SIZE];

    line += *line == '^';
    for (int word = 0; word < 2; word++) {
        size_t digits = strspn(line, "0123456789abcdef");

        if ((digits != (size_t)2 * SHA1_SIZE && digits != (size_t)2 * SHA256_SIZE) ||
            sodium_hex2bin(id, sizeof id, line, digits, NULL, NULL, NULL) < 0)
            return;
        consider((struct bytes){id, digits / 2}, inquiry);
        line += digits + (line[digits] == ' ');
    }
}

static void consider_all(struct object_search *inquiry, struct field file)
{
    index_visit_objects((struct bytes){(const uint8_t *)file.data, file.length}, consider, inquiry);
    if (strncmp(file.data, "DIRC", 4) == 0)
        return;
    for (const char *line = file.data, *end = line + file.length; line;) {
        consider_line(inquiry, line);
        line = memchr(line, '\n', (size_t)(end - line));
        line = line ? line + 1 : NULL;
    }
}

void missing_find(struct objects *objects, struct field old, struct field present,
                  struct buffer *out)
{
    struct object_search inquiry = {objects, .seen.value_size = 1};

    consider_all(&inquiry, present);
    inquiry.out = out;
    consider_all(&inquiry, old);
    map_free(&inquiry.seen);
}
