/* The mounts as they were at launch. */
#include "base/mount_table.h"

#include <fcntl.h>

#include "base/array.h"
#include "base/file.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"

enum mount_field {
    FIELD_DEVICE = 2,
    FIELD_ROOT,
    FIELD_POINT,
    FIELD_COUNT,
};

static struct buffer table_text; /* which the mounts point into */
static struct mount *mounts;
static size_t mount_count;
static bool any_overlap;

/* The kernel writes a space, a tab, a newline or a backslash as three octal digits. */
static char *unescape(char *text)
{
    char *to = text;

    for (const char *from = text; *from; to++) {
        bool escaped = *from == '\\' && strspn(from + 1, "01234567") >= 3;

        *to = escaped ? (char)((from[1] & 7) << 6 | (from[2] & 7) << 3 | (from[3] & 7)) : *from;
        from += escaped ? 4 : 1;
    }
    *to = '\0';
    return text;
}

static void add_line(char *line)
{
    char *fields[FIELD_COUNT];

    for (size_t i = 0; i < FIELD_COUNT; i++)
        fields[i] = strsep(&line, " ");

    char *type = line ? strstr(line, " - ") : NULL;
    if (!type || *fields[FIELD_POINT] != '/')
        return;
    type += strlen(" - ");
    mounts = array_grow(mounts, mount_count, sizeof *mounts);
    mounts[mount_count++] = (struct mount){.point = unescape(fields[FIELD_POINT]),
                                           .device = fields[FIELD_DEVICE],
                                           .root = unescape(fields[FIELD_ROOT]),
                                           .type = strsep(&type, " ")};
}

/* Containers hide a file by binding /dev/null over it, which does not make /dev/null that file. */
static bool holds_files(const struct mount *mount)
{
    static const char *const kernel_folders[] = {"/dev", "/proc", "/sys"};

    if (path_beneath(mount->point, "/dev/shm"))
        return true;
    for (size_t i = 0; i < COUNT_OF(kernel_folders); i++)
        if (path_beneath(mount->point, kernel_folders[i]))
            return false;
    return mount->root[0] == '/';
}

static bool overlap(const struct mount *one, const struct mount *other)
{
    return one != other && text_equal(one->device, other->device) && holds_files(one) &&
           holds_files(other) &&
           (path_beneath(one->root, other->root) || path_beneath(other->root, one->root));
}

void mount_table_load(void)
{
    if (mounts || file_read(AT_FDCWD, "/proc/self/mountinfo", &table_text) < 0)
        return;
    for (char *rest = table_text.data; rest;)
        add_line(strsep(&rest, "\n"));
    for (struct mount *one = mounts; one < mounts + mount_count; one++)
        for (struct mount *other = mounts; other < one; other++)
            if (overlap(one, other))
                any_overlap = one->overlaps = other->overlaps = true;
}

const struct mount *mount_table_all(size_t *count)
{
    *count = mount_count;
    return mounts;
}

const struct mount *mount_table_find(const char *path)
{
    const struct mount *best = NULL;

    /* Of two at one point, the later lies on top. */
    for (const struct mount *mount = mounts; mount < mounts + mount_count; mount++)
        if (path_beneath(path, mount->point) && (!best || path_beneath(mount->point, best->point)))
            best = mount;
    return best;
}

static char *join(const char *folder, const char *rest)
{
    return must_format("%s%s%s", folder, *rest && folder[1] ? "/" : "", rest);
}

void mount_table_twins(const char *path, struct buffer *out)
{
    const struct mount *own = any_overlap ? mount_table_find(path) : NULL;

    if (!own || !own->overlaps)
        return;

    AUTO_FREE char *inside = join(own->root, path_beneath(path, own->point));
    for (const struct mount *other = mounts; other < mounts + mount_count; other++) {
        const char *rest =
            other->overlaps && overlap(own, other) ? path_beneath(inside, other->root) : NULL;
        AUTO_FREE char *twin = rest ? join(other->point, rest) : NULL;

        if (twin && !text_equal(twin, path) && mount_table_find(twin) == other)
            string_list_add(out, twin);
    }
}

static bool lies_beneath(const char *path, const char *folder)
{
    const char *rest = path_beneath(path, folder);

    return rest && *rest;
}

/* Adds the points of the mounts that show a part of what `own` has beneath `folder`. */
static void add_parts(const struct mount *own, const char *folder, struct buffer *out)
{
    for (const struct mount *other = mounts; own->overlaps && other < mounts + mount_count; other++)
        if (overlap(own, other) && lies_beneath(other->root, folder))
            string_list_add(out, other->point);
}

void mount_table_twins_beneath(const char *path, struct buffer *out)
{
    const struct mount *own = any_overlap ? mount_table_find(path) : NULL;

    if (!own)
        return;

    AUTO_FREE char *inside = join(own->root, path_beneath(path, own->point));
    add_parts(own, inside, out);
    for (const struct mount *inner = mounts; inner < mounts + mount_count; inner++) {
        if (inner->overlaps && lies_beneath(inner->point, path)) {
            mount_table_twins(inner->point, out);
            add_parts(inner, inner->root, out);
        }
    }
}

char *mount_table_widest_path(const char *path)
{
    const struct mount *own = any_overlap ? mount_table_find(path) : NULL, *widest = own;

    for (const struct mount *other = mounts; own && own->overlaps && other < mounts + mount_count;
         other++)
        if (overlap(own, other) && path_beneath(widest->root, other->root) &&
            (other < widest || !text_equal(widest->root, other->root)))
            widest = other;
    if (widest == own)
        return NULL;

    AUTO_FREE char *inside = join(own->root, path_beneath(path, own->point));
    return join(widest->point, path_beneath(inside, widest->root));
}
