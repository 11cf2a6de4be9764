/* Looks through commits, breadth first, so that the tips of all branches come before any past. */
#include "helpers/history/search.h"

#include "base/array.h"
#include "base/map.h"
#include "base/text.h"
#include "helpers/history/merge.h"
#include "helpers/reader/protocol.h"

#define MODE_FOLDER "40000 "

struct lead {
    struct object_id id;
    size_t mark; /* where the line is that it was reached from */
};

/* What a tree has at the path. */
struct file_presence {
    enum {
        FILE_ABSENT,
        FILE_PRESENT,
        FILE_UNREADABLE,
    } state;
    bool has_mode;
    struct object_id blob;
};

struct searcher {
    const struct objects *objects;
    const struct commit_search *search;
    struct object_id blobs[2]; /* as it is, and with the line endings that git would store */
    struct map barred; /* for each commit, one more than where the first line is that bars it */
    size_t first_bar;
    struct lead *queue;
    size_t queued;
    struct map met;   /* commits */
    struct map files; /* for each tree, with the rest of the path that was sought in it */
    struct map
        merges; /* for each blob that has been tried, whether the content is a merge with it */
};

static void searcher_free(struct searcher *searcher)
{
    free(searcher->queue);
    map_free(&searcher->barred);
    map_free(&searcher->met);
    map_free(&searcher->files);
    map_free(&searcher->merges);
}

static void meet(struct searcher *searcher, const char *hex, size_t mark)
{
    struct lead lead = {.mark = mark};

    if (!object_parse_id(searcher->objects, hex, &lead.id))
        return;

    const size_t *barred = map_find(&searcher->barred, &lead.id, sizeof lead.id);
    if ((barred && *barred <= mark) || map_find(&searcher->met, &lead.id, sizeof lead.id))
        return;
    map_add(&searcher->met, &lead.id, sizeof lead.id);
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

// NOLINTNEXTLINE(misc-no-recursion): once for each component of the path
static struct file_presence find_file(struct searcher *searcher, struct object_id id,
                                      const char *rest)
{
    const struct {
        struct object_id tree;
        const char *rest;
    } key = {id, rest};
    const struct file_presence *known = map_find(&searcher->files, &key, sizeof key);
    AUTO_BUFFER struct buffer tree = {0};
    size_t length = strcspn(rest, "/");
    struct file_presence file = {0};

    if (known)
        return *known;
    if (object_read(searcher->objects, &id, &tree) != OBJECT_TREE)
        return (struct file_presence){.state = FILE_UNREADABLE};

    const char *entry = find_entry(&tree, rest, length, searcher->objects->id_size, &id);
    if (entry && !rest[length])
        file =
            (struct file_presence){FILE_PRESENT, has_mode(entry, searcher->search->mode.data), id};
    else if (entry && text_after(entry, MODE_FOLDER))
        file = find_file(searcher, id, rest + length + 1);
    return *(struct file_presence *)map_add(&searcher->files, &key, sizeof key) = file;
}

static struct file_presence file_of(struct searcher *searcher, const struct buffer *commit)
{
    const char *hex = text_after(buffer_text(commit), "tree ");
    struct object_id id;

    return hex && object_parse_id(searcher->objects, hex, &id)
               ? find_file(searcher, id, searcher->search->path.data)
               : (struct file_presence){.state = FILE_UNREADABLE};
}

static bool same_id(const struct object_id *a, const struct object_id *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

/* A commit of the user's on top of a run's has the run's files too, and must not vouch for them. */
static bool may_inherit(struct searcher *searcher, const struct buffer *commit,
                        const struct object_id *blob)
{
    const char *line = buffer_text(commit);

    for (const char *hex; (hex = text_after(line = next_line(line), "parent "));) {
        AUTO_BUFFER struct buffer parent = {0};
        struct object_id id;

        if (!object_parse_id(searcher->objects, hex, &id) ||
            object_read(searcher->objects, &id, &parent) != OBJECT_COMMIT)
            return true;

        struct file_presence file = file_of(searcher, &parent);
        if (file.state == FILE_UNREADABLE || same_id(&file.blob, blob))
            return true;
    }
    return false;
}

static struct buffer view_of(struct field field)
{
    return (struct buffer){.data = (char *)field.data, .length = field.length};
}

static bool is_merge_with(struct searcher *searcher, const struct object_id *blob)
{
    const struct buffer content = view_of(searcher->search->content);
    const struct buffer ours = view_of(searcher->search->present);
    const bool *known = map_find(&searcher->merges, blob, sizeof *blob);
    AUTO_BUFFER struct buffer theirs = {0};

    if (known || !ours.length || searcher->merges.count >= MOST_MERGES_TRIED)
        return known && *known;
    return *(bool *)map_add(&searcher->merges, blob, sizeof *blob) =
               object_read(searcher->objects, blob, &theirs) == OBJECT_BLOB &&
               is_merge_of(&content, &ours, &theirs);
}

static const char *visit(struct searcher *searcher, struct lead lead)
{
    AUTO_BUFFER struct buffer object = {0};
    enum object_type type = object_read(searcher->objects, &lead.id, &object);
    const char *line = buffer_text(&object), *hex;

    if (type == OBJECT_TAG && (hex = text_after(line, "object ")))
        meet(searcher, hex, lead.mark);
    if (type != OBJECT_COMMIT)
        return NULL;
    while ((hex = text_after(line = next_line(line), "parent ")))
        meet(searcher, hex, lead.mark);

    struct file_presence file = file_of(searcher, &object);
    bool is_same =
        same_id(&file.blob, &searcher->blobs[0]) || same_id(&file.blob, &searcher->blobs[1]);
    if (!file.has_mode || !(is_same || is_merge_with(searcher, &file.blob)) ||
        (lead.mark > searcher->first_bar && may_inherit(searcher, &object, &file.blob)))
        return NULL;
    return is_same ? FOUND_SAME : FOUND_MERGE;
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

    searcher->first_bar = strcspn(marks.data, "-");
    for (size_t at = marks.length; at-- > 0;)
        if (marks.data[at] == '-' && object_parse_id(searcher->objects, marks.data + at + 1, &id))
            *(size_t *)map_add(&searcher->barred, &id, sizeof id) = at + 1;
    for (size_t at = marks.length; at-- > 0;)
        if (marks.data[at] == '+')
            meet(searcher, marks.data + at + 1, at);
}

const char *history_search(struct objects *objects, const struct commit_search *search)
{
    CLEANUP(searcher_free)
    struct searcher searcher = {objects,
                                search,
                                .barred.value_size = sizeof(size_t),
                                .met.value_size = sizeof(bool),
                                .files.value_size = sizeof(struct file_presence),
                                .merges.value_size = sizeof(bool)};
    const char *first = strchrnul(search->marks.data, '+'), *found = NULL;

    objects->id_size = strcspn(first, "\n") > 1 + 2 * SHA1_SIZE ? SHA256_SIZE : SHA1_SIZE;
    hash_content(&searcher);
    /* Git stores a merge too before it checks that out, so new text costs no search. */
    if (!object_is_present(objects, &searcher.blobs[0]) &&
        !object_is_present(objects, &searcher.blobs[1]))
        return NULL;
    take_marks(&searcher);
    for (size_t i = 0; !found && i < searcher.queued && i < MOST_COMMITS_SEARCHED; i++)
        found = visit(&searcher, searcher.queue[i]);
    return found;
}
