/* A run's changes as a patch. */
#include "undo/patch.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "audit/credential.h"
#include "base/file.h"
#include "base/lines.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/reach.h"
#include "base/string_list.h"
#include "base/text.h"
#include "rules/masks.h"
#include "undo/remnants.h"
#include "undo/show.h"

enum {
    LARGEST_TEXT = 16 << 20
};

/* Git reads each entry's old side as the entries before it left that path, so order matters. */
enum part {
    PART_NOTES,
    PART_REMOVED,
    PART_CHANGED,
    PART_RENAMED,
    PART_CREATED,
    PART_COUNT,
};

struct patch {
    const struct changes *changes;
    const char *workspace;
    char *const *paths;
    struct buffer parts[PART_COUNT];
    struct map known; /* the paths that changes end at */
    struct remnants remnants;
    const char *problem; /* the latest that was noted */
};

/* One side of an entry. */
struct patch_side {
    const char *path; /* NULL if there is none */
    unsigned mode;    /* as git has it */
    struct buffer bytes;
};

static void side_free(struct patch_side *side)
{
    buffer_free(&side->bytes);
}

static void note(struct patch *patch, const char *path, const char *what)
{
    struct buffer *out = &patch->parts[PART_NOTES];

    patch->problem = what;
    buffer_add_text(out, "# ");
    show_path(out, patch->changes, path);
    buffer_add_text(out, ": ");
    text_escape(out, what);
    buffer_add_byte(out, '\n');
}

/* Quoted as git does it, wherever a byte is not plain. */
static void add_name(struct buffer *out, const struct patch *patch, const char *prefix,
                     const char *path)
{
    const char *inside = path_beneath(path, patch->workspace);
    const unsigned char *name = (const unsigned char *)(inside ? inside : path + 1);
    bool plain = true;

    for (const unsigned char *byte = name; *byte; byte++)
        plain = plain && *byte > ' ' && *byte < 0x7f && *byte != '"' && *byte != '\\';
    buffer_format(out, "%s%s", plain ? "" : "\"", prefix);
    for (; *name; name++)
        buffer_format(out, *name < ' ' || *name >= 0x7f || strchr("\"\\", *name) ? "\\%03o" : "%c",
                      *name);
    buffer_add_text(out, plain ? "" : "\"");
}

static void add_line(struct buffer *out, const struct patch *patch, const char *start,
                     const char *prefix, const char *path)
{
    buffer_add_text(out, start);
    if (path)
        add_name(out, patch, prefix, path);
    buffer_add_text(out, path ? "\n" : "/dev/null\n");
}

/* The name tells, where the rules let the run read an env file. */
static bool is_env_file(const char *path)
{
    const char *name = path ? path_base_name(path) : "";

    return fnmatch("@(.env|.env.!(example|sample|template|dist))", name, FNM_EXTMATCH) == 0;
}

static struct span bytes_of(const struct buffer *buffer)
{
    return (struct span){buffer_text(buffer), buffer->length};
}

/* The "-" before a removed line would pass for a part of its first word. */
static bool has_token(const struct buffer *hunks)
{
    for (const char *line = buffer_text(hunks), *end; *line; line = end + (*end != '\0')) {
        end = strchrnul(line + 1, '\n');
        if (credential_token((struct span){line + 1, (size_t)(end - line - 1)}).length)
            return true;
    }
    return false;
}

/* A key can be shown a few lines at a time, so all of each side counts for that. */
static bool shows_secret(const struct patch_side *old, const struct patch_side *new,
                         const struct buffer *hunks)
{
    return hunks->length && (is_env_file(old->path) || is_env_file(new->path) ||
                             credential_holds_key(bytes_of(&old->bytes)) ||
                             credential_holds_key(bytes_of(&new->bytes)) || has_token(hunks));
}

