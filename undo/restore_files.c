/* Single changes to the tree. */
#include <fcntl.h>
#include <inttypes.h>

#include "base/disk.h"
#include "base/path.h"
#include "base/reach.h"
#include "undo/overwrite.h"
#include "undo/restore_parts.h"
#include "undo/state_apply.h"
#include "undo/store/content.h"

#define CHANGING (S_IWUSR | S_IXUSR)

void restore_mark(const struct restorer *restorer, int64_t item)
{
    char text[40];
    int length = snprintf(text, sizeof text, "%016" PRIx64 " %-20" PRId64 "\n",
                          restorer->plan->fingerprint, item);

    if (pwrite(restorer->mark, text, (size_t)length, 0) != length && item)
        say("cannot note progress, so an interruption now would leave a conflict");
}

static struct resolved_path place_at(const char *path)
{
    struct resolved_path resolved = RESOLVED_PATH_EMPTY;

    resolved.path.limit = 0;
    buffer_add_text(&resolved.path, path);
    resolved.missing = reach_stat(path, &resolved.status);
    return resolved;
}

/* `told` is what the saver said to the change. On 0, saver_conclude() must follow. */
static int check_saved(struct restorer *restorer, int told, const struct resolved_path *doomed)
{
    if (!restorer->careful || (told != DETOUR_UNSAVED && saver_has_saved(restorer->saver, doomed) &&
                               (!restorer->precious || saver_has_kept(restorer->saver, doomed))))
        return 0;
    saver_conclude(restorer->saver, &restorer->intent, -ENOBUFS);
    return -ENOBUFS;
}

static int announce(struct restorer *restorer, const char *path, bool content)
{
    AUTO_RESOLVED_PATH struct resolved_path resolved = place_at(path);
    int told = saver_change(restorer->saver, &restorer->intent, &resolved, content);
    int result = check_saved(restorer, told, content ? &resolved : NULL);

    if (result == 0)
        saver_conclude(restorer->saver, &restorer->intent, 0);
    return result;
}

/* On 0, saver_conclude() must follow. */
static int announce_removal(struct restorer *restorer, const struct resolved_path *resolved)
{
    int told = saver_move(restorer->saver, &restorer->intent, NOTE_REMOVE, resolved, NULL);

    return check_saved(restorer, told, resolved);
}

int restore_remove(struct restorer *restorer, const char *path)
{
    AUTO_RESOLVED_PATH struct resolved_path resolved = place_at(path);
    AUTO_REACH struct reach reach = REACH_EMPTY;
    int result = resolved.missing ? resolved.missing : announce_removal(restorer, &resolved);

    if (result < 0)
        return result == -ENOENT ? 0 : result;
    result = reach_parent(&reach, path, CHANGING);
    if (result == 0)
        result = or_errno(unlinkat(reach.fd, path_base_name(path),
                                   resolved_is(&resolved, S_IFDIR) ? AT_REMOVEDIR : 0));
    saver_conclude(restorer->saver, &restorer->intent, result);
    return result;
}

static int rename_between(const struct resolved_path *from, const struct resolved_path *to)
{
    const char *old = path_base_name(resolved_text(from)), *new = path_base_name(resolved_text(to));
    AUTO_REACH struct reach source = REACH_EMPTY;
    AUTO_REACH struct reach target = REACH_EMPTY;
    AUTO_REACH struct reach moved = REACH_EMPTY;
    int result = reach_parent(&source, resolved_text(from), CHANGING);

    if (result == 0)
        result = reach_parent(&target, resolved_text(to), CHANGING);
    if (result == 0 && resolved_is(from, S_IFDIR))
        result = reach_folder(&moved, resolved_text(from), S_IWUSR); /* for its ".." */
    if (result < 0)
        return result;

    /* NFS and some others lack the flag. */
    result = or_errno(renameat2(source.fd, old, target.fd, new, RENAME_NOREPLACE));
    return result == -EINVAL ? or_errno(renameat(source.fd, old, target.fd, new)) : result;
}

