/* Keeps what a part's patch needs: the text that it leaves, and the names in the folders it moved.
 */
#include <fcntl.h>

#include "base/disk.h"
#include "base/file.h"
#include "base/text.h"
#include "supervisor/snapshot/division_parts.h"

enum {
    LARGEST_FILE = 1 << 20,
    LARGEST_LIST = 128 << 10,
    MOST_BYTES = 8 << 20, /* for one part, as is the next */
    MOST_FILES = 500,
};

static bool is_worth_keeping(const struct change *change)
{
    const struct slot *to = change->to;

    return change->listed && to && state_is(&to->after, S_IFREG) && to->after.size &&
           to->after.size <= LARGEST_FILE && !change->fold && !change->shared && !to->carried &&
           !change_is_private(change) && !strstr(change->path, "/node_modules/") &&
           (!change->from || change->differences & (DIFFERS_CONTENT | DIFFERS_TYPE));
}

static bool read_as_left(const struct change *change, struct buffer *text)
{
    const struct state *after = &change->to->after;
    AUTO_CLOSE int fd = reach_open_path(change->path, O_RDONLY);
    struct stat status;

    return fd >= 0 && file_read_all(fd, text) == 0 && fstat(fd, &status) == 0 &&
           (int64_t)text->length == after->size && status.st_mtim.tv_sec == after->mtime &&
           status.st_mtim.tv_nsec == after->mtime_ns && !memchr(text->data, '\0', text->length);
}

static bool is_moved_folder(const struct change *change)
{
    return change->from && change->to && change_is_folder(change) && !change->fold &&
           !text_equal(change->old_path, change->path);
}

struct folder_names {
    const struct change *folder;
    const struct map *changed;
    struct buffer *names;
};

static int list_name(const struct sighting *sighting, void *context)
{
    const struct folder_names *listing = context;
    struct stat status;

    if (map_find(listing->changed, sighting->path, strlen(sighting->path)) ||
        fstatat(sighting->folder, path_base_name(sighting->path), &status, AT_SYMLINK_NOFOLLOW) < 0)
        return 0;
    buffer_format(listing->names, "%o %s", status.st_mode,
                  path_beneath(sighting->path, listing->folder->path));
    buffer_add_byte(listing->names, '\0');
    return listing->names->overflowed ? -EFBIG : 1;
}

/* Of the names that have no change of their own. `changed` starts empty, and serves again. */
static bool list_names(const struct changes *changes, const struct change *folder,
                       struct map *changed, struct buffer *names)
{
    for (size_t i = changed->count ? changes->count : 0; i < changes->count; i++)
        if (changes->all[i].path)
            map_add(changed, changes->all[i].path, strlen(changes->all[i].path));
    names->limit = LARGEST_LIST;
    return reach_walk(folder->path, list_name, &(struct folder_names){folder, changed, names}) == 0;
}

static bool append(struct saver *saver, const struct journal *journal, const struct buffer *text)
{
    struct division *division = saver->division;
    const struct disk disk = disk_measure(journal->folder);
    int64_t size = (int64_t)text->length;

    /* Half the cap stays for what an undo needs. */
    if (size > saver->caps.run / 2 - saver->stored || size > saver->caps.file ||
        disk.free - size < 2 * disk_spare(&disk))
        return false;
    if (division->kept_fd < 0) {
        division->kept_fd = open_resolving(journal->folder, KEPT_NAME, O_WRONLY | O_CREAT, 0600, 0);
        fchmod(division->kept_fd, 0600);
    }
    if (pwrite(division->kept_fd, buffer_text(text), text->length, division->kept_length) != size)
        return false;
    division->kept_length += size;
    saver->stored += size;
    return true;
}

void keep_left_files(struct saver *saver, struct changes *changes)
{
    struct map changed = {0};
    size_t bytes = 0, files = 0;

    for (size_t i = 0; i < changes->count && files < MOST_FILES && bytes < MOST_BYTES; i++) {
        const struct change *change = &changes->all[i];
        AUTO_BUFFER struct buffer text = {.limit = LARGEST_FILE + 1};
        off_t offset = saver->division->kept_length;
        bool is_folder = is_moved_folder(change);

        if (!is_folder && !is_worth_keeping(change))
            continue;
        if ((is_folder ? list_names(changes, change, &changed, &text)
                       : read_as_left(change, &text)) &&
            append(saver, &changes->journal, &text))
            journal_note(&changes->journal,
                         (struct note){NOTE_KEPT, .slot = change->to->id, .offset = offset,
                                       .count = (int64_t)text.length});
        files++;
        bytes += text.length;
    }
    map_free(&changed);
}
