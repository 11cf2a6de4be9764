/* Looks for credentials and remotes. What a project's files say ends up in a trusted file. */
#include "tools/ruleset/secret_hints.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/file.h"
#include "base/home.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "helpers/reader/client.h"
#include "rules/masks.h"
#include "rules/secret_advice.h"
#include "supervisor/secrets/credentials.h"

enum {
    MOST_HINTS = 40,
    LONGEST_WORD = 100,
};

struct hints {
    const char *workspace;
    char *home;
    struct buffer lines; /* a string list */
    struct buffer hosts; /* that a file has a credential for: the same */
    size_t count;
};

static void hints_free(struct hints *hints)
{
    free(hints->home);
    buffer_free(&hints->lines);
    buffer_free(&hints->hosts);
}

static bool is_plain(const char *word, const char *pattern)
{
    return strlen(word) <= LONGEST_WORD && fnmatch(pattern, word, FNM_EXTMATCH) == 0;
}

static bool is_host(const char *word)
{
    return is_plain(word, "?(http://)+([-a-zA-Z0-9.])?(:+([0-9]))");
}

static void suggest(struct hints *hints, const char *start, const char *hosts)
{
    AUTO_FREE char *line = must_format("%s%s", start, hosts);

    if (!string_list_has(&hints->lines, line) && hints->count++ < MOST_HINTS)
        string_list_add(&hints->lines, line);
}

static char *locate(const struct hints *hints, const char *name)
{
    return text_after(name, "~/") ? path_join(hints->home ?: "/", name + strlen("~/"))
                                  : path_join(hints->workspace, name);
}

static struct buffer read_named(const struct hints *hints, const char *name)
{
    AUTO_FREE char *path = locate(hints, name);
    struct buffer text = {.limit = LARGEST_MASKED};
    struct stat status;

    if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
        file_read(AT_FDCWD, path, &text);
    return text;
}

static struct credentials credentials_in(const struct hints *hints, const char *name)
{
    AUTO_FREE char *path = locate(hints, name);
    AUTO_BUFFER struct buffer text = read_named(hints, name);
    struct error ignored;
    const char *format = mask_format_of_credentials(path, &ignored);

    return text.length && format ? credentials_find(format, &text, NULL) : (struct credentials){0};
}

static void look_at_variables(struct hints *hints)
{
    AUTO_CREDENTIALS struct credentials found = credentials_in(hints, ".env");

    FOR_EACH_CREDENTIAL(each, &found)
    {
        AUTO_FREE char *start = must_format("env  = %s -> ", each->setting);

        if (each->place.use == USE_STATIC && is_plain(each->setting, "[a-zA-Z_]*([a-zA-Z0-9_])"))
            suggest(hints, start,
                    is_host(each->hosts) ? each->hosts : advice_hosts_of(each->setting) ?: "HOST");
    }
}

static void look_at_file(struct hints *hints, const char *name)
{
    AUTO_CREDENTIALS struct credentials found = credentials_in(hints, name);

    FOR_EACH_CREDENTIAL(each, &found)
    {
        if (!*each->hosts)
            continue;

        /* A file of the project is not taken at its word on where other secrets go. */
        AUTO_FREE char *start = must_format("file = %s -> ", name);
        if (*name == '~' || !(each->place.in_variable || each->place.use == USE_HELPER))
            suggest(hints, "file = ", name);
        else
            suggest(hints, start, is_host(each->hosts) ? each->hosts : "HOST");
        string_list_add(&hints->hosts, each->hosts);
    }
}

/* https://HOST/PATH, ssh://USER@HOST/PATH or USER@HOST:PATH. */
static void look_at_remote(struct hints *hints, const char *url)
{
    const char *slashes = strstr(url, "://"), *start = slashes ? slashes + strlen("://") : url;
    size_t length = strcspn(start, slashes ? "/" : ":/");
    const char *mark = memrchr(start, '@', length), *name = mark ? mark + 1 : start;
    AUTO_FREE char *host = must_format("%s%.*s", text_after(url, "http://") ? "http://" : "",
                                       (int)(start + length - name), name);

    if (!is_host(host))
        return;
    if (slashes ? text_after(url, "ssh://") != NULL : start[length] == ':')
        suggest(hints, "ssh  = ", host);
    else if (!text_after(url, "http") || string_list_has(&hints->hosts, host))
        return;
    else if (text_equal(host, "github.com"))
        suggest(hints, "env  = GITHUB_TOKEN -> ", advice_hosts_of("GITHUB_TOKEN"));
    else
        suggest(hints, "file = ~/.gitconfig -> ", host);
}

static void look_at_remotes(struct hints *hints)
{
    AUTO_BUFFER struct buffer text = read_named(hints, ".git/config");

    for (char *rest = text.data, *line; (line = strsep(&rest, "\r\n"));)
        if (fnmatch("*([ \t])?(push)url*([ \t])=*", line, FNM_EXTMATCH) == 0)
            look_at_remote(hints, strchr(line, '=') + strspn(strchr(line, '='), "= \t\""));
}

void secret_hints_add(struct buffer *out, const char *workspace)
{
    static const char *const files[] = {".npmrc",
                                        "~/.npmrc",
                                        ".yarnrc.yml",
                                        "~/.yarnrc.yml",
                                        "pip.conf",
                                        "~/.config/pip/pip.conf",
                                        "~/.pip/pip.conf",
                                        "~/.cargo/credentials.toml",
                                        "~/.netrc",
                                        ".git/config",
                                        "~/.git-credentials",
                                        "~/.config/gh/hosts.yml"};
    CLEANUP(hints_free) struct hints hints = {workspace, .home = home_folder()};

    look_at_variables(&hints);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        look_at_file(&hints, files[i]);
    look_at_remotes(&hints);
    reader_dismiss();
    if (hints.count)
        buffer_add_text(
            out, "\n[secrets]\n; A run can use these at their hosts, and cannot read them.\n");
    FOR_EACH_STRING(line, &hints.lines)
        buffer_format(out, "; %s\n", line);
}