int restore_move(struct restorer *restorer, const char *from, const char *to)
{
    AUTO_RESOLVED_PATH struct resolved_path source = place_at(from);
    AUTO_RESOLVED_PATH struct resolved_path target = place_at(to);

    if (source.missing || target.missing != -ENOENT)
        return source.missing ? source.missing : target.missing ? target.missing : -EEXIST;

    int told = saver_move(restorer->saver, &restorer->intent, NOTE_RENAME, &source, &target);
    int result = check_saved(restorer, told, NULL);
    if (result < 0)
        return result;
    result = rename_between(&source, &target);
    saver_conclude(restorer->saver, &restorer->intent, result);
    return result;
}

int restore_folder(struct restorer *restorer, const char *path)
{
    AUTO_REACH struct reach reach = REACH_EMPTY;
    int result = announce(restorer, path, false) ?: reach_parent(&reach, path, CHANGING);

    return result < 0 ? result : or_errno(mkdirat(reach.fd, path_base_name(path), S_IRWXU));
}

/* The store keeps its own name for the file until room_settle(), in case the undo fails. */
static int lend_content(const struct journal *journal, const struct item *item, int folder,
                        const char *name)
{
    return or_errno(linkat(journal->folder, journal_content_name(item).text, folder, name, 0));
}

/* Where it can be, the file is given its name only once it is whole. */
static int copy_content(int from, int folder, const char *name)
{
    AUTO_CLOSE int to = open_resolving(folder, ".", O_WRONLY | O_TMPFILE, 0600, 0);
    bool named = to < 0;

    if (named)
        to = open_resolving(folder, name, O_WRONLY | O_CREAT | O_EXCL, 0600, 0);

    int64_t size = to < 0 ? to : content_copy(from, to);
    if (size < 0 || named)
        return size < 0 ? (int)size : 0;
    return or_errno(linkat(AT_FDCWD, handle_of(to).path, folder, name, AT_SYMLINK_FOLLOW));
}

static int make_anew(const struct journal *journal, const struct item *item, int folder,
                     const char *name)
{
    const struct state *before = &item->before;
    struct stat saved;

    if (state_is(before, S_IFLNK))
        return or_errno(symlinkat(before->target, folder, name));
    if (!state_is(before, S_IFREG))
        return or_errno(mknodat(folder, name, (before->mode & S_IFMT) | S_IRUSR | S_IWUSR,
                                (dev_t)before->device));

    AUTO_CLOSE int from = journal_open_content(journal, item);
    if (from < 0 || fstat(from, &saved) < 0)
        return from < 0 ? from : negative_errno();

    /* One with gaps has been filled in memory, and what the store has is not that file. */
    bool can_lend = saved.st_nlink && !item->extended;
    const struct disk disk = disk_measure(folder);
    if (can_lend && disk.free - disk_weight(&saved) < disk_spare(&disk) &&
        lend_content(journal, item, folder, name) == 0)
        return 0;

    int result = copy_content(from, folder, name);
    return result == -ENOSPC && can_lend && lend_content(journal, item, folder, name) == 0 ? 0
                                                                                           : result;
}

static int make_link(const char *twin, int folder, const char *name)
{
    AUTO_REACH struct reach reach = REACH_EMPTY;
    int result = reach_parent(&reach, twin, S_IXUSR);

    return result < 0 ? result : or_errno(linkat(reach.fd, path_base_name(twin), folder, name, 0));
}

/* A file to be put at a path in one step. */
struct placing {
    const struct item *item;
    const char *twin; /* another name of it, or NULL */
    bool exact;       /* with its owner and attributes, or not at all */
    bool placed;
};

static int put_in_place(const struct journal *journal, struct placing *placing, int folder,
                        const char *name)
{
    const struct item *item = placing->item;
    int result, applied = 0;
    char draft[40];

    snprintf(draft, sizeof draft, ".sysgate-draft-%" PRId64, item->id);
    unlinkat(folder, draft, 0);
    result = placing->twin ? make_link(placing->twin, folder, draft) : -ENOENT;
    if (result < 0 && (item_is_saved(item) || !state_is(&item->before, S_IFREG))) {
        result = make_anew(journal, item, folder, draft);
        applied = result < 0 ? 0 : state_apply(folder, draft, &item->before, true);
    }
    if (result == 0)
        result = placing->exact && applied < 0 ? applied
                                               : or_errno(renameat(folder, draft, folder, name));
    /* It is still there after a failure, or if both were names of one file. */
    if (result < 0 || placing->twin)
        unlinkat(folder, draft, 0);
    placing->placed = result == 0;
    return result < 0 ? result : applied;
}