static void add_entry(struct patch *patch, const struct patch_side *old,
                      const struct patch_side *new)
{
    AUTO_BUFFER struct buffer hunks = {.limit = 8 * LARGEST_TEXT};
    bool both = old->path && new->path, renamed = both && !text_equal(old->path, new->path);
    struct buffer *out = &patch->parts[renamed     ? PART_RENAMED
                                       : both      ? PART_CHANGED
                                       : old->path ? PART_REMOVED
                                                   : PART_CREATED];

    lines_diff(&hunks, &old->bytes, &new->bytes);
    if (both && !renamed && !hunks.length && old->mode == new->mode)
        return;
    if (shows_secret(old, new, &hunks)) {
        note(patch, new->path ?: old->path, "its patch could show a secret");
        return;
    }
    buffer_add_text(out, "diff --git ");
    add_name(out, patch, "a/", old->path ? old->path : new->path);
    add_line(out, patch, " ", "b/", new->path ? new->path : old->path);
    if (!both)
        buffer_format(out, "%s file mode %o\n", old->path ? "deleted" : "new",
                      old->mode | new->mode);
    else if (old->mode != new->mode)
        buffer_format(out, "old mode %o\nnew mode %o\n", old->mode, new->mode);
    if (renamed) {
        add_line(out, patch, "rename from ", "", old->path);
        add_line(out, patch, "rename to ", "", new->path);
    }
    if (!hunks.length)
        return;
    add_line(out, patch, "--- ", "a/", old->path);
    add_line(out, patch, "+++ ", "b/", new->path);
    buffer_add(out, hunks.data, hunks.length);
}

static struct patch_side side_of(const char *path, const struct state *state)
{
    struct patch_side side = {.bytes.limit = LARGEST_TEXT};

    if (path && (state_is(state, S_IFREG) || state_is(state, S_IFLNK))) {
        side.path = path;
        side.mode = state_is(state, S_IFLNK) ? S_IFLNK : state->mode & S_IXUSR ? 0100755 : 0100644;
    }
    return side;
}

static const char *refuse_binary(const struct patch_side *side)
{
    return memchr(buffer_text(&side->bytes), '\0', side->bytes.length) ? "binary file differs"
                                                                       : NULL;
}

/* Takes `fd`. Returns NULL, or why the content cannot go in a patch. */
static const char *read_side(struct patch_side *side, const struct state *state, int fd)
{
    AUTO_CLOSE int file = fd;
    int result = !side->path || state->target || !state->size ? 0
                 : file < 0                                   ? file
                                                              : file_read_all(file, &side->bytes);

    if (side->path && state->target)
        buffer_add_text(&side->bytes, state->target);
    if (refuse_binary(side))
        return refuse_binary(side);
    if (result == -ESTALE)
        return "it has changed since the run, and no later run saved it as this one left it";
    return result == -EFBIG ? "too large for a patch" : result < 0 ? "cannot be read" : NULL;
}

/* Git refuses a whole patch for one such path, so they are in it only if they were asked for. */
static bool is_for_git(const struct patch *patch, const char *path)
{
    if (!path)
        return true;

    const char *inside = path_beneath(path, patch->workspace);
    AUTO_FREE char *slashed = must_format("/%s/", inside ? inside : ".git");

    if (!strcasestr(slashed, "/.git/"))
        return true;
    for (char *const *asked = patch->paths; *asked; asked++)
        if (path_beneath(path, *asked) && (!path_beneath(patch->workspace, *asked) || !inside) &&
            (!inside || strcasestr(*asked, "/.git")))
            return true;
    return false;
}

static const struct remnant *remnant_of(const struct patch *patch, const struct change *change)
{
    return &patch->remnants.all[change - patch->changes->all];
}

static const char *read_sides(const struct patch *patch, const struct change *change,
                              struct patch_side *old, struct patch_side *new)
{
    const struct item *item = change->item;
    const struct remnant *remnant = remnant_of(patch, change);
    const char *problem = NULL;

    if (change_is_private(change))
        return "the run could not read it";
    /* The file is then taken as it is now, with any credential that you have added. */
    if (new->path && !changes_are_certain(patch->changes) && mask_format_by_name(new->path))
        return "its patch could show a secret";
    if (change->loss)
        return "the old content was not saved";
    if (change->shared)
        return change->shared;
    if (old->path)
        problem = read_side(
            old, &item->before,
            item_is_saved(item) ? journal_open_content(&patch->changes->journal, item) : -ENOENT);
    if (!new->path || problem)
        return problem;
    if (change->to->kept.number)
        return read_side(new, &change->to->after,
                         journal_open_kept(&patch->changes->journal, &change->to->kept));
    if (!remnant->saved)
        return read_side(new, &change->to->after, remnant_open(remnant));
    buffer_add(&new->bytes, buffer_text(&remnant->content), remnant->content.length);
    return refuse_binary(new);
}

