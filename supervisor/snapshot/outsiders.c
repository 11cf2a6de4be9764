/* Follows each call that changes files, to know what the run has left at every name. */
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/array.h"
#include "base/path.h"
#include "base/writers.h"
#include "supervisor/snapshot/outsiders_parts.h"
#include "undo/store/git_index.h"

/* A name or a file that a call is about. */
struct visit {
    struct slot *slot;                    /* NULL outside the scope */
    const struct resolved_path *resolved; /* NULL for what lies beneath a folder that is moved */
    int folder;                           /* the resolved path's, or -1 */
    struct tracked *file;                 /* that was there, or NULL */
    bool existed;
};

static const char replaced_outside[] = "another program replaced it during the run";

void outsiders_begin(struct intent *intent, const struct resolved_path *from,
                     const struct resolved_path *to, bool moves)
{
    intent->claims.resolved[0] = from;
    intent->claims.resolved[1] = to;
    intent->claims.moves = moves;
}

static void add_visit(struct intent *intent, struct slot *slot, const struct spot *spot,
                      struct tracked *file, bool existed)
{
    struct claims *claims = &intent->claims;
    struct visit visit = {slot, .folder = -1, .file = file, .existed = existed};

    for (size_t i = 0; i < COUNT_OF(claims->resolved); i++)
        if (claims->resolved[i] && resolved_text(claims->resolved[i]) == spot->path)
            visit.resolved = claims->resolved[i];
    if (visit.resolved && visit.resolved->parent == spot->folder)
        visit.folder = spot->folder;
    if (file) {
        file->uses++;
        file->calls++;
    }
    claims->visits = array_grow(claims->visits, claims->visit_count, sizeof visit);
    claims->visits[claims->visit_count++] = visit;
}

/* A file that comes from where nothing is tracked may have been opened there, and be open still. */
static void remember_found(struct outsiders *outsiders, struct slot *slot, int folder,
                           const struct stat *found, bool from_afar)
{
    struct tracker *tracker = &outsiders->tracker;
    struct tracked *file =
        found->st_mode && !S_ISDIR(found->st_mode) ? tracker_use(tracker, found, slot) : NULL;

    if (file && file->uses == 1 && from_afar && S_ISREG(found->st_mode)) {
        AUTO_CLOSE int pin = open_resolving(folder, slot->name, O_PATH | O_NOFOLLOW, 0, 0);
        struct stat status;

        if (writers_find(pin) != WRITERS_NONE)
            tracker_lose_count(tracker, file);
        else if (fstat(pin, &status) == 0 && file_key_is(&file->key, &status))
            file->stamp = tracker_stamp_of(&status);
    }
    outsiders_remember(outsiders, slot, found->st_mode & S_IFMT, file);
}

static void stat_name(int folder, const char *name, struct stat *out)
{
    if (fstatat(folder, name, out, AT_SYMLINK_NOFOLLOW) < 0)
        *out = (struct stat){0};
}

/* The walk's status is older than the mutex, so another call of the run may have come between. */
static bool is_as_remembered(const struct slot *slot, const struct stat *status)
{
    const struct state found = tracker_stamp_of(status);

    return outsiders_recognize(slot, &found) &&
           (!slot->left.file ||
            (!slot->left.file->outsider && tracked_is_as_stamped(slot->left.file, &found)));
}

bool outsiders_check_slot(struct saver *saver, struct intent *intent, struct slot *slot,
                          struct spot *spot)
{
    struct outsiders *outsiders = saver->journal.outsiders;
    struct stat found = spot->status ? *spot->status : (struct stat){0};
    bool given_up = false;

    if (!outsiders)
        return false;
    tracker_hear(&outsiders->tracker);
    if (slot->left.known && !slot->claims && !is_as_remembered(slot, &found)) {
        stat_name(spot_folder(spot), slot->name, &found);

        const struct state stamp = tracker_stamp_of(&found);
        given_up = outsiders_compare(outsiders, &saver->journal, slot, &stamp, spot->folder);
    }
    if (!slot->left.known) {
        bool from_afar = (slot->now && slot->now->homes > 1) || intent->claims.arrival ||
                         !scope_holds(&saver->scope, spot->path);

        remember_found(outsiders, slot, from_afar ? spot_folder(spot) : -1, &found, from_afar);
        if (slot->left.file && slot->left.file->uses == 1) {
            slot->left.file->only_opened = !slot->actor;
            slot->left.file->outsider = slot->shared ? replaced_outside : NULL;
        }
    }
    /* Another call of the run has just made it, and is not concluded yet. */
    if (slot->claims && !slot->left.type && found.st_mode)
        remember_found(outsiders, slot, -1, &found, false);
    add_visit(intent, slot, spot, slot->left.file, slot->left.type);
    return given_up;
}

