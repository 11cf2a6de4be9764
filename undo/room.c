/* Reckons, disk by disk, what an undo will take and what it can free. */
#include "undo/room.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "audit/reserve.h"
#include "base/array.h"
#include "base/disk.h"
#include "base/path.h"
#include "base/reach.h"
#include "supervisor/resolve/name.h"

enum {
    BLOCK_BYTES = 4 << 10,
    /* For the undo's own folder, log and journal. */
    RECORD_BYTES = 64 << 10,
    RECORD_BYTES_A_STEP = 1 << 10,
    RECORD_FILES = 16,
    LEAST_RECORD_BYTES = 16 << 10,
    /* For folders and names, and for what another program snatches as a step is given its room. */
    MARGIN_BYTES = 512 << 10,
};

struct volume {
    dev_t device;
    struct disk disk;
    const char *path;     /* of something on it */
    int folder;           /* one that is on it */
    int64_t folder_bytes; /* that a new folder takes, which on many file systems is nothing */
    int64_t needed;       /* by the files that come back */
    int64_t records;      /* that the undo's own log and journal may take */
    int64_t gained;       /* if nothing were saved of the files that go */
    int64_t to_save;      /* the weight of those */
    int64_t keepable;     /* of it, on a full disk */
    bool full;
};

/* A file that is as the run left it, and that the undo will remove or replace. */
struct outgoing {
    struct step *step;
    size_t volume;
    int64_t weight;
};

struct reckoning {
    struct undo_plan *plan;
    struct volume *volumes; /* the store's is the first */
    size_t volume_count;
    size_t *volume_of_folder; /* by item, and counting from 1 */
    struct counted {
        bool incoming, outgoing;
    } * counted; /* by item, since a file takes room once however many names it has */
    struct outgoing *outgoing;
    size_t outgoing_count;
};

static void reckoning_free(struct reckoning *reckoning)
{
    for (size_t i = 0; i < reckoning->volume_count; i++)
        close_descriptor(&reckoning->volumes[i].folder);
    free(reckoning->volumes);
    free(reckoning->volume_of_folder);
    free(reckoning->counted);
    free(reckoning->outgoing);
}

static bool is_due(const struct step *step)
{
    return step->chosen && step->outlook == STEP_DUE;
}

static size_t volume_holding(struct reckoning *reckoning, int fd, const char *path)
{
    struct stat status = {0};
    size_t i = 0;

    fstat(fd, &status);
    while (i < reckoning->volume_count && reckoning->volumes[i].device != status.st_dev)
        i++;
    if (i == reckoning->volume_count) {
        reckoning->volumes = array_grow(reckoning->volumes, i, sizeof *reckoning->volumes);
        reckoning->volumes[reckoning->volume_count++] =
            (struct volume){status.st_dev, disk_measure(fd), path, fcntl(fd, F_DUPFD_CLOEXEC, 0),
                            .folder_bytes = MIN(status.st_blocks * S_BLKSIZE, BLOCK_BYTES)};
    }
    if (!reckoning->volumes[i].path)
        reckoning->volumes[i].path = path;
    return i;
}

static const struct slot *slot_of(const struct step *step)
{
    return step->change->from ? step->change->from : step->change->to;
}

/* A folder that has yet to be made again will be on the disk of the one above it. */
static size_t volume_of(struct reckoning *reckoning, const struct step *step)
{
    const struct undo_plan *plan = reckoning->plan;
    const struct slot *slot = slot_of(step);
    size_t *known = reckoning->volume_of_folder, *own = &known[slot->folder->id];

    for (const struct step *above; !known[slot->folder->id] &&
                                   (above = plan->items[slot->folder->id]) &&
                                   above->position == NOWHERE;)
        slot = slot_of(above);
    if (!known[slot->folder->id]) {
        AUTO_FREE char *path = plan_slot_path(plan, slot);
        AUTO_REACH struct reach reach = REACH_EMPTY;

        if (path)
            reach_parent(&reach, path, S_IXUSR);
        known[slot->folder->id] =
            volume_holding(reckoning, reach.fd, change_path(step->change)) + 1;
    }
    *own = known[slot->folder->id];
    return *own - 1;
}

