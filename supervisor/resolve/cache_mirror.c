/* Builds up the mirror of a project's caches. */
#include "supervisor/resolve/cache_mirror.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <stdatomic.h>
#include <sys/file.h>
#include <sys/param.h>

#include "audit/cache_store.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/folder.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "base/path.h"
#include "base/text.h"
#include "preload/protocol.h"
#include "supervisor/resolve/cache.h"
#include "supervisor/resolve/name.h"

#define DRAFT "draft"

enum {
    CATCH_UP_MILLISECONDS = 5000,
    PROGRESS_MILLISECONDS = 1000,
    DEEPEST = 64,
    GO_HASH_DIGITS = 64,
    FOLDER_FLAGS = O_PATH | O_DIRECTORY,
};

enum mirror_purpose {
    FOR_STAT,
    FOR_LISTING,
};

/* Each holder opens the folder anew, so the lock keeps out other threads as well as other runs. */
static int take_turn(struct caches *caches)
{
    if (caches_folder(caches) < 0 && !atomic_exchange(&caches->mirror.said_unwritable, true))
        say("package caches cannot be written, as the state folder has no place for the project's: "
            "%s",
            strerror(-caches_folder(caches)));
    if (caches_folder(caches) < 0)
        return -EROFS;

    AUTO_CLOSE int fd = open_resolving(caches_folder(caches), CACHE_FILES, O_RDONLY, 0, 0);
    while (fd >= 0 && flock(fd, LOCK_EX) < 0 && errno == EINTR)
        continue;
    return take_descriptor(&fd);
}

static bool is_kept_full(const struct caches *caches, const char *path)
{
    const struct cache *cache = cache_of(caches, path);

    return cache && cache->statement->variable;
}

static DIR *list(int folder)
{
    int fd = folder < 0 ? folder : openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    return fd < 0 ? NULL : fdopendir(fd);
}

static bool is_dots(const char *name)
{
    return text_equal(name, ".") || text_equal(name, "..");
}

static int lend_by_symlink(int own, const char *path)
{
    AUTO_FREE char *target = must_format(LOAN_PREFIX "%s", path);

    return symlinkat(target, own, path_base_name(path)) < 0 && errno != EEXIST ? negative_errno()
                                                                               : 0;
}

/* A hard link takes no room and looks like the file, but no folder or other file system has one. */
static int lend(int real, int own, const char *path, bool is_folder)
{
    const char *name = path_base_name(path);

    if (!is_folder && (linkat(real, name, own, name, 0) == 0 || errno == EEXIST || errno == ENOENT))
        return 0;
    return lend_by_symlink(own, path);
}

/* The owner's rights are always added, or the folder could take no loans. */
static int make_like_real(int parent, const char *name, const char *path)
{
    struct stat real;
    mode_t mode = lstat(path, &real) == 0 && S_ISDIR(real.st_mode) ? real.st_mode & ACCESSPERMS : 0;

    if (mkdirat(parent, name, S_IRWXU) < 0)
        return negative_errno();

    /* Not by name, which another run may have given to a symlink by now. */
    AUTO_CLOSE int folder = open_resolving(parent, name, FOLDER_FLAGS, 0, RESOLVE_NO_SYMLINKS);
    if (folder >= 0 && chmod(handle_of(folder).path, mode | S_IRWXU) < 0)
        return negative_errno();
    return take_descriptor(&folder);
}

/*
 * Folders that a tool will not take a symlink for: Go's NAME@vVERSION and the entries of uv's
 * archive, which they walk, and the one where bunx installs.
 */
static bool is_package(const struct caches *caches, const char *path, const struct dirent *entry)
{
    return entry->d_type == DT_DIR &&
           (strstr(entry->d_name, "@v") || text_after(path_base_name(path), "archive-v") ||
            text_after(entry->d_name, ".bunx-")) &&
           is_kept_full(caches, path);
}

/* Half of Go's build cache is its index, which it opens with no stat. */
static bool is_only_opened(const struct caches *caches, const char *path, const char *name)
{
    size_t digits = strspn(name, "0123456789abcdef");

    return digits == GO_HASH_DIGITS && text_equal(name + digits, "-a") &&
           text_equal(cache_of(caches, path)->statement->variable ?: "", "GOCACHE");
}

/* The work comes in pieces, a folder at a time, so its time is added up. The turn must be held. */
static void count_loan(struct caches *caches, int64_t *since)
{
    struct mirror *mirror = &caches->mirror;
    int64_t now = clock_milliseconds();

    mirror->loans++;
    mirror->spent += now - *since;
    *since = now;
    if (mirror->shows_progress && mirror->spent >= mirror->reported + PROGRESS_MILLISECONDS) {
        say("linking a package cache for this project: %zu files so far", mirror->loans);
        mirror->reported = mirror->spent;
    }
}