/*
 * The path of a descriptor can be wrong in two ways. Its name may have been removed, which the
 * kernel has just denied, and the names lock keeps the run from doing since. Or it may not be
 * reachable from here; but a file that is watched in a slot was reached by its only name.
 */
bool outsiders_know_name(const struct saver *saver, const struct resolved_path *resolved)
{
    const struct outsiders *outsiders = saver->journal.outsiders;

    if (!outsiders || resolved->parent >= 0 || resolved->missing || resolved->unlinked ||
        resolved->elsewhere || resolved->status.st_nlink != 1)
        return false;

    const struct tracked *file = tracker_find(&outsiders->tracker, &resolved->status);
    return file && file->watch && file->slot;
}

/*
 * While a file is watched, its number cannot have passed to another unheard. Once it is settled,
 * the other would have a size or a time of its own.
 */
bool outsiders_know_as_made(const struct slot *slot, const struct stat *status)
{
    const struct tracked *file = slot->left.file;
    const struct state found = tracker_stamp_of(status);

    return file && file->made && !file->outsider && file_key_is(&file->key, status) &&
           (file->watch || (!file->uncounted && tracked_is_as_stamped(file, &found)));
}

static void watch(struct tracker *tracker, const struct visit *visit, struct tracked *file, int fd)
{
    const struct handle handle = handle_of(fd >= 0 ? fd : visit->resolved->parent);
    AUTO_FREE char *path = fd >= 0 ? NULL : path_join(handle.path, visit->resolved->name);

    tracker_watch(tracker, file, path ?: handle.path, fd >= 0);
    if (visit->slot)
        tracker_watch_folder(tracker, file, &visit->slot->folder->before, visit->folder);
}

static void stat_resolved(const struct resolved_path *resolved, struct stat *out)
{
    if (resolved->object < 0)
        stat_name(resolved->parent, resolved->name, out);
    else if (fstat(resolved->object, out) < 0)
        *out = (struct stat){0};
}

/* Whether the file is no longer as it was stamped, and no other call can be the cause. */
static bool was_written_meanwhile(const struct tracked *file, const struct resolved_path *resolved)
{
    struct stat status;

    stat_resolved(resolved, &status);

    const struct state found = tracker_stamp_of(&status);
    return file->calls == 1 && file_key_is(&file->key, &status) &&
           (found.size != file->stamp.size || !state_same_time(&found, &file->stamp));
}

void outsiders_check_file(struct saver *saver, struct intent *intent, struct spot *spot,
                          bool content)
{
    struct outsiders *outsiders = saver->journal.outsiders;
    const struct claims *claims = &intent->claims;

    if (!outsiders || saver->finished)
        return;
    if (!claims->visit_count && spot->status) {
        tracker_hear(&outsiders->tracker);

        struct tracked *known = tracker_find(&outsiders->tracker, spot->status);
        if (known && (!tracked_may_be_gone(known, spot->status) || !spot_is_named(spot)))
            add_visit(intent, NULL, spot, known, true);
    }

    struct tracked *file = claims->visit_count ? claims->visits[0].file : NULL;
    if (!file || !content || !state_is(&file->stamp, S_IFREG) || !claims->visits[0].resolved)
        return;

    bool was_open = tracked_is_open(file);
    intent->claims.writes = true;
    watch(&outsiders->tracker, &claims->visits[0], file, claims->visits[0].resolved->object);
    if (!was_open && was_written_meanwhile(file, claims->visits[0].resolved))
        file->outsider = file->outsider ?: "another program changed it during the run";
}

/* SQLite's journal lies beside a database for as long as a transaction is being written. */
static bool is_amid_transaction(struct spot *spot)
{
    const char *name = path_base_name(spot->path);
    AUTO_FREE char *journal = must_format("%s-journal", name);
    struct stat status;

    stat_name(spot_folder(spot), journal, &status);
    if (!status.st_size)
        return false;

    AUTO_CLOSE int pin = open_resolving(spot->folder, name, O_PATH | O_NOFOLLOW, 0, 0);
    return writers_find(pin) == WRITERS_SOME;
}

void outsiders_check_copy(struct saver *saver, const struct intent *intent, struct spot *spot,
                          const struct item *item)
{
    const struct visit *visit = intent->claims.writes ? &intent->claims.visits[0] : NULL;

    if (visit && visit->slot && item && item->content == CONTENT_COPIED && !item->torn &&
        !visit->file->ever_opened && !visit->file->uncounted && visit->file->calls == 1 &&
        (was_written_meanwhile(visit->file, visit->resolved) || is_amid_transaction(spot)))
        journal_note(&saver->journal, (struct note){NOTE_TORN, .item = item->id});
}

