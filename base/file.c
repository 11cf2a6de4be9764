/* Whole-file reads and writes for sysgate's own files. */
#include "base/file.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/memory.h"

int file_read_all(int fd, struct buffer *out)
{
    char block[4096]; /* each page of stack costs a new thread or a fork a fault */

    for (;;) {
        ssize_t length = read(fd, block, sizeof block);

        if (length == 0)
            return 0;
        if (length < 0 && errno != EINTR)
            return negative_errno();
        if (length > 0)
            buffer_add(out, block, (size_t)length);
        if (out->overflowed)
            return -EFBIG;
    }
}

int file_read(int directory, const char *path, struct buffer *out)
{
    AUTO_CLOSE int fd = or_errno(openat(directory, path, O_RDONLY | O_CLOEXEC | O_NOCTTY));

    return fd < 0 ? fd : file_read_all(fd, out);
}

int file_write_all(int fd, const void *bytes, size_t length)
{
    for (const char *next = bytes; length > 0;) {
        ssize_t written = write(fd, next, length);

        if (written >= 0) {
            next += written;
            length -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return negative_errno();
        }
    }
    return 0;
}

int file_write_some(int fd, struct buffer *unsent)
{
    ssize_t length = unsent->length ? write(fd, unsent->data, unsent->length) : 0;

    if (length < 0)
        return errno == EAGAIN ? 0 : negative_errno();
    buffer_drop_front(unsent, (size_t)length);
    return 0;
}

int file_replace(const char *path, const void *bytes, size_t length, mode_t mode)
{
    AUTO_FREE char *draft = must_format("%s.XXXXXX", path);
    AUTO_CLOSE int fd = or_errno(mkostemp(draft, O_CLOEXEC));
    if (fd < 0)
        return fd;

    int result = file_write_all(fd, bytes, length);
    if (result == 0 && (fchmod(fd, mode) < 0 || fsync(fd) < 0 || rename(draft, path) < 0))
        result = negative_errno();
    if (result < 0)
        unlink(draft);
    return result;
}

int file_make_folders(const char *path, mode_t mode)
{
    if (mkdir(path, mode) == 0 || errno == EEXIST)
        return 0;
    if (errno != ENOENT || !*path)
        return negative_errno();

    AUTO_FREE char *above = must_copy(path);
    for (char *slash = strchr(above + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(above, mode) < 0 && errno != EEXIST)
            return negative_errno();
        *slash = '/';
    }
    return mkdir(path, mode) == 0 || errno == EEXIST ? 0 : negative_errno();
}

char *file_absolute(const char *path)
{
    if (*path == '/')
        return must_copy(path);

    AUTO_FREE char *here = getcwd(NULL, 0);
    if (!here)
        return NULL;
    /* The current directory's name has no links, so dots at the start can be taken as text. */
    for (size_t dots; (dots = strspn(path, ".")) && dots <= 2 && strchr("/", path[dots]);) {
        if (dots == 2 && *here)
            *strrchr(here, '/') = '\0';
        path += dots + strspn(path + dots, "/");
    }
    return must_format("%s/%s", here, path);
}

/* One that was started as FILE_OWN_PROGRAM has the name handed down to it. */
char *file_own_name(void)
{
    const char *name = (const char *)getauxval(AT_EXECFN); // NOLINT(performance-no-int-to-ptr)

    if (name && strcmp(name, FILE_OWN_PROGRAM) == 0)
        name = *program_invocation_name == '/' ? program_invocation_name : NULL;
    return name ? file_absolute(name) : NULL;
}

char *file_find_program(const char *name, bool absolute_only)
{
    AUTO_FREE char *folders = must_copy(getenv("PATH") ?: "/bin:/usr/bin");
    struct stat status;

    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        AUTO_FREE char *path = must_format("%s/%s", *folder ? folder : ".", name);

        if ((*path == '/' || !absolute_only) && stat(path, &status) == 0 &&
            S_ISREG(status.st_mode) && access(path, X_OK) == 0)
            return take_pointer(&path);
    }
    return NULL;
}
