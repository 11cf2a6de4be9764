/*
 * Makes a seeded sequence of odd file calls in a new folder, and prints each with its result, and
 * then the tree that is left. Two runs that the kernel treats alike print the same.
 *
 *     differential FOLDER SEED COUNT
 */
#include <linux/openat2.h>
#include <stdint.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "base/array.h"
#include "base/kernel.h"
#include "tests/probes/differential_tree.h"

enum {
    SLOTS = 6,
    CLOSED = 999,
    OTHER_USER = 4321,
    PAGE = 1 << 16,
};

#define PICK(...) pick((const long[]){__VA_ARGS__}, COUNT_OF(((const long[]){__VA_ARGS__})))
#define PICK_TEXT(...) pick_text((const char *[]){__VA_ARGS__, NULL})

static uint64_t state;
static int slots[SLOTS];
static bool opened_deep[SLOTS];
static int watcher, local_socket = -1;
static char output[PAGE];
static char long_name[NAME_MAX + 2];
static char *unterminated;

static size_t below(size_t limit)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (state >> 33) % limit;
}

static long pick(const long *choices, size_t count)
{
    return choices[below(count)];
}

static const char *pick_text(const char **choices)
{
    size_t count = 0;

    while (choices[count])
        count++;
    return choices[below(count)];
}

static long sometimes(size_t one_in, long flag)
{
    return below(one_in) ? 0 : flag;
}

/* Each of these makes one argument, and prints it. */

static long number(long value)
{
    printf(value > 9 && value < INT_MAX ? " %#lo" : " %ld", value);
    return value;
}

static long text(const char *value)
{
    size_t length = strlen(value);
    const char *inside = text_after(value, tree.path);

    if (inside)
        printf(" \"$TREE%.60s\"", inside);
    else if (length > 60)
        printf(" \"%.30s[%zu bytes]%s\"", value, length, value + length - 20);
    else
        printf(" \"%s\"", value);
    return (long)value;
}

static long or_bad_pointer(const void *pointer)
{
    return below(25) ? (long)pointer : number(PICK(0, 1));
}

static int held_descriptor(void)
{
    size_t slot = below(SLOTS);
    int fd = slots[slot];

    /* By design, sysgate loses track of an open file that is carried past PATH_MAX. */
    return is_deep_enough(fd) && (opened_deep[slot] || !is_past_path_max(fd)) ? fd : tree.fd;
}

static long descriptor(void)
{
    return number(below(15) ? held_descriptor() : PICK(-1, CLOSED));
}

static long directory(void)
{
    return below(3) ? number(AT_FDCWD) : descriptor();
}

static const char *component(void)
{
    if (!below(40))
        return long_name + below(2);
    return PICK_TEXT("a", "a", "a", "b", "b", "c", "c", "f", "f", "g", "up", "loop", "dangling",
                     "to-a", "to-f", ".", "..");
}

static const char *make_path(void)
{
    static char paths[2][2 * PATH_MAX];
    static unsigned turn;
    char *path = paths[turn++ % 2], *end = path;
    long components = PICK(1, 1, 1, 1, 1, 2, 2, 2, 3, MOST_COMPONENTS);
    size_t form = below(40);

    if (form < 3) {
        end += sprintf(end, "%s/", tree.path);
    } else if (form < 7) {
        end += sprintf(end, "%s/", PICK_TEXT("/proc/self/fd", "/proc/thread-self/fd", "/dev/fd"));
        end += sprintf(end, "%d/", held_descriptor());
        components--;
    } else if (form == 7) {
        end = stpcpy(end, "/proc/self/cwd/");
        components--;
    } else if (form == 8) {
        for (long length = PATH_MAX - PICK(2, 4, 6, 20); end < path + length;)
            end = stpcpy(end, "./");
    }
    while (components-- > 0) {
        bool likely_folder = components > 0 && below(4);

        end = stpcpy(end, likely_folder ? PICK_TEXT("a", "b", "to-a", ".") : component());
        end = stpcpy(end, components > 0 && !below(10) ? "//" : "/");
    }
    end[below(7) ? -1 : 0] = '\0';
    return path;
}

