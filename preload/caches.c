/* Chooses the layer of a package cache that has a path. */
#include "preload/caches.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "preload/descriptor.h"
#include "preload/machine.h"
#include "preload/protocol.h"
#include "preload/text.h"

#define NOWHERE PRELOAD_PATH ".missing"

enum {
    MOST_LINKS = 8
};

static const struct cache_table blank = {.mark = CACHE_TABLE_MARK};

/* Whether the working directory is in or above a cache. */
static _Atomic enum {
    UNKNOWN,
    FAR,
    NEAR
} whereabouts;

/* The compiler must not go by the values that it saw. */
static const struct cache_table *table(void)
{
    const struct cache_table *filled = &blank;

    __asm__("" : "+r"(filled));
    return filled;
}

static const char *text_at(unsigned short index)
{
    return table()->text + index;
}

static size_t length_of(const char *text)
{
    size_t length = 0;

    while (text[length])
        length++;
    return length;
}

/* `first` may be `out` itself, and `second` may lie in it. */
static bool join(char *out, const char *first, const char *second)
{
    size_t start = length_of(first), size = length_of(second) + 1;
    volatile char *to = out + start; /* or the loops would become calls of memmove() */

    if (start + size > PATH_MAX)
        return false;
    if (to <= second)
        for (size_t i = 0; i < size; i++)
            to[i] = second[i];
    else
        while (size-- > 0)
            to[size] = second[size];
    for (to = out; start-- > 0;)
        to[start] = first[start];
    return true;
}

static const char *beneath(const char *path, const char *folder)
{
    const char *rest = after(path, folder);

    return rest && (!*rest || *rest == '/') ? rest : NULL;
}

static const struct cache_row *row_of(const char *path)
{
    const struct cache_row *best = NULL, *rows = table()->rows;
    size_t length = length_of(path);

    for (const struct cache_row *row = rows; row < rows + table()->count; row++)
        if (row->length <= length &&
            (row->open_ended || path[row->length] == '/' || !path[row->length]) &&
            after(path, text_at(row->spelled)) &&
            (!best || row->length > best->length ||
             (row->length == best->length && row->type == CACHE_ROW_SHARED)))
            best = row;
    return best && best->type != CACHE_ROW_SHARED ? best : NULL;
}

static bool is_in_cache(const char *path)
{
    return row_of(beneath(path, text_at(table()->mirror)) ?: path);
}

/* Where the mirror shows all there is, its path also serves calls that pass the C library by. */
void caches_unmirror(char *path)
{
    const char *real = table()->count ? beneath(path, text_at(table()->mirror)) : NULL;
    const struct cache_row *row = real ? row_of(real) : NULL;

    if (row && row->type == CACHE_ROW_LAYERED)
        join(path, "", real);
}

void caches_note_move(void)
{
    whereabouts = UNKNOWN;
}

__attribute__((noinline)) static bool stands_near(void)
{
    char cwd[PATH_MAX];

    cwd[0] = '\0';
    kernel(SYS_getcwd, (long)cwd, sizeof cwd);

    bool near = is_in_cache(cwd) || !cwd[0] || !cwd[1];
    for (size_t i = 0; !near && i < table()->count; i++)
        near = beneath(text_at(table()->rows[i].spelled), cwd);
    whereabouts = near ? NEAR : FAR;
    return near;
}

/*
 * Bazel shows what it has built through links in the workspace. To look for links on every path
 * would slow each stat, so these are known by name. Returns how much of the path is one, or 0.
 */
static size_t output_link_in(const char *path)
{
    for (const char *at = path; *at; at++) {
        if (*at == 'b' && (at == path || at[-1] == '/') && after(at, "bazel-")) {
            while (*at && *at != '/')
                at++;
            return (size_t)(at - path);
        }
    }
    return 0;
}

bool caches_may_hold(int directory, const char *path, bool failed)
{
    if (!table()->count || !path || !*path)
        return false;
    if (output_link_in(path) && (*path == '/' || table()->may_ask_cwd))
        return true;
    if (*path == '/')
        return is_in_cache(path);
    if (!table()->may_ask_cwd)
        return false;
    /* A folder of a cache is made whole when it is opened, so this is for what came later. */
    if (directory != AT_FDCWD)
        return failed;
    return (failed && after(path, "../")) || whereabouts == NEAR ||
           (whereabouts == UNKNOWN && stands_near());
}

/* Drops ".", ".." and doubled slashes. A slash at the end stays, as it asks for a folder. */
static void normalize(char *path)
{
    char *end = path;

    for (const char *at = path; *at;) {
        if (beneath(at, "/..")) {
            while (end > path && *--end != '/')
                continue;
            at += 3;
        } else if (beneath(at, "/.") || after(at, "//")) {
            at += at[1] == '.' ? 2 : 1;
        } else {
            do
                *end++ = *at++;
            while (*at && *at != '/');
        }
    }
    *end = '\0';
}

static bool make_absolute(int directory, const char *path, char *out)
{
    long length = *path == '/'            ? 0
                  : directory == AT_FDCWD ? kernel(SYS_getcwd, (long)out, PATH_MAX) - 1
                                          : descriptor_path(directory, out, PATH_MAX);

    if (length < 0 || length >= PATH_MAX - 1)
        return false;
    out[length] = '/';
    out[length + 1] = '\0';
    return join(out, out, path);
}