static bool rewrites(const struct step *step)
{
    const struct change *change = step->change;

    return change->from && item_is_saved(change->item) &&
           (step->forced || step->position == NOWHERE || change_replaces(change) ||
            change->differences & (DIFFERS_TYPE | DIFFERS_CONTENT));
}

static bool stat_present(const struct undo_plan *plan, const struct step *step, struct stat *out)
{
    AUTO_FREE char *path = plan_path(plan, step, step->position);

    return path && reach_stat(path, out) == 0 && S_ISREG(out->st_mode);
}

static int stat_saved(const struct undo_plan *plan, const struct item *item, struct stat *out)
{
    return fstatat(plan->changes->journal.folder, journal_content_name(item).text, out, 0);
}

static void count_incoming(struct reckoning *reckoning, struct step *step, size_t volume)
{
    const struct item *item = step->change->item;
    struct stat saved;

    if (item_is_folder(item) && step->position == NOWHERE)
        step->need = reckoning->volumes[volume].folder_bytes;
    if (!rewrites(step) || reckoning->counted[item->id].incoming ||
        stat_saved(reckoning->plan, item, &saved) < 0)
        return;
    /* On the store's own disk, the saved file itself can take the place. */
    if (volume == 0 && !item->extended && saved.st_size == item->before.size &&
        (step->found.links <= 1 || change_replaces(step->change)))
        return;
    reckoning->counted[item->id].incoming = true;
    step->need = roundup(disk_weight(&saved), BLOCK_BYTES);
}

static void count_outgoing(struct reckoning *reckoning, struct step *step, size_t volume)
{
    const struct change *change = step->change;
    struct stat present;

    if ((change->from && !rewrites(step) && !(change->differences & DIFFERS_TYPE)) ||
        !state_is(&step->found, S_IFREG) || !stat_present(reckoning->plan, step, &present))
        return;

    bool frees = present.st_nlink == 1;
    if (!frees && change->from && !change_replaces(change)) {
        frees = !reckoning->counted[change->item->id].outgoing;
        reckoning->counted[change->item->id].outgoing = true;
    }
    /* What somebody has changed since is always saved, and stays on the store's disk. */
    if (frees && (!step->forced || volume != 0))
        reckoning->volumes[volume].gained += present.st_blocks * S_BLKSIZE;
    if (step->forced)
        return;
    reckoning->volumes[volume].to_save += roundup(disk_weight(&present), BLOCK_BYTES);
    reckoning->outgoing =
        array_grow(reckoning->outgoing, reckoning->outgoing_count, sizeof *reckoning->outgoing);
    reckoning->outgoing[reckoning->outgoing_count++] =
        (struct outgoing){step, volume, present.st_blocks * S_BLKSIZE};
}

static bool is_full(const struct volume *volume)
{
    const struct disk *disk = &volume->disk;

    return disk->free < disk_spare(disk) + volume->needed + volume->records ||
           disk->free_files < RECORD_FILES ||
           (disk->free < disk->size / 20 && volume->gained > disk->free);
}

/* Saving on another disk frees this one just as well, so there it is the store's room that counts.
 */
static void judge_volume(struct volume *volume, const struct volume *store)
{
    const struct disk *disk = &store->disk;
    int64_t left = volume == store ? disk->free + volume->gained - volume->needed : disk->free;

    volume->full = volume == store ? is_full(store)
                                   : (is_full(volume) || is_full(store)) &&
                                         !disk_can_take(disk, volume->to_save + RECORD_BYTES);
    volume->keepable = disk->free_files < RECORD_FILES ? 0 : MIN(disk_spare(disk), left) / 8;
}

static int compare_weights(const void *first, const void *second)
{
    const struct outgoing *a = first, *b = second;

    return (a->weight > b->weight) - (a->weight < b->weight);
}

