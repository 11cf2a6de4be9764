/* Tells whether the run may write every name of a file that has several. */
#include "supervisor/calls/file/hard_links.h"

#include <linux/openat2.h>
#include <sys/param.h>
#include <sys/sysmacros.h>

#include "base/caseless.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "base/path.h"
#include "base/text.h"
#include "supervisor/calls/guarded/guarding.h"
#include "supervisor/resolve/cache.h"
#include "supervisor/resolve/claims.h"
#include "supervisor/resolve/name.h"
#include "supervisor/resolve/temp.h"

enum {
    MOST_FILES = 1 << 20,   /* remembered; past that, a file counts as foreign */
    MOST_SEARCHED = 500000, /* names in one search */
    MOST_FOLDERS = 1 << 10, /* searched outside the workspace */
    DEEPEST = 128,
    FIELDS = STATX_TYPE | STATX_INO | STATX_NLINK | STATX_BTIME | STATX_MNT_ID,
};

/* With its time of birth, since an inode's number is soon given to another file. */
struct identity_of_file {
    uint64_t device, inode;
    int64_t seconds, nanoseconds;
};

struct count {
    unsigned names, writable;
    uint64_t barred;
};

struct knowledge {
    enum names names; /* for a process that is under nothing */
    uint64_t barred;  /* the sections that object to writing one of them */
};

struct name_search {
    const struct call *call;
    struct buffer path;
    void (*visit)(struct name_search *search, int folder, const struct dirent *entry);
    struct map sightings; /* for each inode's number, how often it was listed */
    struct map counts;    /* for each file that was listed more than once */
    uint64_t mount;
    size_t names_left;
};

struct hard_links {
    pthread_mutex_t lock;
    struct map known;
    struct map searched; /* under the names lock, held alone */
};

struct hard_links *hard_links_create(void)
{
    struct hard_links *links = must_allocate(1, sizeof *links);

    *links = (struct hard_links){.lock = PTHREAD_MUTEX_INITIALIZER,
                                 .known.value_size = sizeof(struct knowledge),
                                 .searched.value_size = 1};
    return links;
}

static struct identity_of_file identify(const struct statx *status)
{
    bool born = status->stx_mask & STATX_BTIME;

    return (struct identity_of_file){makedev(status->stx_dev_major, status->stx_dev_minor),
                                     status->stx_ino, born ? status->stx_btime.tv_sec : 0,
                                     born ? status->stx_btime.tv_nsec : 0};
}

static void remember(struct hard_links *links, struct identity_of_file key, enum names names,
                     uint64_t barred)
{
    HOLD(&links->lock);

    if (links->known.count < MOST_FILES || map_find(&links->known, &key, sizeof key))
        *(struct knowledge *)map_add(&links->known, &key, sizeof key) =
            (struct knowledge){names, barred};
}

static uint64_t barring(const struct gate *gate, const char *path)
{
    struct facts facts = {KIND_WRITE, .name = path, .only_under = true};
    uint64_t set = 0;

    for (size_t i = 0; i < gate->ruleset->under_count; i++) {
        facts.under = UINT64_C(1) << i;
        set |=
            policy_decide(gate->policy, &facts).ruling.verdict == VERDICT_ALLOW ? 0 : facts.under;
    }
    return set;
}

static void bar(struct hard_links *links, int fd, uint64_t barred)
{
    struct statx status;

    if (!barred || statx(fd, "", AT_EMPTY_PATH, FIELDS, &status) < 0)
        return;

    HOLD(&links->lock);
    const struct identity_of_file key = identify(&status);
    struct knowledge *knowledge = map_find(&links->known, &key, sizeof key);
    if (knowledge)
        knowledge->barred |= barred;
}

void hard_links_remember(struct hard_links *links, int fd, enum names names)
{
    struct statx status;

    if (statx(fd, "", AT_EMPTY_PATH, FIELDS, &status) == 0)
        remember(links, identify(&status), names, 0);
}

enum names hard_links_recall(struct hard_links *links, int fd, uint64_t under)
{
    struct statx status;

    if (statx(fd, "", AT_EMPTY_PATH, FIELDS, &status) < 0)
        return NAMES_FOREIGN;

    HOLD(&links->lock);
    const struct identity_of_file key = identify(&status);
    const struct knowledge *knowledge = map_find(&links->known, &key, sizeof key);
    if (!knowledge)
        return links->known.count < MOST_FILES ? NAMES_UNKNOWN : NAMES_FOREIGN;
    return knowledge->names == NAMES_WRITABLE && knowledge->barred & under ? NAMES_FOREIGN
                                                                           : knowledge->names;
}

void hard_links_note(const struct call *call, const struct resolved_path *from,
                     const struct resolved_path *to)
{
    struct hard_links *links = call->inquiry.gate->hard_links;

    /* What is taken from a cache is the cache's still. A file with no name left is no one's. */
    if (from->layer == LAYER_LENT || (from->layer && !to->layer && from->status.st_nlink))
        hard_links_remember(links, from->object, NAMES_FOREIGN);
    else if (from->status.st_nlink == !from->unlinked)
        hard_links_remember(links, from->object, NAMES_WRITABLE);
    bar(links, from->object,
        barring(call->inquiry.gate, resolved_text(from)) |
            barring(call->inquiry.gate, resolved_text(to)));
}

