/* Finds and follows the symlinks in literal paths. */
#include "rules/match/links.h"

#include <limits.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/array.h"
#include "base/path.h"
#include "base/text.h"

enum {
    FIRST_LISTING_AFTER = 32, /* look-ups in one folder */
    NAMES_PER_LOOK_UP = 8,    /* how many names a listing gives for the price of one look-up */
};

enum presence {
    PRESENCE_OPEN,   /* no link, but there may be some beneath */
    PRESENCE_CLOSED, /* no link, and none to be followed beneath */
    PRESENCE_LINK,
};

struct known_name {
    enum presence presence;
    uint32_t look_ups; /* of names in this folder */
    bool listed;       /* every name in it that is not closed has a sighting */
};

static uint32_t note(struct links *links, uint32_t folder, const struct name *name,
                     enum presence presence)
{
    uint32_t known = links->names.count;
    uint32_t id = name_table_add(&links->names, folder, name);

    if (id == known) {
        links->sightings = array_grow(links->sightings, id, sizeof(*links->sightings));
        links->sightings[id] = (struct known_name){.presence = presence};
    }
    return id;
}

/* Gives up on a folder so large that single look-ups are still the cheaper way. */
static void list_folder(struct links *links, uint32_t folder, const char *path)
{
    size_t budget = (size_t)links->sightings[folder].look_ups * NAMES_PER_LOOK_UP;
    AUTO_CLOSEDIR DIR *listing = opendir(path);

    while (listing && budget--) {
        errno = 0;
        const struct dirent *item = readdir(listing);
        if (!item) {
            links->sightings[folder].listed = errno == 0;
            return;
        }
        if (item->d_type == DT_UNKNOWN)
            return;

        struct name name = name_of(item->d_name, strlen(item->d_name));
        if (item->d_type == DT_DIR || item->d_type == DT_LNK)
            note(links, folder, &name, item->d_type == DT_LNK ? PRESENCE_LINK : PRESENCE_OPEN);
    }
}

/* Asks the kernel about `name`, which lies within `path`. Returns NO_ID for a hopeless name. */
static uint32_t look_up(struct links *links, uint32_t folder, const char *path,
                        const struct name *name)
{
    size_t folder_length = (size_t)(name->bytes - path);
    size_t length = folder_length + name->length;
    char copy[PATH_MAX];
    char first_byte;

    if (length >= sizeof(copy))
        return NO_ID;
    memcpy(copy, path, length);
    copy[length] = '\0';

    enum presence presence = PRESENCE_LINK;
    if (readlink(copy, &first_byte, 1) < 0)
        presence = errno == EINVAL ? PRESENCE_OPEN : PRESENCE_CLOSED;

    uint32_t count = ++links->sightings[folder].look_ups;
    if (count >= FIRST_LISTING_AFTER && !(count & (count - 1))) {
        copy[folder_length] = '\0';
        list_folder(links, folder, copy);
    }
    return note(links, folder, name, presence);
}

bool links_lie_on(struct links *links, const char *path)
{
    const char *rest = path;
    uint32_t folder = name_trail_follow(&links->trail, &rest, NO_ID);
    struct name name;

    if (path_beneath(path, "/proc"))
        return false;
    if (folder == NO_ID) {
        name = name_of("", 0);
        folder = note(links, NO_ID, &name, PRESENCE_OPEN);
    }
    while (name_next_component(&rest, &name)) {
        uint32_t id = name_table_find(&links->names, folder, &name);

        if (id == NO_ID && !links->sightings[folder].listed)
            id = look_up(links, folder, path, &name);
        if (id == NO_ID)
            return false;
        if (links->sightings[id].presence != PRESENCE_OPEN)
            return links->sightings[id].presence == PRESENCE_LINK;
        folder = id;
        name_trail_extend(&links->trail, path, rest, id);
    }
    return false;
}

static void drop_last_name(struct buffer *path)
{
    const char *slash = strrchr(buffer_text(path), '/');

    buffer_truncate(path, slash ? (size_t)(slash - path->data) : 0);
}

/* Returns false for a link that has gone, or lies on a proc file system mounted elsewhere. */
static bool read_link(const char *link, char target[PATH_MAX])
{
    AUTO_FREE char *folder = must_copy_bytes(link, (size_t)(path_base_name(link) - link));
    struct statfs system;

    if (statfs(folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC)
        return false;

    ssize_t length = readlink(link, target, PATH_MAX - 1);
    if (length <= 0)
        return false;
    target[length] = '\0';
    return true;
}

/* Where ".." leads depends on links that have yet to be followed, so it has no spelling. */
static char *spell(const char *start, const char *rest)
{
    char *path = must_format("%s/%s/", start, rest);

    if (strstr(path, "/../")) {
        free(path);
        return NULL;
    }
    path_normalize(path);
    return path;
}

char *links_walk(const char *path, link_reader *read, void *context)
{
    AUTO_BUFFER struct buffer real = {0};
    AUTO_FREE char *pending = must_copy(path);
    char target[PATH_MAX];
    struct name name;

    for (const char *rest = pending; name_next_component(&rest, &name);) {
        if (name.length <= 2 && memcmp(name.bytes, "..", name.length) == 0) {
            if (name.length == 2 && real.length) {
                read(&real, rest, NULL, context);
                drop_last_name(&real);
            }
            continue;
        }
        buffer_add_byte(&real, '/');
        buffer_add(&real, name.bytes, name.length);
        if (!read(&real, rest, target, context))
            continue;

        char *spliced = must_format("%s%s", target, rest);
        free(pending);
        rest = pending = spliced;
        if (target[0] == '/')
            buffer_truncate(&real, 0);
        else
            drop_last_name(&real);
    }
    return must_copy(real.length ? real.data : "/");
}

struct tracing {
    struct links *links;
    struct link_route *route;
    bool endless;
};

static bool trace_link(struct buffer *real, const char *rest, char *target, void *context)
{
    struct tracing *tracing = context;
    struct link_route *route = tracing->route;

    if (!target || !links_lie_on(tracing->links, real->data) || !read_link(real->data, target) ||
        (tracing->endless = route->link_count == MOST_LINKS))
        return false;
    route->spellings[route->link_count] = spell(real->data, rest);
    route->links[route->link_count++] = must_copy(real->data);
    return true;
}

void links_follow(struct links *links, const char *path, struct link_route *out)
{
    struct tracing tracing = {links, out, false};

    *out = (struct link_route){0};
    AUTO_FREE char *real = links_walk(path, trace_link, &tracing);
    out->spellings[out->link_count] = tracing.endless ? NULL : take_pointer(&real);
}

bool links_out_of_reach(const char *path)
{
    AUTO_BUFFER struct buffer folder = {0};
    struct stat status;

    if (geteuid() == 0)
        return false;
    for (buffer_add_text(&folder, path); folder.length;) {
        drop_last_name(&folder);
        if (lstat(folder.length ? folder.data : "/", &status) < 0 || status.st_uid != 0 ||
            status.st_mode & (S_IWGRP | S_IWOTH))
            return false;
    }
    return true;
}

void links_free(struct links *links)
{
    name_table_free(&links->names);
    free(links->sightings);
    *links = (struct links){0};
}

void route_free(struct link_route *route)
{
    for (size_t i = 0; i < route->link_count; i++) {
        free(route->links[i]);
        free(route->spellings[i]);
    }
    free(route->spellings[route->link_count]);
}
