/*
 * Random changes to a tree, for undo to take back. All act on the current directory.
 *
 *     churn plant SEED      makes a tree
 *     churn change SEED     changes it from several processes, some of it by way of $CHURN_TEMP
 *     churn describe        prints all that an undo must restore
 */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
    PROCESSES = 3,
    MOST_SHARED = 4096,
};

static unsigned below(unsigned limit)
{
    return (unsigned)random() % limit;
}

/* Few names, so that calls keep meeting what others have made. Most lead through real folders. */
static void pick(char path[PATH_MAX], const char *start)
{
    static const char *const names[] = {"a", "b", "c d", "e\xff\n", "f"};
    struct stat status;
    int length = snprintf(path, PATH_MAX, "%s", start);

    do
        length += snprintf(path + length, PATH_MAX - (size_t)length, "/%s", names[below(5)]);
    while (length < 200 && stat(path, &status) == 0 && S_ISDIR(status.st_mode) && below(4));
}

/* Not into a FIFO, whose time is compared: undo leaves the time that one gets from use. */
static int scribble(int fd)
{
    static char bytes[70000];
    struct stat status;
    size_t length = below(30) ? below(4) * 8 : sizeof bytes;

    memset(bytes, 'a' + (int)below(3), length);
    return fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode) ? 0 : (int)write(fd, bytes, length);
}

static int write_file(const char *path, const char *other)
{
    static const int ways[] = {O_TRUNC, O_APPEND, 0};
    int fd = open(path, O_WRONLY | O_CREAT | O_NONBLOCK | ways[below(3)], 0644);

    (void)other;
    if (below(5))
        scribble(fd);
    return close(fd);
}

/* The descriptor outlives whatever later becomes of the name. */
static int use_held(const char *path, const char *other)
{
    static const int ways[] = {O_RDONLY, O_RDWR, O_PATH};
    static int held = -1;
    char handle[32];

    snprintf(handle, sizeof handle, "/proc/self/fd/%d", held);
    switch (below(6)) {
    case 0:
        return scribble(held);
    case 1:
        return chmod(handle, 0750);
    case 2:
        return truncate(handle, below(9));
    case 3:
        return linkat(AT_FDCWD, handle, AT_FDCWD, other, AT_SYMLINK_FOLLOW);
    default:
        close(held);
        held = open(path, ways[below(3)] | O_NONBLOCK);
        return below(2) ? unlink(path) : 0;
    }
}

static int make_folder(const char *path, const char *other)
{
    (void)other;
    return mkdir(path, 0755);
}