static long path(void)
{
    if (!below(50))
        return number(PICK(0, 1));
    if (!below(100)) {
        printf(" unterminated");
        return (long)unterminated;
    }
    return text(below(15) ? make_path() : "");
}

static long target(void)
{
    static char absolute[2 * PATH_MAX];

    snprintf(absolute, sizeof(absolute), "%s/%s", tree.path, component());
    return or_bad_pointer((char *)text(PICK_TEXT("a", "b", "c", "f", "g", "a/f", "a/", "c/", "f/",
                                                 ".", "..", "../a", "loop", "", absolute)));
}

/* Always with O_NONBLOCK, since the path may lead to a FIFO. */
static long open_flags(void)
{
    static const long odds[][2] = {{3, O_CREAT},     {6, O_EXCL},   {6, O_TRUNC},    {8, O_APPEND},
                                   {6, O_DIRECTORY}, {10, O_PATH},  {6, O_NOFOLLOW}, {4, O_CLOEXEC},
                                   {15, O_TMPFILE},  {30, O_SYNC},  {30, O_NOATIME}, {30, O_NOCTTY},
                                   {40, O_ASYNC},    {40, 1L << 30}};
    long flags = O_NONBLOCK | PICK(O_RDONLY, O_RDONLY, O_RDONLY, O_WRONLY, O_RDWR, O_RDWR, 3);

    for (size_t i = 0; i < COUNT_OF(odds); i++)
        flags |= sometimes((size_t)odds[i][0], odds[i][1]);
    return number(flags);
}

static long mode(void)
{
    long picked = PICK(0777, 0777, 0755, 0755, 0700, 0666, 0555, 0222, 0, 02775, 05777, 0170755);

    /* Root's set-ID bits are taken off by design. */
    return number(getuid() == 0 ? picked & ~(S_ISUID | S_ISGID) : picked);
}

static long open_how(void)
{
    static struct open_how how;

    /* With O_PATH it is refused by design. */
    how.flags = (uint64_t)(open_flags() & ~O_PATH);
    how.mode = (uint64_t)(how.flags & O_CREAT || !below(10) ? mode() : 0);
    how.resolve = (uint64_t)number(PICK(0, 0, RESOLVE_BENEATH, RESOLVE_IN_ROOT, RESOLVE_NO_XDEV,
                                        RESOLVE_NO_SYMLINKS, RESOLVE_NO_MAGICLINKS, 1 << 10));
    return or_bad_pointer(&how);
}

static long times(void)
{
    static long pair[4];

    for (size_t i = 0; i < COUNT_OF(pair); i++)
        pair[i] = number(i % 2 ? PICK(0, 0, 5, 5, 5, UTIME_NOW, UTIME_OMIT, -1) : PICK(1, 7, -3));
    return below(5) ? or_bad_pointer(pair) : number(0);
}

static long attribute(void)
{
    return or_bad_pointer((char *)text(
        PICK_TEXT("user.a", "user.a", "user.a", "user.b", "user.", "other.a", "", long_name)));
}

static long new_socket(void)
{
    close_descriptor(&local_socket);
    local_socket = must(socket(AF_UNIX, SOCK_DGRAM, 0), "make a socket");
    return local_socket;
}

static long socket_address(void)
{
    static struct sockaddr_un address = {.sun_family = AF_UNIX};
    const char *name = make_path();

    text(strcpy(address.sun_path, strlen(name) < sizeof(address.sun_path) ? name : "c"));
    return or_bad_pointer(&address);
}