static bool is_on_overlay(int fd)
{
    struct statfs system;

    return fstatfs(fd, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC;
}

static bool is_of_the_call(const struct claims *claims, const struct stat *found)
{
    for (size_t i = 0; i < COUNT_OF(claims->resolved); i++) {
        const struct resolved_path *resolved = claims->resolved[i];

        if (resolved && !resolved->missing &&
            file_key_is(&(struct file_key){found->st_dev, found->st_ino}, &resolved->status))
            return true;
    }
    return false;
}

/* For a name that the call has made or moved. */
static void follow_name(struct outsiders *outsiders, const struct claims *claims,
                        const struct visit *visit)
{
    struct journal *journal = &outsiders->saver->journal;
    struct slot *slot = visit->slot;
    AUTO_FREE char *path = visit->folder < 0 ? ledger_path(&journal->ledger, slot) : NULL;
    AUTO_REACH struct reach reach = REACH_EMPTY;
    int folder = path && reach_parent(&reach, path, S_IXUSR) == 0 ? reach.fd : visit->folder;
    struct stat found;

    if (!claims->opened || fstat(*claims->opened, &found) < 0)
        stat_name(folder, slot->name, &found);
    if (claims->moves && visit->resolved && found.st_mode && !is_of_the_call(claims, &found) &&
        !is_on_overlay(folder)) {
        /* An outsider was quick. The next comparison finds that out. */
        outsiders_remember(outsiders, slot, 0, NULL);
        return;
    }
    remember_found(outsiders, slot, folder, &found, claims->moves);

    struct tracked *file = slot->left.file;
    if (file)
        file->only_opened = file->unwritten = false;
    if (file && claims->moves && !file->staged && !file->writers)
        file->staged = git_index_digest_at(folder, slot->name);
}

/* For a file that the call has opened, cut short, or given other metadata. */
static void follow_file(struct outsiders *outsiders, const struct visit *visit, int opened)
{
    struct tracked *file = visit->file;
    struct stat status;

    if (opened >= 0)
        fstat(opened, &status);
    else
        stat_resolved(visit->resolved, &status);
    if (!file_key_is(&file->key, &status)) {
        if (!status.st_mode || !is_on_overlay(opened >= 0 ? opened : visit->resolved->object)) {
            file->outsider = replaced_outside;
            return;
        }
        tracker_renumber(&outsiders->tracker, file, &status);
    }
    if (opened < 0) {
        file->stamp = tracker_stamp_of(&status);
        file->only_opened = file->unwritten = false;
    }
}

static void follow_writer(struct outsiders *outsiders, const struct visit *visit, int opened)
{
    struct tracked *file = visit->slot && !visit->existed ? visit->slot->left.file : visit->file;
    int access = fcntl(opened, F_GETFL) & O_ACCMODE;

    if (!file || !state_is(&file->stamp, S_IFREG) || (access != O_WRONLY && access != O_RDWR))
        return;
    /* An outsider made it between the walk and the open. */
    if (!visit->existed && !file->ever_opened && !tracked_is_open(file) && file->stamp.size)
        file->outsider = replaced_outside;
    file->made |= !visit->existed && !file->ever_opened;
    watch(&outsiders->tracker, visit, file, opened);
    tracker_count_writer(&outsiders->tracker, file);
    free(take_pointer(&file->staged));
}

static void follow_success(struct outsiders *outsiders, const struct claims *claims,
                           const struct visit *visit)
{
    int opened = claims->opened ? *claims->opened : -1;
    bool removes = claims->moves && !claims->resolved[1];

    if (visit->slot && removes)
        outsiders_remember(outsiders, visit->slot, 0, NULL);
    else if (visit->slot && (claims->moves || !visit->existed))
        follow_name(outsiders, claims, visit);
    else if (visit->file && visit->resolved)
        follow_file(outsiders, visit, opened);
    if (opened >= 0 && visit->resolved)
        follow_writer(outsiders, visit, opened);
}

static void follow_failure(struct outsiders *outsiders, struct slot *slot, long result)
{
    if (result != DETOUR_AGAIN && slot && !slot->actor && !slot->claims) {
        outsiders_remember(outsiders, slot, 0, NULL);
        slot->left.known = false;
    }
}

void outsiders_conclude(struct saver *saver, struct intent *intent, long result)
{
    struct outsiders *outsiders = saver->journal.outsiders;
    const struct claims *claims = &intent->claims;

    if (!claims->visit_count)
        return;
    /* The disk limit is held against a file that is open already, and the supervisor closes it. */
    if (claims->writes && !claims->opened &&
        (result >= 0 || result == -EDQUOT || result == -ENFILE))
        tracker_lose_count(&outsiders->tracker, claims->visits[0].file);
    for (size_t i = 0; i < claims->visit_count; i++) {
        if (result < 0)
            follow_failure(outsiders, claims->visits[i].slot, result);
        else
            follow_success(outsiders, claims, &claims->visits[i]);
    }
    for (size_t i = 0; i < claims->visit_count; i++) {
        struct tracked *file = claims->visits[i].file;

        if (file)
            file->calls--;
        tracker_release(&outsiders->tracker, file);
    }
    if (!intent->inherited)
        outsiders_keep_up(outsiders);
}
