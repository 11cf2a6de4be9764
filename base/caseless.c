/* Which folders ignore case. */
#include "base/caseless.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/array.h"
#include "base/error.h"
#include "base/fold.h"
#include "base/mount_table.h"
#include "base/path.h"
#include "base/text.h"

enum {
    MOST_TRIALS = 4,    /* names of one folder; a cache can be wrong about any one of them */
    MOST_MOUNTS = 1024, /* whose answer is kept */
};

/* File systems that ignore case only in a folder that has the flag for it. */
static const long flagged_systems[] = {
    EXT4_SUPER_MAGIC, TMPFS_MAGIC,      BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,   SQUASHFS_MAGIC,
    RAMFS_MAGIC,      PROC_SUPER_MAGIC, SYSFS_MAGIC,       DEVPTS_SUPER_MAGIC, AUTOFS_SUPER_MAGIC,
};

/* How the types of mount start that may ignore it throughout. */
static const char *const doubtful_types[] = {
    "vfat", "msdos", "exfat",  "ntfs",   "fuse", "9p",   "virtiofs", "drvfs", "fakeowner",
    "cifs", "smb",   "vboxsf", "prl_fs", "hfs",  "apfs", "nfs",      "zfs",
};

/* One more than the casing of each mount of the table, or 0 if it has not been asked. */
static atomic_uchar mount_casings[MOST_MOUNTS];

