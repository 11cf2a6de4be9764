/* The files and folders of roots that variables name. */
#include "supervisor/gate/root_files.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/file.h"
#include "base/home.h"
#include "base/path.h"
#include "base/string_list.h"

enum {
    LARGEST_LEDGER = 64 << 10 /* past this, the oldest paths go */
};

static const char *const file_variables[] = {
    "SSL_CERT_FILE",     "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE",
    "PIP_CERT",          "CURL_CA_BUNDLE",      "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO", "DENO_CERT",           "AWS_CA_BUNDLE",
    "NPM_CONFIG_CAFILE", "npm_config_cafile",   "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
};
static const char *const folder_variables[] = {"SSL_CERT_DIR", "GIT_SSL_CAPATH"};

static void add_path(struct buffer *paths, const char *path)
{
    AUTO_FREE char *absolute = path && *path ? file_absolute(path) : NULL;

    string_list_add_once(paths, absolute);
}

const struct root_files *root_files_named(void)
{
    static struct root_files named;
    static bool is_known;

    if (is_known)
        return &named;
    for (size_t i = 0; i < COUNT_OF(file_variables); i++)
        add_path(&named.files, getenv(file_variables[i]));
    for (size_t i = 0; i < COUNT_OF(folder_variables); i++) {
        AUTO_FREE char *list = must_copy(getenv(folder_variables[i]) ?: "");

        for (char *rest = list; rest;)
            add_path(&named.folders, strsep(&rest, ":"));
    }
    is_known = true;
    return &named;
}

bool root_files_is_hashed(const char *name)
{
    return strspn(name, "0123456789abcdef") == 8 && name[8] == '.' &&
           isdigit((unsigned char)name[9]);
}

static char *read_ledger(struct buffer *paths)
{
    AUTO_FREE char *state = home_state_folder();
    char *ledger = state ? path_join(state, "roots") : NULL;

    if (ledger)
        file_read(AT_FDCWD, ledger, paths);
    return ledger;
}

/* A run that may write there can change the system's own roots, and is meant to. */
static void add_unless_system(struct buffer *paths, const struct buffer *more)
{
    FOR_EACH_STRING(path, more)
        if (*path == '/' && !path_beneath(path, "/etc") && !path_beneath(path, "/usr"))
            add_path(paths, path);
}

void root_files_remember(const struct buffer *paths)
{
    AUTO_BUFFER struct buffer known = {0};
    AUTO_FREE char *ledger = paths->length > 0 ? read_ledger(&known) : NULL;
    size_t before = known.length;

    add_unless_system(&known, paths);
    if (!ledger || known.length == before)
        return;
    while (known.length > LARGEST_LEDGER)
        buffer_drop_front(&known, strlen(known.data) + 1);
    file_replace(ledger, known.data, known.length, S_IRUSR | S_IWUSR);
}

void root_files_to_guard(struct buffer *paths)
{
    AUTO_BUFFER struct buffer known = {0};

    free(read_ledger(&known));
    add_unless_system(paths, &root_files_named()->files);
    add_unless_system(paths, &root_files_named()->folders);
    add_unless_system(paths, &known);
}