static int replace(struct restorer *restorer, struct placing *placing, const char *path)
{
    AUTO_RESOLVED_PATH struct resolved_path resolved = place_at(path);
    AUTO_REACH struct reach reach = REACH_EMPTY;
    AUTO_GAP_FILLING struct gap_filling withheld = {0};

    /* The secrets that the old version had are in the one that goes, too. */
    AUTO_CLOSE int old =
        restorer->private && item_is_saved(placing->item)
            ? journal_open_filled(&restorer->plan->changes->journal, placing->item, &withheld)
            : -1;
    close_descriptor(&old);
    restorer->intent.withheld = &withheld;

    int result =
        resolved.missing ? announce(restorer, path, false) : announce_removal(restorer, &resolved);
    restorer->intent.withheld = NULL;
    if (result < 0)
        return result;
    result = reach_parent(&reach, path, CHANGING);
    if (result == 0)
        result = put_in_place(&restorer->plan->changes->journal, placing, reach.fd,
                              path_base_name(path));
    reach_end(&reach);
    saver_conclude(restorer->saver, &restorer->intent, placing->placed ? 0 : result);
    return result;
}

/* A file whose owner or attributes cannot be had back is still better there than not. */
int restore_file(struct restorer *restorer, const struct slot *home, const char *path,
                 const char *twin)
{
    /* A later undo can change the twin by its new name, and a rewind must know what it was. */
    int result = twin ? announce(restorer, twin, false) : 0;

    return result ?: replace(restorer, &(struct placing){home->before, .twin = twin}, path);
}

/* To a person only the file has changed, so its folder keeps its times. */
static int swap_content(struct restorer *restorer, const struct item *item, const char *path)
{
    AUTO_REACH struct reach reach = REACH_EMPTY;
    AUTO_CLOSE int folder = reach_parent(&reach, path, S_IXUSR) ?: take_descriptor(&reach.fd);
    struct stat status;

    reach_end(&reach);
    if (folder < 0 || fstat(folder, &status) < 0)
        return -ENOENT;

    int result = replace(restorer, &(struct placing){item, .exact = true}, path);
    utimensat(AT_FDCWD, handle_of(folder).path, (struct timespec[]){status.st_atim, status.st_mtim},
              0);
    return result;
}

int restore_content(struct restorer *restorer, const struct item *item, const char *path)
{
    AUTO_GAP_FILLING struct gap_filling withheld = {0};
    AUTO_CLOSE int from = journal_open_filled(&restorer->plan->changes->journal, item, &withheld);
    AUTO_CLOSE int present = reach_open_path(path, O_RDONLY);
    struct stat status;

    if (from < 0 || content_same(from, present))
        return from < 0 ? from : 0;

    bool alone = fstat(present, &status) == 0 && status.st_nlink == 1;
    /* A file that is open is saved by copy. */
    close_descriptor(&present);

    int result = alone ? swap_content(restorer, item, path) : -EMLINK;
    if (result == 0 || result == -ENOBUFS)
        return result;
    restorer->intent.withheld = &withheld;
    result = announce(restorer, path, true);
    restorer->intent.withheld = NULL;

    AUTO_CLOSE int to = result < 0 ? result : reach_open_path(path, O_WRONLY);
    if (to < 0)
        return to;
    restore_mark(restorer, item->id);
    return content_overwrite(from, to);
}

int restore_metadata(struct restorer *restorer, const struct state *wanted, const char *path,
                     bool times)
{
    AUTO_STATE struct state found = {0};
    AUTO_REACH struct reach reach = REACH_EMPTY;

    if (state_read_path(path, &found) == 0 && state_same_access(&found, wanted) &&
        (!times || state_same_time(&found, wanted)))
        return 0;

    int result = announce(restorer, path, false) ?: reach_parent(&reach, path, S_IXUSR);
    return result < 0 ? result : state_apply(reach.fd, path_base_name(path), wanted, times);
}
