/* The certificates that servers are verified against. */
#include "supervisor/network/roots.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "base/string_list.h"
#include "supervisor/gate/root_files.h"

enum {
    LARGEST_FILE = 4 << 20,
    LARGEST_TEXT = 16 << 20,
};

/* Of Debian, Fedora, openSUSE and Alpine. */
static const char *const system_files[] = {
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
};

static struct buffer roots = {.limit = LARGEST_TEXT};

/* A file may hold a private key as well, and this text is shown to the run. */
static void add_certificates(const struct buffer *file, struct map *seen)
{
    static const char begin[] = "-----BEGIN CERTIFICATE-----", end[] = "-----END CERTIFICATE-----";

    for (const char *at = buffer_text(file), *last; (at = strstr(at, begin)); at = last) {
        last = strstr(at + strlen(begin), "-----");
        if (!last)
            return;
        if (strncmp(last, end, strlen(end)) != 0)
            continue;

        size_t length = (size_t)(last - at) + strlen(end);
        bool *known = map_add(seen, at, length);
        if (!*known) {
            buffer_add(&roots, at, length);
            buffer_add_byte(&roots, '\n');
        }
        *known = true;
    }
}

static bool add_file(int folder, const char *path, struct map *seen)
{
    AUTO_BUFFER struct buffer file = {.limit = LARGEST_FILE};
    struct stat status;

    if (!path || fstatat(folder, path, &status, 0) < 0 || !S_ISREG(status.st_mode) ||
        file_read(folder, path, &file) < 0)
        return false;
    add_certificates(&file, seen);
    return true;
}

/* Its entries are mostly links, which can lead out of it, so each is added to `used` too. */
static void add_folder(const char *path, struct map *seen, struct buffer *used)
{
    AUTO_CLOSEDIR DIR *folder = opendir(path);

    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        if (!root_files_is_hashed(entry->d_name) || !add_file(dirfd(folder), entry->d_name, seen))
            continue;

        AUTO_FREE char *name = path_join(path, entry->d_name);
        string_list_add(used, name);
    }
    string_list_add(used, path);
}

const char *roots_system_file(void)
{
    for (size_t i = 0; i < COUNT_OF(system_files); i++)
        if (access(system_files[i], R_OK) == 0)
            return system_files[i];
    return NULL;
}

void roots_read(void)
{
    const struct root_files *named = root_files_named();
    AUTO_BUFFER struct buffer used = {0};
    struct map seen = {.value_size = sizeof(bool)};

    add_file(AT_FDCWD, roots_system_file(), &seen);
    FOR_EACH_STRING(path, &named->files) {
        add_file(AT_FDCWD, path, &seen);
        string_list_add(&used, path);
    }
    FOR_EACH_STRING(path, &named->folders)
        add_folder(path, &seen, &used);
    root_files_remember(&used);
    map_free(&seen);
}

const struct buffer *roots_text(void)
{
    return &roots;
}