/* To git, a file that was moved into the workspace is a new one. */
static bool came_from_outside(const struct patch *patch, const struct change *change)
{
    return change->path && path_beneath(change->path, patch->workspace) &&
           !path_beneath(change->old_path, patch->workspace) &&
           !is_for_git(patch, change->old_path);
}

static void add_file(struct patch *patch, const struct change *change)
{
    const struct patch_side none = {0};
    CLEANUP(side_free)
    struct patch_side old = change->from && !came_from_outside(patch, change)
                                ? side_of(change->old_path, &change->item->before)
                                : none;
    CLEANUP(side_free) struct patch_side new = side_of(change->path, change_state(change));
    bool both = old.path && new.path;
    const char *problem = NULL;

    if (!old.path && !new.path)
        problem = "neither a file nor a symlink";
    else if (!is_for_git(patch, old.path) || !is_for_git(patch, new.path))
        problem = "outside the workspace or in .git; name it to see it";
    else if (!both || change->differences & (DIFFERS_CONTENT | DIFFERS_TYPE))
        problem = read_sides(patch, change, &old, &new);
    if (problem) {
        note(patch, change_path(change), problem);
        return;
    }
    if (both && change->differences & DIFFERS_TYPE) {
        add_entry(patch, &old, &none);
        add_entry(patch, &none, &new);
    } else {
        add_entry(patch, &old, &new);
    }
}

struct carrying {
    struct patch *patch;
    const struct change *folder;
    struct remnant *remnant;
};

/* Git knows no folders, so each file that a renamed one carried along is a rename of its own. */
static void add_carried(const struct carrying *carrying, const char *name, mode_t mode)
{
    struct patch *patch = carrying->patch;
    const struct state state = {.mode = mode};
    AUTO_FREE char *old_path = path_join(carrying->folder->old_path, name);
    AUTO_FREE char *path = path_join(carrying->folder->path, name);
    const struct patch_side old = side_of(old_path, &state), new = side_of(path, &state);
    const struct change carried = {.old_path = old_path, .path = path};

    if (new.path && change_is_within(&carried, patch->paths) && is_for_git(patch, old.path) &&
        is_for_git(patch, new.path))
        add_entry(patch, &old, &new);
}

/* Whether the name, or a folder on the way to it, is a change with an entry of its own. */
static bool has_own_entry(const struct carrying *carrying, const char *name)
{
    AUTO_FREE char *path = path_join(carrying->folder->path, name);
    size_t top = strlen(carrying->folder->path);

    for (const char *end = strchr(path, '\0'); end > path + top;
         end = memrchr(path, '/', (size_t)(end - path)))
        if (map_find(&carrying->patch->known, path, (size_t)(end - path)))
            return true;
    return false;
}

static int add_still_there(const struct sighting *sighting, void *context)
{
    const struct carrying *carrying = context;
    const char *name = path_beneath(sighting->path, carrying->remnant->path);
    int64_t ended_us = carrying->patch->changes->journal.ledger.ended_us;
    AUTO_STATE struct state found = {0};

    if (has_own_entry(carrying, name) ||
        map_find(&carrying->remnant->moved, name, strlen(name) + 1) ||
        state_read(sighting->folder, path_base_name(name), &found) < 0 ||
        (ended_us && found.born_us > ended_us))
        return 0;
    add_carried(carrying, name, (mode_t)found.mode);
    return 1;
}

static bool add_moved_on(void *mode, void *context)
{
    const struct carrying *carrying = context;
    const char *name = map_key(&carrying->remnant->moved, mode);

    if (!has_own_entry(carrying, name))
        add_carried(carrying, name, *(const mode_t *)mode);
    return true;
}