/* The smallest are kept, as work is likelier to be in them than in what filled the disk. */
static void choose_what_to_keep(struct reckoning *reckoning)
{
    if (reckoning->outgoing_count)
        qsort(reckoning->outgoing, reckoning->outgoing_count, sizeof *reckoning->outgoing,
              compare_weights);
    for (size_t i = 0; i < reckoning->outgoing_count; i++) {
        const struct outgoing *file = &reckoning->outgoing[i];
        struct volume *volume = &reckoning->volumes[file->volume];

        if (!volume->full)
            continue;
        volume->keepable -= MAX(file->weight, RECORD_BYTES_A_STEP);
        file->step->keeping = volume->keepable >= 0 ? KEEP_IF_POSSIBLE : KEEP_NOTHING;
    }
}

/* An undo that lets anything go cannot be taken back, so no lack of room may stop it half-way. */
static void commit_to_finishing(const struct undo_plan *plan)
{
    struct step *end = plan->steps + plan->changes->count, *step = plan->steps;

    while (step < end && step->keeping == KEEP_SURELY)
        step++;
    if (step == end)
        return;
    for (step = plan->steps; step < end; step++)
        if (step->keeping == KEEP_SURELY && !step->forced)
            step->keeping = KEEP_IF_POSSIBLE;
}

/*
 * Room for the way back is held only where the disk can spare it. Elsewhere other programs are kept
 * from little more than the undo is about to take in any case.
 */
static void plan_ballast(struct undo_plan *plan, const struct volume *volume)
{
    int64_t onward = volume->needed + MARGIN_BYTES;
    bool is_roomy = volume->disk.free >=
                    disk_spare(&volume->disk) + volume->records + onward + 2 * volume->to_save;
    int64_t wanted = is_roomy ? onward + volume->to_save : volume->needed ? onward : 0;

    ballast_add(&plan->ballast, volume->folder, volume->path, volume->path ? wanted : 0,
                MIN(volume->needed, volume->disk.free - volume->records));
}

static int lacks_room(const struct volume *volume, struct error *error)
{
    AUTO_BUFFER struct buffer size = {0};
    int64_t lack = volume->needed - volume->gained - volume->disk.free;

    disk_add_size(&size, (uint64_t)roundup(lack, 1024));
    return error_set(error, ENOSPC,
                     "nothing was changed, as the old files do not fit: free %s on the disk of %s",
                     size.data, volume->path);
}

static bool passes_size_limit(const struct step *step)
{
    struct rlimit limit;

    return rewrites(step) && getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
           (rlim_t)step->change->item->before.size > limit.rlim_cur;
}

int room_plan(struct undo_plan *plan, struct error *error)
{
    const struct journal *journal = &plan->changes->journal;
    CLEANUP(reckoning_free)
    struct reckoning reckoning = {
        plan,
        .volume_of_folder = must_allocate(journal->ledger.item_count + 1, sizeof(size_t)),
        .counted = must_allocate(journal->ledger.item_count + 1, sizeof(struct counted)),
    };

    volume_holding(&reckoning, journal->folder, NULL);
    reckoning.volumes[0].gained = MAX(reserve_size() - RECORD_BYTES, 0);
    for (struct step *step = plan->steps; step < plan->steps + plan->changes->count; step++) {
        step->keeping = KEEP_SURELY;
        step->need = 0;
        if (!is_due(step))
            continue;
        if (!plan->force && passes_size_limit(step))
            return error_set(
                error, EFBIG,
                "nothing was changed, as the old %s is larger than \"ulimit -f\" allows",
                step->change->old_path);

        size_t volume = step->disk = volume_of(&reckoning, step);
        reckoning.volumes[0].records += RECORD_BYTES_A_STEP;
        if (step->change->from)
            count_incoming(&reckoning, step, volume);
        reckoning.volumes[volume].needed += step->need;
        count_outgoing(&reckoning, step, volume);
    }
    for (size_t i = 0; i < reckoning.volume_count; i++) {
        struct volume *volume = &reckoning.volumes[i];

        if (volume->needed > volume->gained + volume->disk.free)
            return lacks_room(volume, error);
        judge_volume(volume, reckoning.volumes);
    }
    choose_what_to_keep(&reckoning);
    commit_to_finishing(plan);
    for (size_t i = 0; i < reckoning.volume_count; i++)
        plan_ballast(plan, &reckoning.volumes[i]);
    return 0;
}