/* What is found serves every process, so it is asked for one that is under nothing. */
static bool may_write(const struct name_search *search, const struct statx *status)
{
    const struct inquiry *asker = &search->call->inquiry;
    struct thread anyone = {.pid = asker->thread->pid, .exe = asker->thread->exe};
    struct inquiry inquiry = {
        .gate = asker->gate, .thread = &anyone, .probing = true, .never_asks = true};
    struct resolved_path resolved = RESOLVED_PATH_EMPTY;

    resolved.path = search->path;
    resolved.standing = temp_standing_of(asker->gate->files.temp, resolved_text(&resolved));
    resolved.ignores_case = caseless_mount_holds(resolved_text(&resolved));
    resolved.status = (struct stat){
        .st_mode = status->stx_mode, .st_dev = identify(status).device, .st_ino = status->stx_ino};

    int result = cache_of(asker->gate->files.caches, resolved_text(&resolved))
                     ? -EACCES
                     : gate_path(&inquiry, KIND_WRITE, &resolved, 0);
    inquiry_clear(&inquiry);
    return result == 0 && !guarding_covers(asker->gate, resolved_text(&resolved));
}

static void count_name(struct name_search *search, const struct statx *status)
{
    const struct identity_of_file key = identify(status);
    struct count *count = map_add(&search->counts, &key, sizeof key);

    count->names = MAX(count->names, status->stx_nlink);
    count->writable += may_write(search, status);
    count->barred |= barring(search->call->inquiry.gate, search->path.data);
}

static bool conclude(void *value, void *context)
{
    const struct name_search *search = context;
    const struct count *count = value;
    struct identity_of_file key;

    memcpy(&key, map_key(&search->counts, value), sizeof key);
    if (count->writable == count->names)
        remember(search->call->inquiry.gate->hard_links, key, NAMES_WRITABLE, count->barred);
    return true;
}

static void tally_inode(struct name_search *search, int folder, const struct dirent *entry)
{
    (void)folder;
    ++*(unsigned *)map_add(&search->sightings, &entry->d_ino, sizeof entry->d_ino);
}

/* A package from a cache has one name here, and so costs neither a stat nor a verdict. */
static void judge_if_repeated(struct name_search *search, int folder, const struct dirent *entry)
{
    const unsigned *seen = map_find(&search->sightings, &entry->d_ino, sizeof entry->d_ino);
    struct statx status;

    if (seen && *seen > 1 &&
        statx(folder, entry->d_name, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT, FIELDS, &status) == 0 &&
        status.stx_mnt_id == search->mount && !S_ISDIR(status.stx_mode) && status.stx_nlink > 1)
        count_name(search, &status);
}

/* It stays on one mount, because a bind mount would show one name twice. */
// NOLINTNEXTLINE(misc-no-recursion): the depth is capped
static void search_folder(struct name_search *search, int fd, int depth)
{
    AUTO_CLOSEDIR DIR *listing = fd < 0 ? NULL : fdopendir(fd);

    for (struct dirent *entry; listing && search->names_left && (entry = readdir(listing));) {
        size_t length = search->path.length;

        search->names_left--;
        if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
            continue;
        name_push(&search->path, entry->d_name, strlen(entry->d_name));
        if (entry->d_type != DT_DIR)
            search->visit(search, fd, entry);
        if ((entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) && depth > 0)
            search_folder(search,
                          open_resolving(fd, entry->d_name, O_RDONLY | O_DIRECTORY, 0,
                                         RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV),
                          depth - 1);
        buffer_truncate(&search->path, length);
    }
}

static void search_from(struct name_search *search, const char *top, int depth)
{
    buffer_truncate(&search->path, 0);
    buffer_add_text(&search->path, top);
    search_folder(search,
                  open_resolving(AT_FDCWD, top, O_RDONLY | O_DIRECTORY, 0, RESOLVE_NO_SYMLINKS),
                  depth);
}

static void make_pass(struct name_search *search, const char *folder, const char *workspace)
{
    search->names_left = MOST_SEARCHED;
    if (*folder)
        search_from(search, folder, path_beneath(workspace, folder) ? 0 : DEEPEST);
    search_from(search, workspace, DEEPEST);
}

/* For a file outside the workspace, the folder that it lies in is searched as well. */
void hard_links_search(const struct call *call, const struct resolved_path *resolved)
{
    struct hard_links *links = call->inquiry.gate->hard_links;
    const char *workspace = call->inquiry.gate->ruleset->workspace;
    struct name_search search = {call, .counts.value_size = sizeof(struct count),
                                 .sightings.value_size = sizeof(unsigned)};
    AUTO_BUFFER struct buffer folder = {0};
    uint64_t epoch = claims_epoch();
    struct statx status;

    buffer_add_text(
        &folder, path_beneath(resolved_text(resolved), workspace) ? "" : resolved_text(resolved));
    name_pop(&folder);
    if (!resolved->layer && links->searched.count < MOST_FOLDERS &&
        !map_find(&links->searched, buffer_text(&folder), folder.length) &&
        statx(resolved->object, "", AT_EMPTY_PATH, FIELDS, &status) == 0) {
        map_add(&links->searched, buffer_text(&folder), folder.length);
        search.mount = status.stx_mnt_id;
        search.visit = tally_inode;
        make_pass(&search, buffer_text(&folder), workspace);
        search.visit = judge_if_repeated;
        make_pass(&search, buffer_text(&folder), workspace);
    }
    /* A name that another run moved meanwhile may have been counted twice. */
    if (!claims_stirred_since(epoch))
        map_sweep(&search.counts, conclude, &search);
    if (hard_links_recall(links, resolved->object, 0) == NAMES_UNKNOWN)
        hard_links_remember(links, resolved->object, NAMES_FOREIGN);
    buffer_free(&search.path);
    map_free(&search.sightings);
    map_free(&search.counts);
}
