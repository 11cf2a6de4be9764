/* Where a new log goes. */
#include "audit/location.h"

#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/memory.h"

enum {
    /* A repository could ship a symlink with the log's name, and a FIFO must not block us. */
    OPEN_FLAGS = O_RDWR | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NOFOLLOW | O_NONBLOCK,
    MOST_ATTEMPTS = 8,
    COPY_BLOCK = 1 << 30,
};

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_standard_stream(int fd, const struct stat *file)
{
    struct stat stream;

    for (int standard = 0; standard <= STDERR_FILENO; standard++)
        if (standard != fd && fstat(standard, &stream) == 0 && same_file(file, &stream))
            return true;
    return false;
}

/* Replaces `to` in one step, and only once the copy is safe on disk. */
static int copy_file(int fd, const char *to)
{
    AUTO_FREE char *draft = must_format("%s.XXXXXX", to);
    AUTO_CLOSE int copy = or_errno(mkostemp(draft, O_CLOEXEC));
    off_t offset = 0;
    long result;

    if (copy < 0)
        return copy;
    do
        result = or_errno_long(sendfile(copy, fd, &offset, COPY_BLOCK));
    while (result > 0 || result == -EINTR);
    if (result == 0 && (fsync(copy) < 0 || rename(draft, to) < 0))
        result = negative_errno();
    if (result < 0)
        unlink(draft);
    return (int)result;
}

/* Scripts use one path again and again, so the earlier run's log moves to that run's folder. */
static int retire(int fd, const char *path, const struct stat *file, struct error *error)
{
    struct run_id id;
    struct stat kept;

    if (store_id_in_log(path, &id) < 0)
        return error_set(error, EEXIST, "it exists and is not a sysgate log");

    AUTO_FREE char *folder = store_folder(&id);
    if (!folder)
        return error_set(error, EEXIST, "it holds run %s, and there is no state folder", id.text);

    /* The id is only the file's claim, which must not displace the real log of that run. */
    AUTO_FREE char *home = must_format("%s/" STORE_LOG_NAME, folder);
    if (lstat(home, &kept) == 0 &&
        (!S_ISLNK(kept.st_mode) || (stat(home, &kept) == 0 && !same_file(&kept, file))))
        return error_set(error, EEXIST, "it holds run %s, which is also at %s; remove it first",
                         id.text, home);

    int result = file_make_folders(folder, 0700);
    if (result == 0)
        result = or_errno(rename(path, home));
    if (result == -EXDEV && (result = copy_file(fd, home)) == 0)
        result = or_errno(unlink(path));
    return result < 0 ? error_system(error, result, "cannot move the log in it to %s", home) : 0;
}

/* Returns a descriptor that holds the lock, or -EAGAIN if the name now means another file. */
static int open_locked(const char *path, bool *created, struct stat *file, struct error *error)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    struct stat named;

    *created = lstat(path, &named) < 0;
    if (!*created && !S_ISREG(named.st_mode))
        return error_set(error, EINVAL, "it is %s (\"sysgate log --follow --json\" streams a log)",
                         S_ISLNK(named.st_mode) ? "a symlink, not a regular file"
                                                : "not a regular file");

    AUTO_CLOSE int fd = or_errno(open(path, OPEN_FLAGS | (*created ? O_CREAT | O_EXCL : 0), 0600));
    if (fd < 0)
        return error_set(error, fd == -EEXIST ? EAGAIN : -fd, "%s", strerror(-fd));
    /* A file system without locks costs only the difference between "running" and "crashed". */
    if (fcntl(fd, F_OFD_SETLK, &lock) < 0 && (errno == EAGAIN || errno == EACCES))
        return error_set(error, EBUSY, "another run is writing it");
    if (fstat(fd, file) < 0 || lstat(path, &named) < 0 || !same_file(file, &named) ||
        !S_ISREG(file->st_mode))
        return error_set(error, EAGAIN, "it keeps changing");
    return take_descriptor(&fd);
}

/* Makes the file at `path` the log, or clears the way and returns -EAGAIN. */
static int try_claim(const char *path, struct log_location *location, struct error *error)
{
    struct stat file = {0};
    bool created;

    AUTO_CLOSE int fd = open_locked(path, &created, &file, error);
    if (fd < 0)
        return fd;
    if (is_standard_stream(fd, &file))
        return error_set(error, EINVAL, "it is also the command's input or output");
    if (file.st_size > 0) {
        int result = retire(fd, path, &file, error);
        return result < 0 ? result : error_set(error, EAGAIN, "it keeps changing");
    }
    if (file.st_nlink > 1)
        return error_set(error, EMLINK, "it has another name, by which it could be changed");
    if (((file.st_mode & 07777) != 0600 && fchmod(fd, 0600) < 0 && !created) ||
        !(location->path = realpath(path, NULL)))
        return error_system(error, negative_errno(), "cannot make it private");
    location->fd = take_descriptor(&fd);
    location->created = created;
    return 0;
}

static int claim(const char *path, struct log_location *location, struct error *error)
{
    int result = -EAGAIN;

    for (int attempt = 0; attempt < MOST_ATTEMPTS && result == -EAGAIN; attempt++)
        result = try_claim(path, location, error);
    return result < 0 ? error_wrap(error, result, "cannot write the log to %s", path) : 0;
}

static int create_in_store(struct log_location *location, struct error *error)
{
    int result = store_add(&location->id, &location->folder, error);
    if (result < 0)
        return result;

    AUTO_FREE char *path = must_format("%s/" STORE_LOG_NAME, location->folder);
    return claim(path, location, error);
}

static int create_elsewhere(const char *path, struct log_location *location, struct error *error)
{
    int result = claim(path, location, error);
    if (result < 0)
        return result;

    /* Containers often have no home to write to, and the log that was asked for is safe. */
    if (store_add(&location->id, &location->folder, error) < 0) {
        say("this run will not be listed: %s", error->text);
        return 0;
    }

    AUTO_FREE char *link = must_format("%s/" STORE_LOG_NAME, location->folder);
    if (symlink(location->path, link) < 0)
        return error_system(error, negative_errno(), "cannot make %s", link);
    return 0;
}

int log_location_create(const char *path, struct log_location *out, struct error *error)
{
    struct log_location location = {.id = store_new_id(), .fd = -1};
    int result =
        path ? create_elsewhere(path, &location, error) : create_in_store(&location, error);

    if (result < 0)
        log_location_discard(&location);
    else
        *out = location;
    return result;
}

void log_location_discard(struct log_location *location)
{
    if (location->created)
        unlink(location->path);
    else if (location->fd >= 0 && ftruncate(location->fd, 0) < 0)
        say("cannot empty %s again: %s", location->path, strerror(errno));
    if (location->folder) {
        AUTO_FREE char *link = must_format("%s/" STORE_LOG_NAME, location->folder);

        unlink(link);
        rmdir(location->folder);
    }
    log_location_close(location);
}

void log_location_close(struct log_location *location)
{
    close_descriptor(&location->fd);
    free(take_pointer(&location->path));
    free(take_pointer(&location->folder));
}