void room_announce(const struct undo_plan *plan)
{
    AUTO_BUFFER struct buffer size = {0};
    uint64_t bytes = 0;
    size_t count = 0;

    for (const struct step *step = plan->steps; step < plan->steps + plan->changes->count; step++) {
        count += step->keeping == KEEP_NOTHING;
        bytes += step->keeping == KEEP_NOTHING ? (uint64_t)step->found.size : 0;
    }
    disk_add_size(&size, bytes);
    if (count)
        say("the disk is full, so what the run wrote in %zu file%s (%s) goes for good", count,
            count == 1 ? "" : "s", size.data);
}

/* XFS refuses a new folder well before it says that it is full, hence the spare. */
static bool has_room_for_records(const struct undo_plan *plan)
{
    const struct disk disk = disk_measure(plan->changes->journal.folder);

    return disk.free >= MAX(disk_spare(&disk), RECORD_BYTES) && disk.free_files >= RECORD_FILES;
}

/* The step stays due, and finds later that it has nothing left to do. */
static void remove_early(const struct undo_plan *plan, const struct step *step, dev_t device)
{
    AUTO_FREE char *path = plan_path(plan, step, step->position);
    AUTO_REACH struct reach reach = REACH_EMPTY;
    struct stat folder;

    if (path && reach_parent(&reach, path, S_IWUSR | S_IXUSR) == 0 &&
        fstat(reach.fd, &folder) == 0 && folder.st_dev == device)
        unlinkat(reach.fd, path_base_name(path), 0);
}

static bool can_go_early(const struct step *step)
{
    return step->keeping == KEEP_NOTHING && step->change->kind == CHANGE_CREATED;
}

/* If the undo could not begin even so, they would have gone for nothing. */
static bool is_worth_removing_early(const struct undo_plan *plan)
{
    int64_t bytes = 0;

    for (const struct step *step = plan->steps; step < plan->steps + plan->changes->count; step++)
        bytes += can_go_early(step) && step->disk == 0 ? roundup(step->found.size, BLOCK_BYTES) : 0;
    return bytes >= LEAST_RECORD_BYTES ||
           disk_measure(plan->changes->journal.folder).free_files < RECORD_FILES;
}

/* The journal and the log grow only as the undo goes, and by then it is freeing room itself. */
void room_make(const struct undo_plan *plan)
{
    struct stat store;

    if (has_room_for_records(plan) || fstat(plan->changes->journal.folder, &store) < 0)
        return;
    reserve_spend();
    if (!is_worth_removing_early(plan))
        return;
    for (const struct step *step = plan->steps; step < plan->steps + plan->changes->count; step++) {
        if (!can_go_early(step))
            continue;
        if (has_room_for_records(plan))
            break;
        remove_early(plan, step, store.st_dev);
    }
}

int room_take(const struct undo_plan *plan, struct error *error)
{
    ballast_adjust(&plan->ballast);

    const char *path = ballast_find_lack(&plan->ballast);
    return path
               ? error_set(error, ENOSPC,
                           "nothing was undone, as another program is filling the disk of %s", path)
               : 0;
}

static bool is_lent(const struct undo_plan *plan, const struct step *step)
{
    const struct item *item = step->change->item;
    struct stat saved, present;

    return step->change->from && item_is_saved(item) && stat_saved(plan, item, &saved) == 0 &&
           saved.st_nlink > 1 && stat_present(plan, step, &present) && same_file(&saved, &present);
}

void room_settle(const struct undo_plan *plan)
{
    for (const struct step *step = plan->steps; step < plan->steps + plan->changes->count; step++)
        if (is_lent(plan, step))
            unlinkat(plan->changes->journal.folder, journal_content_name(step->change->item).text,
                     0);
    reserve_fill();
}
