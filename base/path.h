/* Paths as text. Nothing here touches the file system. */
#pragma once

#include <stdbool.h>
#include <string.h>

/*
 * If the normal absolute `path` is `folder` or lies beneath it, returns the rest with no leading
 * slash (empty for the folder itself). Otherwise NULL.
 */
static inline const char *path_beneath(const char *path, const char *folder)
{
    size_t length = folder[1] ? strlen(folder) : 0;

    if (strncmp(path, folder, length) != 0)
        return NULL;
    if (path[length] == '/')
        return path + length + 1;
    return path[length] ? NULL : path + length;
}

static inline const char *path_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

/* Drops ".", "..", doubled and trailing slashes from an absolute path, in place. */
void path_normalize(char *path);
/* The caller frees it. */
char *path_join(const char *folder, const char *name);