/* clang-format off */
static long argument(char kind)
{
    static const char *const no_words[] = {"program", NULL};

    switch (kind) {
    case 'd': return directory();
    case 'f': return descriptor();
    case 'p': return path();
    case 't': return target();
    case 'o': return open_flags();
    case 'h': return open_how();
    case 'm': return mode();
    case 'M': return below(8) ? mode() : number(0311); /* an unreadable program is refused */
    case 'T': return times();
    case 'x': return attribute();
    case 'S': return new_socket();
    case 'a': return socket_address();
    case 'L': return sizeof(struct sockaddr_un);
    case 'W': return watcher;
    case 'w': return (long)no_words;
    case 'b': return or_bad_pointer(output);
    case 'v': return or_bad_pointer(long_name);
    case 'H': return number(PICK(24, 24, 24, 24, 24, 24, 24, 24, 24, 8));
    case 's': return number(PICK(0, 1, 3, 100, 100, 200));
    case 'l': return number(PICK(0, 0, 5, 70000, -1));
    case 'u': return number(PICK(-1, -1, getuid(), getuid(), OTHER_USER));
    case 'n': return number(PICK(0, S_IFREG, S_IFIFO, S_IFSOCK, S_IFDIR, S_IFLNK) | 0666);
    case 'A': return number(PICK(F_OK, R_OK, W_OK, X_OK, R_OK | W_OK, 8));
    case 'X': return number(PICK(0, 0, 0, XATTR_CREATE, XATTR_REPLACE, 8));
    case 'r': return number(PICK(0, RENAME_NOREPLACE, RENAME_EXCHANGE, RENAME_EXCHANGE, 3, 64));
    case 'R': return number(PICK(0, 0, 0, AT_REMOVEDIR, AT_REMOVEDIR, 1));
    case 'F': return number(PICK(0, 0, AT_SYMLINK_FOLLOW, AT_SYMLINK_FOLLOW, 1));
    case 'N': return number(PICK(0, 0, AT_SYMLINK_NOFOLLOW, AT_EMPTY_PATH, AT_EACCESS, 1));
    case 'i': return number(PICK(0, IN_DONT_FOLLOW, IN_ONLYDIR, IN_MASK_CREATE) | PICK(0, 2, 2, 2));
    case 'U': return number(PICK(0, 022, 022, 077, 0277));
    default: return 0;
    }
}
/* clang-format on */

/* Each of these prints what a call that succeeded has given. */

static void keep_descriptor(long result)
{
    int fd = (int)result;
    size_t slot = below(SLOTS);
    struct stat status;

    must(fstat(fd, &status), "examine a descriptor");
    printf(" flags=%o,%d", fcntl(fd, F_GETFL), fcntl(fd, F_GETFD));
    print_status(&status);
    if (S_ISREG(status.st_mode))
        printf(" wrote=%zd", write(fd, "text", 4));
    if (S_ISDIR(status.st_mode) || !below(3)) {
        opened_deep[slot] = is_past_path_max(fd);
        fd = slots[slot];
        slots[slot] = (int)result;
    }
    close(fd);
}

static void show_output(long length)
{
    print_bytes(output, length);
}