void mirror_show_progress(struct caches *caches)
{
    caches->mirror.shows_progress = true;
}

// NOLINTNEXTLINE(misc-no-recursion): it goes no deeper than a path can
static int lend_all(struct caches *caches, int own, const char *path, enum mirror_purpose purpose)
{
    int64_t since = clock_milliseconds();
    AUTO_CLOSE int real = cache_is_removed(caches, path) ? -ENOENT : cache_open_real(path);
    AUTO_CLOSEDIR DIR *listing = list(real);
    AUTO_FREE char *marks = must_format(CACHE_REMOVED "%s", path);
    bool has_removals = faccessat(caches_folder(caches), marks, F_OK, AT_EACCESS) == 0;
    int result = 0;

    for (const struct dirent *entry; result == 0 && listing && (entry = readdir(listing));) {
        AUTO_FREE char *inside = must_format("%s/%s", path, entry->d_name);

        if (is_dots(entry->d_name) || (has_removals && cache_is_removed(caches, inside)) ||
            (purpose == FOR_STAT && is_only_opened(caches, path, entry->d_name)))
            continue;

        AUTO_CLOSE int package =
            is_package(caches, path, entry) ? make_like_real(own, entry->d_name, inside) : -1;
        if (package >= 0) {
            result = lend_all(caches, package, inside, purpose);
            since = clock_milliseconds();
        } else {
            result = lend(real, own, inside, entry->d_type == DT_DIR);
            count_loan(caches, &since);
        }
    }
    return result;
}

int mirror_lend(int folder, const char *path)
{
    AUTO_FREE char *above = must_copy_bytes(path, (size_t)(path_base_name(path) - path));
    AUTO_CLOSE int real = cache_open_real(above);

    return real < 0 ? real : lend(real, folder, path, false);
}

void mirror_renew(struct caches *caches, int folder, const char *path, const struct stat *status)
{
    AUTO_CLOSE int turn = take_turn(caches);
    struct stat now;

    if (turn >= 0 && fstatat(folder, path_base_name(path), &now, AT_SYMLINK_NOFOLLOW) == 0 &&
        same_file(&now, status) && unlinkat(folder, path_base_name(path), 0) == 0 &&
        !cache_is_removed(caches, path))
        mirror_lend(folder, path);
}

/* A stat is not trapped and can come at any moment, so the folder appears whole or not at all. */
static int make_folder(struct caches *caches, int parent, const char *path)
{
    const char *name = path_base_name(path);
    AUTO_FREE char *draft_path = must_format("%s/" DRAFT, caches_folder_path(caches));
    bool replaces = cache_is_loan(parent, name, path);
    int store = caches_folder(caches);

    if (faccessat(store, DRAFT, F_OK, AT_EACCESS | AT_SYMLINK_NOFOLLOW) == 0 &&
        unlinkat(store, DRAFT, 0) < 0)
        folder_remove(draft_path);

    AUTO_CLOSE int folder = make_like_real(store, DRAFT, path);
    int result = folder < 0                   ? folder
                 : is_kept_full(caches, path) ? lend_all(caches, folder, path, FOR_STAT)
                                              : 0;
    if (result < 0)
        return result;
    if (replaces && renameat2(store, DRAFT, parent, name, RENAME_EXCHANGE) == 0)
        unlinkat(store, DRAFT, 0);
    else if ((replaces && unlinkat(parent, name, 0) < 0) ||
             renameat(store, DRAFT, parent, name) < 0)
        return negative_errno();
    return take_descriptor(&folder);
}

int mirror_folder(struct caches *caches, const char *path)
{
    AUTO_CLOSE int folder = cache_open_own(caches, path);
    if (folder >= 0)
        return take_descriptor(&folder);

    AUTO_CLOSE int turn = take_turn(caches);
    AUTO_BUFFER struct buffer reached = {0};
    folder = turn < 0 ? turn : cache_open_own(caches, "");
    for (const char *rest = path; folder >= 0 && rest[0] && rest[1];) {
        AUTO_CLOSE int parent = take_descriptor(&folder);
        size_t length = 1 + strcspn(rest + 1, "/");

        buffer_add(&reached, rest, length);
        rest += length;
        folder = open_resolving(parent, path_base_name(reached.data), FOLDER_FLAGS, 0,
                                RESOLVE_NO_SYMLINKS);
        if (folder == -ENOENT || folder == -ELOOP)
            folder = make_folder(caches, parent, reached.data);
    }
    return take_descriptor(&folder);
}