static int make_special(const char *path, const char *other)
{
    char handle[32];

    if (below(3))
        return below(3) ? symlink(strrchr(other, '/') + 1, path) : mkfifo(path, 0640);

    int fd = open(".", O_TMPFILE | O_WRONLY, 0600);
    scribble(fd);
    snprintf(handle, sizeof handle, "/proc/self/fd/%d", fd);
    linkat(AT_FDCWD, handle, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
    return close(fd);
}

static int change_metadata(const char *path, const char *other)
{
    static const mode_t modes[] = {0755, 0700, 0555, 04755, 02775, 0500, 0300, 0};
    /* Version, then tag, rights and id: rwx for the owner, r for this user by name, group and mask.
     */
    const uint32_t acl[] = {2, 0x70001, 0, 0x40002, getuid(), 0x40004, 0, 0x40010, 0, 0x20, 0};
    const struct timespec times[2] = {{below(1000), 1}, {below(1000), below(1000)}};

    switch (below(8)) {
    case 0:
        return lsetxattr(path, below(2) ? "user.a" : "user.b", other, below(3), 0);
    case 1:
        return lremovexattr(path, "user.a");
    case 2:
        return setxattr(path, below(2) ? "system.posix_acl_access" : "system.posix_acl_default",
                        acl, sizeof acl, 0);
    case 3:
        return utimensat(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW);
    case 4:
        return lchown(path, below(3), below(3));
    case 5:
        return truncate(path, below(2) ? below(20) : 200000);
    default:
        return chmod(path, modes[below(8)]);
    }
}

static int remove_tree(const char *path, const char *other)
{
    DIR *listing = unlink(path) < 0 && below(4) ? opendir(path) : NULL;
    char inner[PATH_MAX];

    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (entry->d_name[0] != '.' &&
            snprintf(inner, sizeof inner, "%s/%s", path, entry->d_name) < PATH_MAX)
            remove_tree(inner, other);
    if (listing)
        closedir(listing);
    return rmdir(path);
}

static int exchange(const char *path, const char *other)
{
    return renameat2(AT_FDCWD, path, AT_FDCWD, other, RENAME_EXCHANGE);
}

/* A tree is planted with those before the first removal. */
static int (*const operations[])(const char *path, const char *other) = {
    write_file,  write_file, make_folder, make_folder, make_special, link,     change_metadata,
    remove_tree, rename,     rename,      rename,      exchange,     use_held, use_held,
};

static void operate(unsigned count, unsigned kinds, const char *temp)
{
    char path[PATH_MAX], other[PATH_MAX];

    while (count--) {
        pick(path, temp && !below(10) ? temp : ".");
        pick(other, temp && !below(10) ? temp : ".");
        operations[below(kinds)](path, other);
    }
}

static void describe_content(const char *name, const struct stat *status)
{
    static const char *const attributes[] = {"user.a", "user.b", "system.posix_acl_access",
                                             "system.posix_acl_default"};
    unsigned char bytes[4096];
    uint64_t hash = 0;
    mode_t needs = S_ISDIR(status->st_mode) ? S_IRUSR | S_IXUSR : S_IRUSR;

    /* The access ACL repeats the mode, so it is read before the mode is widened. */
    for (int i = 3; i >= 0; i--) {
        if (i == 1 && needs & ~status->st_mode && access(name, (int)(needs >> 6)) < 0)
            chmod(name, (status->st_mode & ALLPERMS) | needs);

        ssize_t length = lgetxattr(name, attributes[i], bytes, sizeof bytes);
        printf(" %zd:", length);
        for (ssize_t at = 0; at < length; at++)
            printf("%x", bytes[at]);
    }

    int fd = S_ISREG(status->st_mode) ? open(name, O_RDONLY) : -1;
    ssize_t length = readlink(name, (char *)bytes, sizeof bytes);
    do
        for (ssize_t at = 0; at < length; at++)
            hash = (hash + bytes[at] + 1) * 0x100000001b3;
    while ((length = read(fd, bytes, sizeof bytes)) > 0);
    close(fd);
    printf(" content %lx\n", hash);
}

/* Names of one file share a number. */
static size_t number_of(ino_t inode)
{
    static ino_t seen[MOST_SHARED];
    size_t number = 0;

    while (number < MOST_SHARED - 1 && seen[number] && seen[number] != inode)
        number++;
    seen[number] = inode;
    return number;
}

static void describe(const char *path)
{
    struct stat status, widened;
    struct dirent **entries;
    char inner[PATH_MAX];

    if (lstat(path, &status) < 0)
        exit(1);
    for (const char *byte = path; *byte; byte++)
        putchar(*byte < ' ' || *byte > '~' ? '?' : *byte);
    printf(" mode %o owner %u:%u time %ld.%ld file %zu", status.st_mode, status.st_uid,
           status.st_gid, status.st_mtim.tv_sec, status.st_mtim.tv_nsec, number_of(status.st_ino));
    describe_content(path, &status);

    int count = S_ISDIR(status.st_mode) ? scandir(path, &entries, NULL, alphasort) : 0;
    for (int i = 0; i < count; i++)
        if (strspn(entries[i]->d_name, ".") != strlen(entries[i]->d_name) &&
            snprintf(inner, sizeof inner, "%s/%s", path, entries[i]->d_name) < PATH_MAX)
            describe(inner);
    if (lstat(path, &widened) == 0 && widened.st_mode != status.st_mode)
        chmod(path, status.st_mode & ALLPERMS);
}

int main(int argc, char **argv)
{
    unsigned seed = argc > 2 ? (unsigned)strtoul(argv[2], NULL, 10) : 0;

    if (argc == 3 && strcmp(argv[1], "plant") == 0) {
        srandom(seed + 1000000);
        operate(40, 4, NULL);
        operate(80, 7, NULL);
        return 0;
    }
    for (unsigned i = 0; argc == 3 && i < PROCESSES; i++) {
        if (fork() == 0) {
            srandom(seed * PROCESSES + i);
            operate(5 + below(60), sizeof operations / sizeof *operations, getenv("CHURN_TEMP"));
            return 0;
        }
    }
    while (wait(NULL) > 0)
        continue;
    describe(".");
    return 0;
}