/* Makes an absolute path the real cache's, if it is one of a cache by any name. */
static const struct cache_row *spell_as_real(char *path)
{
    normalize(path);

    const char *named = beneath(path, text_at(table()->mirror)) ?: path;
    const struct cache_row *row = row_of(named);
    return row && join(path, text_at(row->real), named + row->length) ? row : NULL;
}

static long look(const char *path, struct stat *status)
{
    return kernel(SYS_newfstatat, AT_FDCWD, (long)path, (long)status, AT_SYMLINK_NOFOLLOW);
}

static bool is_removed(const struct cache_row *row, const char *real, char *spare)
{
    struct stat status = {0};

    if (row->type == CACHE_ROW_FRESH)
        return true;

    long result = join(spare, text_at(table()->removed), real) ? look(spare, &status) : -ENOENT;
    return result == -ENOTDIR || (result == 0 && S_ISREG(status.st_mode));
}

/* Where the real file is the newer, a trapped call has the supervisor choose between the two. */
static long look_at_own(const char *real, const char *own, struct stat *status)
{
    struct stat other = {0};
    long result = look(own, status);

    if (result < 0 || S_ISDIR(status->st_mode) || look(real, &other) < 0 ||
        S_ISDIR(other.st_mode) || other.st_mtim.tv_sec < status->st_mtim.tv_sec ||
        (other.st_mtim.tv_sec == status->st_mtim.tv_sec &&
         other.st_mtim.tv_nsec <= status->st_mtim.tv_nsec))
        return result;
    kernel(SYS_faccessat, AT_FDCWD, (long)real, R_OK);
    return look(own, status);
}

/* Replaces the path of a symlink by its target. */
static void read_link(char *link)
{
    long length = kernel(SYS_readlinkat, AT_FDCWD, (long)link, (long)link, PATH_MAX - 1);

    link[length < 0 ? 0 : length] = '\0';
}

static bool is_loan(const char *target, const char *real)
{
    const char *lent = after(target, LOAN_PREFIX), *rest = lent ? after(lent, real) : NULL;

    return rest && !*rest;
}

enum found_layer {
    FOUND_NOTHING,
    FOUND_OWN,
    FOUND_REAL,
    FOUND_LINK, /* that is to be followed; its target is in `spare` */
};

/* The kernel would follow a symlink of the project's to the real cache, which may lack its target.
 */
static enum found_layer find_link_on_way(char *real, char *spare)
{
    struct stat status = {0};

    for (char *end = real + length_of(real); --end > real;) {
        if (*end != '/')
            continue;
        *end = '\0';

        bool goes_on = row_of(real) && join(spare, text_at(table()->mirror), real);
        bool exists = goes_on && look(spare, &status) == 0;
        if (exists && S_ISLNK(status.st_mode))
            read_link(spare);

        bool leads_on = exists && S_ISLNK(status.st_mode) && !is_loan(spare, real);
        *end = '/';
        if (leads_on && join(spare, spare, end)) {
            *end = '\0';
            return FOUND_LINK;
        }
        if (exists || !goes_on)
            break;
    }
    return FOUND_REAL;
}

static enum found_layer find(const struct cache_row *row, char *real, bool follows, char *spare)
{
    struct stat status = {0};

    if (join(spare, text_at(table()->mirror), real) && look_at_own(real, spare, &status) == 0) {
        if (!S_ISLNK(status.st_mode))
            return FOUND_OWN;
        read_link(spare);
        if (!is_loan(spare, real))
            return follows ? FOUND_LINK : FOUND_OWN;
    }
    if (look(real, &status) < 0)
        return find_link_on_way(real, spare);
    if (is_removed(row, real, spare))
        return FOUND_NOTHING;
    if (!follows || !S_ISLNK(status.st_mode) || !join(spare, real, ""))
        return FOUND_REAL;
    read_link(spare);
    return FOUND_LINK;
}

/* Takes the step through such a link, if one on the absolute path leads to a cache. */
static void enter_output_link(char *path, bool follows, char *spare)
{
    for (size_t end = 0, more; !is_in_cache(path) && (more = output_link_in(path + end));) {
        end += more;
        if ((!path[end] && !follows) || !join(spare, path, ""))
            return;
        spare[end] = '\0';
        read_link(spare);
        if (is_in_cache(spare)) {
            join(path, spare, path + end);
            return;
        }
    }
}

bool caches_choose(int directory, const char *path, bool follows, char out[static PATH_MAX])
{
    char real[PATH_MAX];

    if (!make_absolute(directory, path, real))
        return false;
    enter_output_link(real, follows, out);
    for (int links = 0; links < MOST_LINKS; links++) {
        const struct cache_row *row = spell_as_real(real);

        if (!row)
            return links > 0 && join(out, real, "");

        enum found_layer finding = find(row, real, follows, out);
        if (finding != FOUND_LINK)
            return join(out, finding == FOUND_OWN ? text_at(table()->mirror) : "",
                        finding == FOUND_NOTHING ? NOWHERE : real);
        if (!(*out == '/' ? join(real, out, "")
                          : join(real, real, "/../") && join(real, real, out)))
            return false;
    }
    return false;
}
