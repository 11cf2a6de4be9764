/* Opens a project's folder in the store of caches. */
#include "audit/cache_store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "audit/chain.h"
#include "base/error.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/memory.h"

enum {
    ID_LENGTH = 16,
    MOST_TRIES = 8,
};

static int open_locked(const char *path)
{
    AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat status;

    if (folder < 0 || flock(folder, LOCK_SH) < 0 || fstat(folder, &status) < 0)
        return negative_errno();
    return status.st_nlink ? take_descriptor(&folder) : -ENOENT; /* gc had the lock before */
}

static int describe(int folder, const char *project)
{
    if (mkdirat(folder, CACHE_FILES, S_IRWXU) < 0 && errno != EEXIST)
        return negative_errno();

    AUTO_CLOSE int fd = openat(folder, CACHE_PROJECT, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return fd < 0 ? negative_errno() : file_write_all(fd, project, strlen(project));
}

/* What runs removed comes back once none of them is left, so no run can spoil the warm cache. */
static void forget_removals(int folder, const char *path)
{
    if (faccessat(folder, CACHE_REMOVED, F_OK, AT_EACCESS) < 0)
        return;
    if (flock(folder, LOCK_EX | LOCK_NB) == 0) {
        AUTO_FREE char *removed = must_format("%s/" CACHE_REMOVED, path);
        AUTO_FREE char *synced = must_format("%s/" CACHE_SYNCED, path);

        folder_remove(synced);
        folder_remove(removed);
    }
    flock(folder, LOCK_SH);
}

char *cache_store_name(const char *state, const char *project)
{
    struct statx status = {0};
    struct digest id;

    /* A folder that is made where another project once was is not that project. */
    statx(AT_FDCWD, project, 0, STATX_BTIME, &status);

    AUTO_FREE char *key = must_format("%lld.%u%s", (long long)status.stx_btime.tv_sec,
                                      status.stx_btime.tv_nsec, project);
    chain_hash(key, strlen(key), &id);
    return must_format("%s/" CACHE_STORE "/%.*s", state, ID_LENGTH, id.hex);
}

/* Else a run could remove its .git, and the next would write for the repository around it. */
char *cache_store_project(const char *state, const char *workspace, const char *project)
{
    AUTO_FREE char *folder = must_copy(workspace);

    for (; state && strlen(folder) > strlen(project); *strrchr(folder, '/') = '\0') {
        AUTO_FREE char *named = cache_store_name(state, folder);

        if (access(named, F_OK) == 0)
            return take_pointer(&folder);
    }
    return must_copy(project);
}

int cache_store_open(const char *state, const char *project, char **path)
{
    AUTO_FREE char *named = cache_store_name(state, project);
    AUTO_CLOSE int folder = open_locked(named);
    for (int tries = 0; folder == -ENOENT && tries < MOST_TRIES; tries++)
        folder = file_make_folders(named, S_IRWXU) ?: open_locked(named);
    if (folder < 0)
        return folder;

    int result = utimensat(folder, CACHE_PROJECT, NULL, 0) == 0 ? 0 : describe(folder, project);
    if (result < 0 || !(*path = realpath(named, NULL)))
        return result < 0 ? result : negative_errno();
    forget_removals(folder, *path);
    return take_descriptor(&folder);
}
