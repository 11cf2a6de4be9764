/* Paths as text. */
#include "base/path.h"

#include "base/memory.h"

void path_normalize(char *path)
{
    char *out = path;

    for (const char *in = path; *in; in += *in == '/') {
        size_t length = (size_t)(strchrnul(in, '/') - in);

        if (length == 2 && in[0] == '.' && in[1] == '.') {
            while (out > path && *--out != '/')
                continue;
        } else if (length > 1 || (length == 1 && in[0] != '.')) {
            *out++ = '/';
            memmove(out, in, length);
            out += length;
        }
        in += length;
    }
    if (out == path)
        *out++ = '/';
    *out = '\0';
}

char *path_join(const char *folder, const char *name)
{
    size_t length = folder[1] ? strlen(folder) : 0;
    char *path = must_resize(NULL, length + strlen(name) + 2, 1);

    stpcpy(stpcpy(mempcpy(path, folder, length), "/"), name);
    return path;
}
