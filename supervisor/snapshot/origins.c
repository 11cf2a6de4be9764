/* Which names in temp and cache folders the run made itself. */
#include "supervisor/snapshot/origins.h"

#include <string.h>

#include "base/mutex.h"

enum {
    /* For each map. A name that the first has no room for passes for that of somebody else. */
    MOST_BYTES = 16 << 20,
    ENTRY_BYTES = 64,
};

void origins_free(struct origins *origins)
{
    map_free(&origins->made);
    map_free(&origins->followed);
}

static bool innermost(const struct map *map, const char *path)
{
    for (const char *end = strchr(path, '\0'); map->count && end && end > path;
         end = memrchr(path, '/', (size_t)(end - path))) {
        const bool *value = map_find(map, path, (size_t)(end - path));

        if (value)
            return *value;
    }
    return false;
}

static void mark(struct map *map, size_t *bytes, const char *path, bool value)
{
    if (innermost(map, path) == value || *bytes > MOST_BYTES)
        return;
    *bytes += ENTRY_BYTES + strlen(path);
    *(bool *)map_add(map, path, strlen(path)) = value;
}

void origins_note(struct origins *origins, const char *from, const char *path)
{
    HOLD(&origins->mutex);

    mark(&origins->made, &origins->made_bytes, path, !from || innermost(&origins->made, from));
}

void origins_note_leaving(struct origins *origins, const char *path)
{
    HOLD(&origins->mutex);

    if (innermost(&origins->made, path))
        return;
    mark(&origins->followed, &origins->followed_bytes, path, true);
    origins->any_followed = true;
}

bool origins_follow(struct origins *origins, const char *path)
{
    if (!origins->any_followed)
        return false;

    HOLD(&origins->mutex);
    return innermost(&origins->followed, path);
}