static bool is_there(DIR *listing, const char *name)
{
    struct stat status;

    return fstatat(dirfd(listing), name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool is_listed(DIR *listing, const char *name)
{
    rewinddir(listing);
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (text_equal(entry->d_name, name))
            return true;
    return false;
}

/* Case is ignored if a name that is not listed can be found, by the letters of one that is. */
static enum casing try_names(DIR *listing)
{
    int trials = 0;

    for (const struct dirent *entry; trials < MOST_TRIALS && (entry = readdir(listing));) {
        AUTO_FREE char *flipped = must_copy(entry->d_name);

        for (char *at = flipped; *at; at++)
            *at = isalpha((unsigned char)*at) ? (char)(*at ^ 0x20) : *at;
        if (text_equal(flipped, entry->d_name))
            continue;
        if (is_there(listing, flipped))
            return is_listed(listing, flipped) ? CASING_EXACT : CASING_IGNORED;
        trials += errno == ENOENT && is_there(listing, entry->d_name);
    }
    return trials ? CASING_EXACT : CASING_UNKNOWN;
}

static enum casing ask_listing(DIR *listing)
{
    struct statfs system;
    int flags = 0;

    if (fstatfs(dirfd(listing), &system) < 0)
        return CASING_UNKNOWN;
    if (system.f_type == MSDOS_SUPER_MAGIC ||
        (ioctl(dirfd(listing), FS_IOC_GETFLAGS, &flags) == 0 && flags & FS_CASEFOLD_FL))
        return CASING_IGNORED;
    for (size_t i = 0; i < COUNT_OF(flagged_systems); i++)
        if (system.f_type == flagged_systems[i])
            return CASING_EXACT;
    return try_names(listing);
}

/* A folder that is missing or empty is like the one above it, within one file system. */
static enum casing ask_folder(const char *path, size_t length)
{
    AUTO_FREE char *folder = must_copy_bytes(path, length);
    dev_t device = 0;

    for (char *end = folder + length; end; end = strrchr(folder, '/')) {
        *end = '\0';

        AUTO_CLOSEDIR DIR *listing = opendir(*folder ? folder : "/");
        struct stat status;

        if (!listing && (errno == ENOENT || errno == ENOTDIR))
            continue;
        if (!listing || fstat(dirfd(listing), &status) < 0 || (device && status.st_dev != device))
            break;
        device = status.st_dev;

        enum casing casing = ask_listing(listing);
        if (casing != CASING_UNKNOWN)
            return casing;
    }
    return CASING_UNKNOWN;
}

static bool is_doubtful(const struct mount *mount)
{
    for (size_t i = 0; i < COUNT_OF(doubtful_types); i++)
        if (mount->type[0] == doubtful_types[i][0] && text_after(mount->type, doubtful_types[i]))
            return true;
    return false;
}

static enum casing ask_mount(const struct mount *mount, atomic_uchar *kept)
{
    if (*kept)
        return (enum casing)(*kept - 1);

    enum casing casing = ask_folder(mount->point, strlen(mount->point));
    if (casing != CASING_UNKNOWN)
        *kept = (unsigned char)(casing + 1);
    return casing;
}

/* Whether `name` is looked up in a mount that ignores case. Most mounts are settled by type. */
static bool mount_ignores(const char *path, const char *name)
{
    size_t count;
    const struct mount *mounts = mount_table_all(&count);

    for (size_t i = 0; i < count && i < MOST_MOUNTS; i++) {
        if (mount_casings[i] == CASING_EXACT + 1)
            continue;
        if (!is_doubtful(&mounts[i])) {
            mount_casings[i] = CASING_EXACT + 1;
            continue;
        }

        const char *rest = path_beneath(path, mounts[i].point);
        AUTO_FREE char *folder =
            rest && rest <= name ? must_copy_bytes(path, (size_t)(name - path)) : NULL;
        if (folder && mount_table_find(folder) == &mounts[i])
            return ask_mount(&mounts[i], &mount_casings[i]) == CASING_IGNORED;
    }
    return false;
}

bool caseless_mount_holds(const char *path)
{
    return mount_ignores(path, path_base_name(path));
}

enum casing caseless_at(const char *path, const char *name)
{
    return mount_ignores(path, name)
               ? CASING_IGNORED
               : ask_folder(path, name > path ? (size_t)(name - path) - 1 : 0);
}

/*
 * Whether two names that agree up to these bytes are two under any spelling. Folding drops dots,
 * spaces and wide characters, but never a letter or a digit.
 */
static bool sets_apart(char one, char other)
{
    return isascii(one) && isascii(other) && fold_ascii(one) != fold_ascii(other) &&
           (isalnum(one) || isalnum(other));
}

bool caseless_equal(const char *path, const char *name, size_t length, const char *wanted,
                    size_t wanted_length)
{
    size_t same = 0;

    while (same < length && same < wanted_length && name[same] == wanted[same])
        same++;
    if (same == length && same == wanted_length)
        return true;
    if (sets_apart(same < length ? name[same] : '\0', same < wanted_length ? wanted[same] : '\0'))
        return false;

    enum likeness likeness = fold_compare(name, length, wanted, wanted_length);
    return likeness != LIKENESS_NONE && caseless_at(path, name) != CASING_EXACT;
}

bool caseless_is_named(const char *path, const char *wanted)
{
    const char *name = path_base_name(path);

    return caseless_equal(path, name, strlen(name), wanted, strlen(wanted));
}

const char *caseless_beneath(const char *path, const char *folder)
{
    size_t same = 0;

    /* The first byte that differs nearly always decides, with no folding. */
    while (path[same] && path[same] == folder[same])
        same++;
    if (folder[same] && sets_apart(path[same], folder[same]))
        return NULL;

    const char *name = memrchr(path, '/', same) ?: path;
    for (folder += name - path; folder[0] && folder[1];) {
        if (!name[0] || !name[1])
            return NULL;

        size_t length = strcspn(++name, "/"), wanted_length = strcspn(++folder, "/");
        if (!caseless_equal(path, name, length, folder, wanted_length))
            return NULL;
        name += length;
        folder += wanted_length;
    }
    return name + (*name == '/');
}

bool caseless_may_be_short(const char *path)
{
    while ((path = strchr(path, '~')))
        if (isdigit((unsigned char)*++path))
            return true;
    return false;
}

/* Adds the name under which `folder` lists what `name` leads to. Returns false if it does not. */
static bool add_listed_name(struct buffer *folder, const char *name)
{
    AUTO_CLOSEDIR DIR *listing = opendir(folder->data);
    AUTO_FREE char *spelled = must_format("%s%s", folder->data, name);
    AUTO_FREE char *listed = NULL;
    struct stat wanted, found;

    if (lstat(spelled, &wanted) < 0 ||
        caseless_at(spelled, spelled + folder->length) == CASING_EXACT)
        listed = must_copy(name);
    for (const struct dirent *entry; !listed && listing && (entry = readdir(listing));)
        if (fold_compare(entry->d_name, strlen(entry->d_name), name, strlen(name)) >= LIKENESS_CASE)
            listed = must_copy(name);
    if (listing)
        rewinddir(listing);
    for (const struct dirent *entry; !listed && listing && (entry = readdir(listing));)
        if (fstatat(dirfd(listing), entry->d_name, &found, AT_SYMLINK_NOFOLLOW) == 0 &&
            found.st_ino == wanted.st_ino && found.st_dev == wanted.st_dev)
            listed = must_copy(entry->d_name);
    buffer_add_text(folder, listed ? listed : name);
    return listed;
}

bool caseless_lengthen(struct buffer *path)
{
    if (!caseless_may_be_short(buffer_text(path)) || path->data[0] != '/')
        return true;

    AUTO_FREE char *spelled = must_copy(path->data + 1);
    bool found = true;

    buffer_truncate(path, 0);
    for (char *rest = spelled; rest;) {
        const char *name = strsep(&rest, "/");

        buffer_add_byte(path, '/');
        if (caseless_may_be_short(name))
            found &= add_listed_name(path, name);
        else
            buffer_add_text(path, name);
    }
    return found && !path->overflowed;
}