int mirror_fill(struct caches *caches, const char *path)
{
    AUTO_CLOSE int folder = mirror_folder(caches, path);
    AUTO_CLOSE int turn = folder < 0 ? folder : take_turn(caches);
    int result = turn < 0 ? turn : lend_all(caches, folder, path, FOR_LISTING);

    /* A run may have made its folder read-only, and must still be able to list it. */
    return result < 0 && (result != -EACCES || turn < 0) ? result : take_descriptor(&folder);
}

int mirror_remove(struct caches *caches, const char *path)
{
    AUTO_CLOSE int turn = take_turn(caches);
    struct stat real;

    if (turn < 0 || cache_is_removed(caches, path) || lstat(path, &real) < 0)
        return MIN(turn, 0);

    AUTO_FREE char *mark = must_format("%s/" CACHE_REMOVED "%s", caches_folder_path(caches), path);
    for (char *slash = mark + strlen(caches_folder_path(caches));
         (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(mark, S_IRWXU) == 0)
            chmod(mark, S_IRWXU); /* the umask is the caller's */
        *slash = '/';
    }
    if (S_ISDIR(real.st_mode))
        folder_remove(mark);
    return or_errno(mknod(mark, S_IFREG | S_IRUSR, 0));
}

int mirror_offer(struct caches *caches, const struct cache *cache)
{
    AUTO_FREE char *own = must_format(CACHE_FILES "%s", cache->path);
    AUTO_FREE char *above = must_copy(cache->path);
    struct stat status;

    if (fstatat(caches_folder(caches), own, &status, AT_SYMLINK_NOFOLLOW) == 0)
        return 0;

    bool lends = lstat(cache->path, &status) == 0 && !cache_is_removed(caches, cache->path);
    if (lends)
        *strrchr(above, '/') = '\0';

    AUTO_CLOSE int folder = mirror_folder(caches, above);
    return folder < 0 || !lends ? MIN(folder, 0) : lend_by_symlink(folder, cache->path);
}

/* Only folders that both layers have are looked at, and only those that changed are read. */
// NOLINTNEXTLINE(misc-no-recursion): the depth is capped
static void catch_up_with(struct caches *caches, const char *path, time_t since, int depth)
{
    AUTO_CLOSE int own = depth < DEEPEST ? cache_open_own(caches, path) : -ELOOP;
    struct stat real, status;

    if (own < 0 || lstat(path, &real) < 0 || !S_ISDIR(real.st_mode) || fstat(own, &status) < 0)
        return;
    if (real.st_ctime >= since)
        lend_all(caches, own, path, FOR_STAT);

    AUTO_CLOSEDIR DIR *listing = status.st_nlink == 2 ? NULL : list(own); /* 2: no folder in it */
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if ((entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) && !is_dots(entry->d_name)) {
            AUTO_FREE char *inside = must_format("%s/%s", path, entry->d_name);

            catch_up_with(caches, inside, since, depth + 1);
        }
    }
}

/* The time is noted even before the project has a folder, as one is up to date when it is made. */
static void catch_up(struct caches *caches, const struct cache *cache)
{
    struct stat real, last;
    AUTO_CLOSE int turn =
        caches_folder(caches) < 0 || lstat(cache->path, &real) < 0 ? -ENOENT : take_turn(caches);

    if (turn < 0)
        return;

    AUTO_FREE char *stamp =
        must_format(CACHE_SYNCED "/%ju.%ju", (uintmax_t)real.st_dev, (uintmax_t)real.st_ino);
    const struct timespec now[2] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = time(NULL)}};

    catch_up_with(caches, cache->path,
                  fstatat(caches_folder(caches), stamp, &last, 0) ? 0 : last.st_mtime, 0);
    mkdirat(caches_folder(caches), CACHE_SYNCED, S_IRWXU);
    mknodat(caches_folder(caches), stamp, S_IFREG | S_IRUSR | S_IWUSR, 0);
    utimensat(caches_folder(caches), stamp, now, 0);
}

void mirror_catch_up(struct caches *caches)
{
    size_t count;
    const struct cache *all = caches_all(caches, &count);
    /* So that no other thread's caller goes on to a stat meanwhile. */
    HOLD(&caches->mirror.lock);

    if (clock_milliseconds() < caches->mirror.catch_up_due)
        return;
    for (size_t i = 0; i < count; i++)
        if (!all[i].shared && all[i].statement->variable)
            catch_up(caches, &all[i]);
    caches->mirror.catch_up_due = clock_milliseconds() + CATCH_UP_MILLISECONDS;
}
