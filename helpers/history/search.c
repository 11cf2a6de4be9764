/* Looks through commits, breadth first, so that the tips of all branches come before any past. */
#include "helpers/history/search.h"

#include "base/array.h"
#include "base/map.h"
#include "base/text.h"
#include "helpers/reader/protocol.h"

struct lead {
    struct object_id id;
    size_t mark; /* where the line is that it was reached from */
};

struct searcher {
    const struct objects *objects;
    const struct search *search;
    struct object_id blobs[2]; /* as it is, and with the line endings that git would store */
    struct map barred; /* for each commit, one more than where the first line is that bars it */
    struct lead *queue;
    size_t queued;
    struct map seen; /* commits, and trees with the rest of the path that was sought in them */
};

static void searcher_free(struct searcher *searcher)
{
    free(searcher->queue);
    map_free(&searcher->barred);
    map_free(&searcher->seen);
}

static bool is_new(struct searcher *searcher, const struct object_id *id, size_t rest)
{
    const struct {
        struct object_id id;
        size_t rest;
    } key = {*id, rest};
    bool *seen = map_add(&searcher->seen, &key, sizeof key), first = !*seen;

    *seen = true;
    return first;
}

static void meet(struct searcher *searcher, const char *hex, size_t mark)
{
    struct lead lead = {.mark = mark};

    if (!object_parse_id(searcher->objects, hex, &lead.id))
        return;

    const size_t *barred = map_find(&searcher->barred, &lead.id, sizeof lead.id);
    if ((barred && *barred <= mark) || !is_new(searcher, &lead.id, 0))
        return;
    searcher->queue = array_grow(searcher->queue, searcher->queued, sizeof lead);
    searcher->queue[searcher->queued++] = lead;
}

static const char *next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');

    return end + (*end != '\0');
}

/* An entry is "MODE NAME", a NUL and an id. Returns it, or NULL. */
static const char *find_entry(const struct buffer *tree, const char *name, size_t length,
                              size_t id_size, struct object_id *id)
{
    for (size_t at = 0; at < tree->length;) {
        const char *entry = tree->data + at, *own = strchrnul(entry, ' ');

        at += strlen(entry) + 1 + id_size;
        if (at <= tree->length && strlen(own) == length + 1 && memcmp(own + 1, name, length) == 0) {
            memcpy(id->bytes, tree->data + at - id_size, id_size);
            return entry;
        }
    }
    return NULL;
}

/* A program may come back without its right to run, and not the other way round. */
static bool has_mode(const char *entry, const char *mode)
{
    return text_after(entry, mode) ||
           (text_equal(mode, MODE_PLAIN) && text_after(entry, MODE_PROGRAM));
}

static bool tree_has_file(struct searcher *searcher, struct object_id id)
{
    AUTO_BUFFER struct buffer tree = {0};

    for (const char *rest = searcher->search->path.data; *rest; rest++) {
        size_t length = strcspn(rest, "/");

        if (!is_new(searcher, &id, strlen(rest)) ||
            object_read(searcher->objects, &id, &tree) != OBJECT_TREE)
            return false;

        const char *entry = find_entry(&tree, rest, length, searcher->objects->id_size, &id);
        rest += length;
        if (!entry || !*rest)
            return entry && has_mode(entry, searcher->search->mode.data) &&
                   (memcmp(&id, &searcher->blobs[0], sizeof id) == 0 ||
                    memcmp(&id, &searcher->blobs[1], sizeof id) == 0);
    }
    return false;
}

static bool visit(struct searcher *searcher, struct lead lead)
{
    struct object_id id = lead.id;
    AUTO_BUFFER struct buffer object = {0};
    enum object_type type = object_read(searcher->objects, &id, &object);
    const char *line = buffer_text(&object), *hex;

    if (type == OBJECT_TAG && (hex = text_after(line, "object ")))
        meet(searcher, hex, lead.mark);
    if (type != OBJECT_COMMIT || !(hex = text_after(line, "tree ")) ||
        !object_parse_id(searcher->objects, hex, &id))
        return false;
    while ((hex = text_after(line = next_line(line), "parent ")))
        meet(searcher, hex, lead.mark);
    return tree_has_file(searcher, id);
}

static void hash_content(struct searcher *searcher)
{
    struct field content = searcher->search->content;
    AUTO_BUFFER struct buffer stored = {0};

    for (const char *c = content.data; c < content.data + content.length; c++)
        if (c[0] != '\r' || c[1] != '\n')
            buffer_add_byte(&stored, *c);
    searcher->blobs[0] = object_hash(searcher->objects, OBJECT_BLOB, content.data, content.length);
    searcher->blobs[1] =
        object_hash(searcher->objects, OBJECT_BLOB, buffer_text(&stored), stored.length);
}

/* The latest marks are queued first, as they are the likeliest. */
static void take_marks(struct searcher *searcher)
{
    struct field marks = searcher->search->marks;
    struct object_id id;

    for (size_t at = marks.length; at-- > 0;)
        if (marks.data[at] == '-' && object_parse_id(searcher->objects, marks.data + at + 1, &id))
            *(size_t *)map_add(&searcher->barred, &id, sizeof id) = at + 1;
    for (size_t at = marks.length; at-- > 0;)
        if (marks.data[at] == '+')
            meet(searcher, marks.data + at + 1, at);
}

bool history_search(struct objects *objects, const struct search *search)
{
    CLEANUP(searcher_free)
    struct searcher searcher = {objects, search, .barred.value_size = sizeof(size_t),
                                .seen.value_size = sizeof(bool)};
    const char *first = strchrnul(search->marks.data, '+');

    objects->id_size = strcspn(first, "\n") > 1 + 2 * SHA1_SIZE ? SHA256_SIZE : SHA1_SIZE;
    hash_content(&searcher);
    if (!object_is_present(objects, &searcher.blobs[0]) &&
        !object_is_present(objects, &searcher.blobs[1]))
        return false;
    take_marks(&searcher);
    for (size_t i = 0; i < searcher.queued && i < MOST_COMMITS_SEARCHED; i++)
        if (visit(&searcher, searcher.queue[i]))
            return true;
    return false;
}
