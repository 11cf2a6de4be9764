/* Matches and writes the lines of [accept]. */
#include "tools/report/accepting.h"

#include "base/memory.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "rules/load/value.h"
#include "rules/match/glob.h"

static bool matches_word(const char *pattern, const char *word, size_t length)
{
    AUTO_BUFFER struct buffer globs = {0};
    struct error ignored;

    /* The brackets of an address are no class. */
    if (strlen(pattern) == length && memcmp(pattern, word, length) == 0)
        return true;
    if (accept_expand(pattern, &globs, &ignored) < 0)
        return false;
    FOR_EACH_STRING(glob, &globs)
        if (glob_match(glob, word, length))
            return true;
    return false;
}

/* Both stand at a slash or at their end. Only the latest "**" ever has to take another name. */
static bool covers(const char *glob, const char *path)
{
    const char *resume_glob = NULL, *resume_path = NULL;

    while (*glob && glob[1]) {
        const char *glob_end = strchrnul(glob + 1, '/');
        const char *path_end = *path ? strchrnul(path + 1, '/') : path;
        AUTO_FREE char *name = must_copy_bytes(glob + 1, (size_t)(glob_end - glob - 1));
        struct error ignored;

        if (text_equal(name, "**")) {
            resume_glob = glob = glob_end;
            resume_path = path;
        } else if (*path && glob_check(name, &ignored) >= 0 &&
                   glob_match(name, path + 1, (size_t)(path_end - path - 1))) {
            glob = glob_end;
            path = path_end;
        } else if (resume_path && *resume_path) {
            glob = resume_glob;
            path = resume_path = strchrnul(resume_path + 1, '/');
        } else {
            return false;
        }
    }
    return true;
}

bool accept_covers_path(const char *pattern, const char *path, struct accept_folders folders)
{
    bool from_home = text_equal(pattern, "~") || text_after(pattern, "~/");
    const char *start = from_home                                       ? folders.home
                        : *pattern == '/' || text_after(pattern, "**/") ? "/"
                                                                        : folders.start;
    AUTO_BUFFER struct buffer globs = {0};
    struct error ignored;

    if (*path != '/' || *start != '/' || accept_expand(pattern + from_home, &globs, &ignored) < 0)
        return false;
    FOR_EACH_STRING(glob, &globs) {
        AUTO_BUFFER struct buffer whole = {0};

        for (const char *at = start; *at; at++)
            glob_add_literal(&whole, *at);
        buffer_format(&whole, "/%s", glob);
        path_normalize(whole.data);
        if (covers(whole.data, path))
            return true;
    }
    return false;
}

static size_t length_without_port(const char *host)
{
    const char *colon = text_after(host, "unix:") ? NULL : strrchr(host, ':');
    bool has_port = colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")];

    return has_port ? (size_t)(colon - host) : strlen(host);
}

bool accept_matches(const char *pattern, const struct finding_subject *subject,
                    struct accept_folders folders)
{
    const char *host;
    AUTO_FREE char *what = accept_split(pattern, &host);

    if (!host != !subject->host)
        return false;
    if (host && !matches_word(host, subject->host, strlen(subject->host)) &&
        !matches_word(host, subject->host, length_without_port(subject->host)))
        return false;
    return accept_takes_path(subject->kind, what)
               ? accept_covers_path(what, subject->what, folders)
               : *subject->what != '/' && matches_word(what, subject->what, strlen(subject->what));
}

/* A space at the end of a line is lost to editors, even after a backslash. */
static void add_literal(struct buffer *out, const char *text, size_t length)
{
    bool ends_in_space = length && text[length - 1] == ' ';
    AUTO_FREE char *literal = must_copy_bytes(text, length - ends_in_space);

    value_escape(out, literal);
    buffer_add_text(out, ends_in_space ? "\\x20" : "");
}

static void add_path(struct buffer *out, const char *path, struct accept_folders folders)
{
    const char *inside = strlen(folders.start) > 1 ? path_beneath(path, folders.start) : NULL;
    const char *in_home = strlen(folders.home) > 1 ? path_beneath(path, folders.home) : NULL;
    const char *rest = inside ?: in_home ?: path;

    buffer_add_text(out, inside ? "./" : in_home ? "~/" : "");
    add_literal(out, rest, strlen(rest));
}

bool accept_add_line(struct buffer *out, const struct finding_subject *subject,
                     struct accept_folders folders)
{
    AUTO_BUFFER struct buffer pattern = {.limit = VALUE_LIMIT};
    struct error ignored;

    if (*subject->what == '/')
        add_path(&pattern, subject->what, folders);
    else
        add_literal(&pattern, subject->what, strlen(subject->what));
    if (subject->host) {
        buffer_add_text(&pattern, ACCEPT_ARROW);
        add_literal(&pattern, subject->host, length_without_port(subject->host));
    }
    if (!pattern.length || pattern.overflowed ||
        accept_check(subject->kind, pattern.data, &ignored) < 0 ||
        !accept_matches(pattern.data, subject, folders))
        return false;
    buffer_format(out, "%s = %s", finding_kind_names[subject->kind], pattern.data);
    return true;
}
