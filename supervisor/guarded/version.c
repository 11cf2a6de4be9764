/* What a guarded path holds at one moment. */
#include "supervisor/guarded/version.h"

#include <fcntl.h>
#include <limits.h>
#include <sodium.h>

#include "base/error.h"
#include "base/file.h"
#include "base/lines.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/reach.h"
#include "rules/masks.h"
#include "supervisor/gate/self_protection.h"
#include "supervisor/resolve/resolved_path.h"
#include "supervisor/secrets/stand_in.h"

void version_free(struct version *version)
{
    buffer_free(&version->bytes);
    version->mode = 0;
}

struct version version_copy(const struct version *version)
{
    struct version copy = *version;

    copy.bytes = (struct buffer){.limit = LARGEST_VERSION};
    buffer_add(&copy.bytes, buffer_text(&version->bytes), version->bytes.length);
    return copy;
}

static int read_content(int fd, const struct stat *status, struct buffer *out)
{
    char target[PATH_MAX];

    if (S_ISLNK(status->st_mode)) {
        ssize_t length = readlinkat(fd, "", target, sizeof target);

        buffer_add(out, target, length < 0 ? 0 : (size_t)length);
        return length < 0 ? negative_errno() : 0;
    }
    if (!S_ISREG(status->st_mode))
        return 0;

    AUTO_CLOSE int file =
        status->st_size > LARGEST_VERSION ? -EFBIG : reopen(fd, O_RDONLY | O_NONBLOCK, 0);
    return file < 0 ? file : file_read_all(file, out);
}

int version_read(int fd, struct version *out)
{
    struct stat status;

    if (fstat(fd, &status) < 0)
        return negative_errno();
    version_free(out);
    *out = (struct version){status.st_mode & (S_IFMT | ACCESSPERMS), status.st_uid, status.st_gid,
                            status.st_mtim, .bytes.limit = LARGEST_VERSION};
    return read_content(fd, &status, &out->bytes);
}

int version_read_at(int folder, const char *name, struct version *out)
{
    AUTO_CLOSE int fd =
        folder < 0 ? folder : or_errno(openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC));

    version_free(out);
    if (fd == -ENOENT || fd == -ENOTDIR || fd == -ELOOP)
        return 0;

    int result = fd < 0 ? fd : version_read(fd, out);
    AUTO_CLOSE int widened = fd >= 0 && result == -EACCES ? reach_open(folder, name, O_RDONLY) : -1;
    return widened < 0 ? result : file_read_all(widened, &out->bytes);
}

int version_read_path(const char *path, struct version *out)
{
    AUTO_REACH struct reach reach = REACH_EMPTY;
    int result = reach_parent(&reach, path, S_IXUSR);

    return version_read_at(result < 0 ? result : reach.fd, path_base_name(path), out);
}

static int fill(int fd, const struct version *version)
{
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, version->modified};
    int result = file_write_all(fd, buffer_text(&version->bytes), version->bytes.length);

    /* Only root can give a file away, and some file systems have no owners or modes at all. */
    if (fchown(fd, version->owner, version->group) < 0 && errno == EDQUOT)
        return negative_errno();
    fchmod(fd, version->mode & ACCESSPERMS);
    futimens(fd, times);
    return result;
}

int version_write(int folder, const char *name, const struct version *version)
{
    if (S_ISLNK(version->mode))
        return or_errno(symlinkat(buffer_text(&version->bytes), folder, name));

    AUTO_CLOSE int fd =
        or_errno(openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
    int result = fd < 0 ? fd : fill(fd, version);
    if (result < 0 && fd >= 0)
        unlinkat(folder, name, 0);
    return result;
}

bool version_same_content(const struct version *a, const struct version *b)
{
    return (a->mode & S_IFMT) == (b->mode & S_IFMT) && a->bytes.length == b->bytes.length &&
           memcmp(buffer_text(&a->bytes), buffer_text(&b->bytes), a->bytes.length) == 0;
}

struct fingerprint version_fingerprint(const struct version *version, const char *path,
                                       bool as_program)
{
    AUTO_FREE char *about = must_format("%o %d %s", version->mode & S_IFMT, as_program, path);
    crypto_generichash_state state;
    struct fingerprint print;

    crypto_generichash_init(&state, NULL, 0, sizeof print.bytes);
    crypto_generichash_update(&state, (const void *)about, strlen(about) + 1);
    crypto_generichash_update(&state, (const void *)buffer_text(&version->bytes),
                              version->bytes.length);
    crypto_generichash_final(&state, print.bytes, sizeof print.bytes);
    return print;
}

/* A shell skips a NUL, so a script that has one must not pass for a binary that cannot be shown. */
static void add_as_text(struct buffer *out, const struct version *version)
{
    if (S_ISLNK(version->mode)) {
        buffer_format(out, "(a symbolic link to %s)\n", buffer_text(&version->bytes));
        return;
    }
    for (size_t at = 0; at < version->bytes.length; at++) {
        const char *piece = version->bytes.data + at;

        buffer_add_text(out, piece);
        at += strlen(piece);
        buffer_add_text(out, at < version->bytes.length ? "\\x00" : "");
    }
}

/* A login file that no mask covers is still shown without the tokens that it had. */
static const char *format_for_diff(const char *path)
{
    return mask_format_by_name(path) ?: mask_format_of_credentials(path, &(struct error){0});
}

void version_diff(struct buffer *out, const struct comparison *comparison)
{
    const struct version *old = comparison->old, *new = comparison->new;
    const char *format = comparison->format && *comparison->format
                             ? comparison->format
                             : format_for_diff(comparison->path);
    AUTO_BUFFER struct buffer before = {.limit = 5UL * LARGEST_VERSION};
    AUTO_BUFFER struct buffer after = {.limit = 5UL * LARGEST_VERSION};

    add_as_text(&before, old);
    add_as_text(&after, new);
    if (format)
        stand_in_for_diff(format, &old->bytes, &before, &after);
    if (format && comparison->base)
        stand_in_for_diff(format, &comparison->base->bytes, &before, &after);
    if (version_is_program(new) && !version_is_program(old))
        buffer_add_text(out, "# it becomes executable\n");
    if (!S_ISREG(new->mode) && !S_ISLNK(new->mode))
        buffer_add_text(out, "# it becomes a special file\n");
    lines_diff(out, &before, &after);
}

char *version_spare_name(void)
{
    return must_format(SPARE_NAME_PREFIX "%08x", randombytes_random());
}

int open_parent(const char *path)
{
    AUTO_REACH struct reach reach = REACH_EMPTY;
    int result = reach_parent(&reach, path, 0);

    return result < 0 ? result : or_errno(fcntl(reach.fd, F_DUPFD_CLOEXEC, 0));
}

char *parent_of(const char *path)
{
    size_t length = (size_t)(path_base_name(path) - path);

    return must_copy_bytes(path, length > 1 ? length - 1 : length);
}