/* clang-format off */
#define CALL(name, ...) {#name, SYS_##name, __VA_ARGS__}
static const struct call {
    const char *name;
    long number;
    const char *arguments; /* a letter each, for argument() */
    void (*then)(long result);
} calls[] = {
    CALL(openat, "dpom", keep_descriptor), CALL(openat, "dpom", keep_descriptor),
    CALL(openat, "dpom", keep_descriptor), CALL(openat, "dpom", keep_descriptor),
    CALL(openat2, "dphH", keep_descriptor), CALL(openat2, "dphH", keep_descriptor),
    CALL(mkdirat, "dpm", NULL), CALL(mkdirat, "dpM", NULL), CALL(mknodat, "dpn0", NULL),
    CALL(symlinkat, "tdp", NULL), CALL(linkat, "dpdpF", NULL), CALL(unlinkat, "dpR", NULL),
    CALL(renameat2, "dpdpr", NULL), CALL(renameat, "dpdp", NULL),
    CALL(readlinkat, "dpbs", show_output), CALL(truncate, "pl", NULL), CALL(ftruncate, "fl", NULL),
    CALL(faccessat, "dpA", NULL), CALL(faccessat2, "dpAN", NULL),
    CALL(fchmod, "fm", NULL), CALL(fchmodat, "dpm", NULL), {"fchmodat2", NR_fchmodat2, "dpmN", NULL},
    CALL(fchown, "fuu", NULL), CALL(fchownat, "dpuuN", NULL), CALL(utimensat, "dpTN", NULL),
    CALL(utimensat, "f0TN", NULL), CALL(chdir, "p", NULL), CALL(fchdir, "f", NULL),
    CALL(setxattr, "pxvsX", NULL), CALL(lsetxattr, "pxvsX", NULL), CALL(fsetxattr, "fxvsX", NULL),
    CALL(getxattr, "pxbs", show_output), CALL(lgetxattr, "pxbs", show_output),
    CALL(fgetxattr, "fxbs", show_output), CALL(listxattr, "pbs", show_output),
    CALL(llistxattr, "pbs", show_output), CALL(removexattr, "px", NULL),
    CALL(lremovexattr, "px", NULL), CALL(fremovexattr, "fx", NULL),
    CALL(inotify_add_watch, "Wpi", NULL), CALL(umask, "U", NULL),
    CALL(bind, "SaL", NULL), CALL(connect, "SaL", NULL),
    /* No file in the tree is a program, so these always fail. */
    CALL(execve, "pww", NULL), CALL(execveat, "dpwwN", NULL),
#ifdef SYS_open
    CALL(open, "pom", keep_descriptor), CALL(mkdir, "pm", NULL), CALL(mknod, "pn0", NULL),
    CALL(rmdir, "p", NULL), CALL(unlink, "p", NULL), CALL(rename, "pp", NULL),
    CALL(link, "pp", NULL), CALL(symlink, "tp", NULL), CALL(access, "pA", NULL),
    CALL(chmod, "pm", NULL), CALL(chown, "puu", NULL), CALL(lchown, "puu", NULL),
    CALL(utime, "pT", NULL), CALL(utimes, "pT", NULL), CALL(futimesat, "dpT", NULL),
#endif
};
/* clang-format on */

static void make_call(long step)
{
    const struct call *call = &calls[below(COUNT_OF(calls))];
    long values[6] = {0};

    printf("%ld %s", step, call->name);
    for (size_t i = 0; call->arguments[i]; i++)
        values[i] = argument(call->arguments[i]);
    memset(output, '.', PATH_MAX);

    long result = syscall(call->number, values[0], values[1], values[2], values[3], values[4]);
    if (result < 0)
        printf(" = %s", strerrorname_np(errno));
    else
        printf(" = %ld", result);
    if (result >= 0 && call->then)
        call->then(result);
    putchar('\n');
}

/* Undoes what would make all further calls fail alike. With an odd seed, root changes user too. */
static void start_afresh(bool change_user)
{
    must(seteuid(getuid()), "change user");
    return_to_tree();
    if (change_user && getuid() == 0 && below(2) && seteuid(OTHER_USER) == 0)
        puts("as another user");
}

static void fill_slots(void)
{
    slots[0] = dig(long_name + 2, PATH_MAX / NAME_MAX + 1);
    opened_deep[0] = true;
    slots[1] = dig("removed", 1);
    must(rmdir("removed"), "remove a folder");
    slots[2] = must(open("a", O_RDONLY), "open a folder");
    slots[3] = must(open("b", O_PATH), "open a folder");
    slots[4] = must(open("f", O_RDWR), "open a file");
    slots[5] = must(open("to-f", O_PATH | O_NOFOLLOW), "open a link");
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: differential FOLDER SEED COUNT");
    long seed = strtol(argv[2], NULL, 10), count = strtol(argv[3], NULL, 10);
    char *pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    must(munmap(pages + PAGE, PAGE), "unmap a page");
    unterminated = memset(pages + PAGE - 3, 'a', 3);
    memset(long_name, 'n', NAME_MAX + 1);
    state = (uint64_t)seed;
    closefrom(3);
    AUTO_CLOSE int start = must(open(".", O_RDONLY), "open the working directory");
    watcher = must(inotify_init(), "make a watcher");
    plant_tree(argv[1]);
    fill_slots();

    for (long step = 0; step < count; step++) {
        if (step % 25 == 0 || !is_deep_enough(AT_FDCWD))
            start_afresh(seed % 2);
        make_call(step);
    }
    start_afresh(false);
    must(fchdir(start) ?: chdir(argv[1]), "return to the top");
    print_tree(0);
    return 0;
}
