/* Chooses which projects' package caches to remove from the state folder. */
#include "tools/gc/cache_garbage.h"

#include <fcntl.h>
#include <ftw.h>
#include <sys/file.h>
#include <sys/param.h>
#include <time.h>

#include "audit/cache_store.h"
#include "base/array.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/home.h"
#include "base/text.h"

enum {
    MOST_OPEN_FOLDERS = 16
};

struct candidate {
    struct stored item;
    int64_t age; /* in milliseconds */
};

static int is_file(const char *path, const struct stat *status, int type, struct FTW *position)
{
    (void)path;
    (void)status;
    (void)position;
    return type == FTW_F;
}

static struct candidate examine(const char *state, char *path, const struct garbage_limits *limits)
{
    AUTO_FREE char *note = must_format("%s/" CACHE_PROJECT, path);
    AUTO_FREE char *files = must_format("%s/" CACHE_FILES, path);
    struct buffer project = {.limit = PATH_MAX};
    struct candidate found = {.item.path = path};
    struct stat status = {0};

    stat(note, &status);
    file_read(AT_FDCWD, note, &project);
    folder_measure(path, &found.item.bytes);
    found.age = MAX(time(NULL) - MAX(status.st_mtime, 0), 0) * 1000;
    found.item.project = buffer_take(&project);
    found.item.is_empty = nftw(files, is_file, MOST_OPEN_FOLDERS, FTW_PHYS | FTW_MOUNT) == 0;

    AUTO_FREE char *wanted = cache_store_name(state, found.item.project);
    if (found.age >= limits->milliseconds)
        found.item.fate = FATE_TOO_OLD;
    else if (access(found.item.project, F_OK) < 0 ? errno == ENOENT : !text_equal(wanted, path))
        found.item.fate = FATE_ORPHANED;
    return found;
}

static int latest_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;

    return (a->age > b->age) - (a->age < b->age);
}

void cache_garbage_survey(const struct garbage_limits *limits, struct stored_runs *survey)
{
    AUTO_FREE char *state = home_state_folder();
    AUTO_FREE char *store = must_format("%s/" CACHE_STORE, state ?: "");
    AUTO_CLOSEDIR DIR *listing = state ? opendir(store) : NULL;
    AUTO_FREE struct candidate *all = NULL;
    uint64_t total = 0;
    size_t count = 0;

    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        AUTO_FREE char *path = must_format("%s/%s", store, entry->d_name);
        struct stat status;

        if (entry->d_name[0] != '.' && lstat(path, &status) == 0 && S_ISDIR(status.st_mode) &&
            store_is_held(path) == 0) {
            all = array_grow(all, count, sizeof *all);
            all[count++] = examine(state, take_pointer(&path), limits);
        }
    }
    if (count)
        qsort(all, count, sizeof *all, latest_first);
    for (size_t i = 0; i < count; i++) {
        struct stored *item = &all[i].item;

        if (item->fate == FATE_KEPT && all[i].age >= limits->spared_milliseconds &&
            (limits->bytes == 0 || total + item->bytes > (uint64_t)limits->bytes))
            item->fate = FATE_NO_ROOM;
        if (item->fate == FATE_KEPT) {
            total += item->bytes;
            free(item->path);
            free(item->project);
        } else {
            survey->items = array_grow(survey->items, survey->count, sizeof *survey->items);
            survey->items[survey->count++] = *item;
        }
    }
}

int cache_garbage_remove(const char *path)
{
    AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

    if (folder < 0 || flock(folder, LOCK_EX | LOCK_NB) < 0)
        return errno == EWOULDBLOCK ? -EBUSY : negative_errno();
    return folder_remove(path);
}