/* The names that were taken down when the step ended, each after its mode and a space. */
static void add_kept_names(const struct carrying *carrying)
{
    AUTO_CLOSE int fd =
        journal_open_kept(&carrying->patch->changes->journal, &carrying->folder->to->kept);
    AUTO_BUFFER struct buffer names = {0};

    if (fd < 0 || file_read_all(fd, &names) < 0)
        note(carrying->patch, carrying->folder->path, "the list of its files cannot be read");
    FOR_EACH_STRING(entry, &names) {
        char *name;
        mode_t mode = (mode_t)strtoul(entry, &name, 8);

        if (*name)
            add_carried(carrying, name + 1, mode);
    }
}

static bool is_in_patch(const struct change *change, const void *context)
{
    const struct patch *patch = context;
    bool moved = change->from && change->to && !text_equal(change->old_path, change->path);

    /* Another step's rename is in a step's list only as the way to its own changes. */
    if (change_is_folded(change, patch->paths) ||
        (change->kind == CHANGE_RENAMED && !change->listed))
        return false;
    if (change_is_folder(change))
        return moved;
    return (change->listed || moved) && change_is_within(change, patch->paths);
}

static bool needs_remnant(const struct change *change, const void *patch)
{
    return is_in_patch(change, patch) && !change->to->kept.number;
}

static void add_change(struct patch *patch, const struct change *change)
{
    struct carrying carrying = {patch, change, &patch->remnants.all[change - patch->changes->all]};

    if (!is_in_patch(change, patch))
        return;
    if (!change_is_folder(change)) {
        add_file(patch, change);
        return;
    }
    if (change->to->kept.number)
        add_kept_names(&carrying);
    if (carrying.remnant->path)
        reach_walk(carrying.remnant->path, add_still_there, &carrying);
    map_sweep(&carrying.remnant->moved, add_moved_on, &carrying);
}

static void patch_begin(struct patch *patch, const struct changes *changes, char *const *paths,
                        size_t limit)
{
    *patch =
        (struct patch){changes, changes->journal.ledger.workspace, paths, .known.value_size = 1};
    for (int part = 0; part < PART_COUNT; part++)
        patch->parts[part].limit = limit;
    for (const struct change *change = changes->all; change < changes->all + changes->count;
         change++)
        if (change->path)
            map_add(&patch->known, change->path, strlen(change->path));
    remnants_find(&patch->remnants, changes, LARGEST_TEXT, needs_remnant, patch);
}

static void take_parts(struct buffer *out, struct patch *patch, enum part first)
{
    for (enum part part = 0; part < PART_COUNT; part++) {
        if (part >= first)
            buffer_add(out, buffer_text(&patch->parts[part]), patch->parts[part].length);
        out->overflowed |= patch->parts[part].overflowed;
        buffer_truncate(&patch->parts[part], 0);
    }
}

static void patch_end(struct patch *patch)
{
    for (int part = 0; part < PART_COUNT; part++)
        buffer_free(&patch->parts[part]);
    map_free(&patch->known);
    remnants_free(&patch->remnants);
}

void patch_add(struct buffer *out, const struct changes *changes, char *const *paths)
{
    CLEANUP(patch_end) struct patch patch;

    patch_begin(&patch, changes, paths, out->limit);
    show_folds(&patch.parts[PART_NOTES], changes, paths, "# ");
    for (size_t i = 0; i < changes->count; i++)
        add_change(&patch, &changes->all[i]);
    take_parts(out, &patch, PART_NOTES);
}

void patch_each(const struct changes *changes, patch_visitor *visit, void *context)
{
    char *const everywhere[] = {NULL};
    CLEANUP(patch_end) struct patch patch;

    patch_begin(&patch, changes, everywhere, 0);
    for (const struct change *change = changes->all; change < changes->all + changes->count;
         change++) {
        AUTO_BUFFER struct buffer text = {0};

        if (!change->listed || change->fold)
            continue;
        patch.problem = NULL;
        add_change(&patch, change);
        take_parts(&text, &patch, PART_REMOVED);
        if (text.overflowed)
            patch.problem = "too large for a patch";
        visit(change, text.length && !patch.problem ? text.data : NULL, patch.problem, context);
    }
}
