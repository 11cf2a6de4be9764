/* The certificates that servers are verified against. */
#include "supervisor/network/roots.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/file.h"
#include "base/map.h"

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

static const char *const file_variables[] = {
    "SSL_CERT_FILE",     "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE",
    "PIP_CERT",          "CURL_CA_BUNDLE",      "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO", "DENO_CERT",           "AWS_CA_BUNDLE",
    "NPM_CONFIG_CAFILE", "npm_config_cafile",   "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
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

/* OpenSSL looks only at names such as 5ad8a5d6.0. */
static void add_folders(const char *list, struct map *seen)
{
    AUTO_FREE char *copy = must_copy(list ?: "");

    for (char *rest = copy, *path; (path = strsep(&rest, ":"));) {
        AUTO_CLOSEDIR DIR *folder = opendir(path);

        for (struct dirent *entry; folder && (entry = readdir(folder));)
            if (strspn(entry->d_name, "0123456789abcdef") == 8 && entry->d_name[8] == '.' &&
                isdigit((unsigned char)entry->d_name[9]))
                add_file(dirfd(folder), entry->d_name, seen);
    }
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
    struct map seen = {.value_size = sizeof(bool)};

    add_file(AT_FDCWD, roots_system_file(), &seen);
    for (size_t i = 0; i < COUNT_OF(file_variables); i++)
        add_file(AT_FDCWD, getenv(file_variables[i]), &seen);
    add_folders(getenv("SSL_CERT_DIR"), &seen);
    add_folders(getenv("GIT_SSL_CAPATH"), &seen);
    map_free(&seen);
}

const struct buffer *roots_text(void)
{
    return &roots;
}
