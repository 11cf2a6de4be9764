/* Finds the real path of an open descriptor. */
#include "supervisor/resolve/name.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "base/text.h"
#include "supervisor/resolve/deep.h"
#include "supervisor/resolve/resolved_path.h"
#include "supervisor/tracee/identity.h"

static const char removed_mark[] = " (deleted)";
static const char memfd_mark[] = "/memfd:";
static int own_descriptors = -1;

enum {
    DEEP_NAMES = 64,
    KEPT_NUMBERS = 64,
    MOST_KEPT_LINKS = 8,
    USES_WORTH_KEEPING = 100,
};

/* A file that lies deeper than PATH_MAX has no ".." to climb by, so the latest such names are kept.
 */
static pthread_mutex_t deep_lock = PTHREAD_MUTEX_INITIALIZER;
static struct deep_name {
    int parent;
    char *name;
    struct stat file; /* that had the name when the folder was last about to be shut */
} deep_names[DEEP_NAMES];
static size_t deep_count;

static void open_own_descriptors(void)
{
    own_descriptors = open("/proc/self/fd", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int name_own_descriptors(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, open_own_descriptors);
    return own_descriptors;
}

void name_push(struct buffer *path, const char *component, size_t length)
{
    if (path->length != 1)
        buffer_add_byte(path, '/');
    buffer_add(path, component, length);
}

void name_pop(struct buffer *path)
{
    const char *slash = strrchr(buffer_text(path), '/');

    if (slash && !path->overflowed)
        buffer_truncate(path, slash == path->data ? 1 : (size_t)(slash - path->data));
}

void name_extend(struct buffer *path, const char *text, const char *end)
{
    for (text += strspn(text, "/"); text < end; text += strspn(text, "/")) {
        size_t length = strcspn(text, "/");

        if (length == 2 && text[0] == '.' && text[1] == '.')
            name_pop(path);
        else if (length != 1 || text[0] != '.')
            name_push(path, text, length);
        text += length;
    }
}

/*
 * Half the cost of reading a descriptor's link is finding it, and the same few numbers keep coming,
 * so their links are kept open. A link stands for the number and not for a file: each read says
 * where that number leads now. Returns the link's descriptor, or -1.
 */
static int kept_link(int fd, const char *number)
{
    static struct {
        atomic_uint uses;
        atomic_int link; /* plus 1 */
    } numbers[KEPT_NUMBERS];
    static atomic_uint count;

    if (fd < 0 || fd >= KEPT_NUMBERS)
        return -1;
    if (!numbers[fd].link && ++numbers[fd].uses == USES_WORTH_KEEPING && ++count <= MOST_KEPT_LINKS)
        numbers[fd].link =
            1 + openat(name_own_descriptors(), number, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    return numbers[fd].link - 1;
}

static int ask_kernel(int fd, struct buffer *path)
{
    char number[16], text[PATH_MAX];

    snprintf(number, sizeof number, "%d", fd);

    int link = kept_link(fd, number);
    ssize_t length = link < 0 ? -1 : readlinkat(link, "", text, sizeof text);
    if (length < 0)
        length = readlinkat(name_own_descriptors(), number, text, sizeof text);
    if (length < 0)
        return negative_errno();
    buffer_add(path, text, (size_t)length);
    return 0;
}

/* Puts "/NAME" before `tail`, where NAME is what `parent` calls the folder `child`. */
static int prepend_name(int parent, int child, char **tail)
{
    int fd = openat(parent, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSEDIR DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    struct stat wanted, found;

    if (!listing || fstat(child, &wanted) < 0)
        return negative_errno();
    for (struct dirent *entry; (entry = readdir(listing));) {
        if (fstatat(parent, entry->d_name, &found, AT_SYMLINK_NOFOLLOW) == 0 &&
            same_file(&wanted, &found)) {
            AUTO_FREE char *shorter = *tail;
            *tail = must_format("/%s%s", entry->d_name, shorter);
            return 0;
        }
    }
    return -ENOENT;
}

static int name_known_folder(int fd, struct stat *status, struct buffer *path)
{
    if (fstat(fd, status) < 0)
        return negative_errno();
    return deep_recall(fd, status, path) ? 0 : -ENAMETOOLONG;
}

/* The kernel names nothing deeper than PATH_MAX, so climb until it does, or to a known folder. */
static int climb(int fd, struct buffer *path)
{
    AS_SUPERVISOR;
    AUTO_FREE char *tail = must_copy("");
    AUTO_CLOSE int above = -1;
    struct stat own, top;
    int result = name_known_folder(fd, &own, path), levels = 0;

    for (; result == -ENAMETOOLONG && strlen(tail) < LONGEST_PATH; levels++) {
        AUTO_CLOSE int below = take_descriptor(&above);
        int child = below < 0 ? fd : below;

        above = or_errno(openat(child, "..", O_PATH | O_CLOEXEC));
        result = above < 0 ? above : prepend_name(above, child, &tail);
        if (result < 0)
            return result;
        result = name_known_folder(above, &top, path);
        if (result == -ENAMETOOLONG)
            result = ask_kernel(above, path);
    }
    buffer_add_text(path, tail);
    if (path->overflowed)
        return -ENAMETOOLONG;
    if (result == 0 && levels)
        deep_remember(&own, levels == 1 ? &top : NULL, path->data);
    return result;
}

void name_remember(int parent, const char *name)
{
    HOLD(&deep_lock);
    struct deep_name *oldest = &deep_names[deep_count++ % DEEP_NAMES];

    if (oldest->name)
        close_descriptor(&oldest->parent);
    free(oldest->name);
    *oldest = (struct deep_name){fcntl(parent, F_DUPFD_CLOEXEC, 0), .name = must_copy(name)};
}

/* A folder that is shut already keeps what it had, since no name in it can have changed. */
static void note_file(struct deep_name *deep)
{
    AUTO_BUFFER struct buffer path = {.limit = LONGEST_PATH};
    struct stat found;

    if (fstatat(deep->parent, deep->name, &found, AT_SYMLINK_NOFOLLOW) == 0)
        deep->file = found;
    else if (errno != EACCES)
        deep->file = (struct stat){0};
    if (ask_kernel(deep->parent, &path) == -ENAMETOOLONG)
        climb(deep->parent, &path); /* while its ".." can still be opened */
}

void name_before_shutting(const struct stat *folder)
{
    AS_SUPERVISOR;
    HOLD(&deep_lock);
    struct stat parent;

    for (size_t i = 0; i < DEEP_NAMES && i < deep_count; i++)
        if (fstat(deep_names[i].parent, &parent) == 0 && same_file(&parent, folder))
            note_file(&deep_names[i]);
}

static bool leads_to(const struct deep_name *deep, const struct stat *status)
{
    struct stat found;

    if (fstatat(deep->parent, deep->name, &found, AT_SYMLINK_NOFOLLOW) == 0)
        return same_file(status, &found);
    return errno == EACCES && same_file(status, &deep->file);
}

static int recall(const struct stat *status, struct buffer *path)
{
    AS_SUPERVISOR;
    HOLD(&deep_lock);

    if (status->st_nlink == 0) {
        buffer_add_text(path, "a removed file");
        return 0;
    }
    for (size_t i = 0; i < DEEP_NAMES && i < deep_count; i++) {
        const struct deep_name *deep = &deep_names[i];

        if (!leads_to(deep, status))
            continue;

        int result = ask_kernel(deep->parent, path);
        if (result == -ENAMETOOLONG)
            result = climb(deep->parent, path);
        name_push(path, deep->name, strlen(deep->name));
        return path->overflowed ? -ENAMETOOLONG : result;
    }
    return -ENAMETOOLONG;
}

/* The mark may also be the end of a real name, which a rule must then be matched against. */
static bool drop_removed_mark(struct buffer *path, const struct stat *status)
{
    size_t length = sizeof removed_mark - 1;
    struct stat found;

    if (path->length <= length || !text_equal(path->data + path->length - length, removed_mark))
        return false;

    AS_SUPERVISOR;
    if (lstat(path->data, &found) == 0 && same_file(status, &found))
        return false;
    buffer_truncate(path, path->length - length);
    return true;
}

static bool is_memfd(const struct buffer *path, const struct stat *status)
{
    struct stat root;

    return text_after(path->data, memfd_mark) && stat("/", &root) == 0 &&
           root.st_dev != status->st_dev;
}

int name_descriptor(int fd, const struct stat *status, struct buffer *path, bool *nameless,
                    bool *unlinked)
{
    buffer_truncate(path, 0);
    int result = ask_kernel(fd, path);

    if (result == -ENAMETOOLONG && S_ISDIR(status->st_mode))
        result = climb(fd, path);
    if (result < 0 && !path->length && !(S_ISDIR(status->st_mode) && status->st_nlink == 0))
        result = recall(status, path);
    if (result < 0)
        return result;

    *nameless = buffer_text(path)[0] != '/';
    *unlinked = !*nameless && drop_removed_mark(path, status);
    if (*unlinked && is_memfd(path, status)) {
        *nameless = true;
        /* The program chose this name, and must not get to spell a path with it. */
        for (char *slash = path->data; (slash = strchr(slash + 1, '/'));)
            *slash = '_';
    }
    return 0;
}
