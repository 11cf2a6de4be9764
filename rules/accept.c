/* Checks the lines of [accept]. */
#include "rules/accept.h"

#include "base/memory.h"
#include "base/string_list.h"
#include "rules/match/braces.h"
#include "rules/match/glob.h"

const char *const finding_kind_names[FINDING_KINDS] = {
    [FINDING_MISDIRECTED] = "misdirected-secret",
    [FINDING_LEAK] = "secret-then-connection",
    [FINDING_SECRET] = "secret",
    [FINDING_RUNS_LATER] = "runs-later",
    [FINDING_DOWNLOAD_RUN] = "download-then-run",
    [FINDING_MASS_DELETION] = "mass-deletion",
    [FINDING_NOT_SAVED] = "not-saved",
    [FINDING_REFUSED] = "refused",
    [FINDING_LIMIT] = "limit",
};

static bool has_host(enum finding_kind kind)
{
    return kind == FINDING_LEAK || kind == FINDING_MISDIRECTED;
}

bool accept_takes_path(enum finding_kind kind, const char *pattern)
{
    return kind == FINDING_REFUSED ? strchr(pattern, '/') != NULL
                                   : kind != FINDING_LIMIT && kind != FINDING_MISDIRECTED;
}

char *accept_split(const char *pattern, const char **host)
{
    const char *arrow = strstr(pattern, ACCEPT_ARROW);
    size_t length = arrow ? (size_t)(arrow - pattern) : strlen(pattern);

    *host =
        arrow ? arrow + strlen(ACCEPT_ARROW) + strspn(arrow + strlen(ACCEPT_ARROW), " \t") : NULL;
    while (length > 1 && strchr(" \t", pattern[length - 1]) && pattern[length - 2] != '\\')
        length--;
    return must_copy_bytes(pattern, length);
}

int accept_expand(const char *pattern, struct buffer *globs, struct error *error)
{
    AUTO_BUFFER struct buffer glob = {0};
    int result = glob_from_text(pattern, &glob, error);

    if (result >= 0)
        result = glob_check(buffer_text(&glob), error);
    return result < 0 ? result : braces_expand(buffer_text(&glob), globs, error);
}

static int check_part(const char *pattern, struct error *error)
{
    AUTO_BUFFER struct buffer globs = {0};
    int result = accept_expand(pattern, &globs, error);

    if (result < 0)
        return result;
    FOR_EACH_STRING(glob, &globs)
        if (!glob[strspn(glob, "*?/")])
            return error_set(error, EINVAL,
                             "'%.80s' would accept every finding of its kind; name the subject",
                             pattern);
    return 0;
}

int accept_check(enum finding_kind kind, const char *pattern, struct error *error)
{
    const char *host;
    AUTO_FREE char *what = accept_split(pattern, &host);

    if (has_host(kind) && !host)
        return error_set(error, EINVAL, "'%s' takes %s" ACCEPT_ARROW "HOST",
                         finding_kind_names[kind], kind == FINDING_LEAK ? "FILE" : "NAME");
    if (!has_host(kind) && host)
        return error_set(error, EINVAL, "'%s' takes no host", finding_kind_names[kind]);
    return check_part(what, error) ?: host ? check_part(host, error) : 0;
}
