/*
 * Reads the list itself. libpsl tells whether a name is a suffix, but not whether one lies beneath
 * it, as s3.amazonaws.com does beneath amazonaws.com.
 */
#include "rules/public_suffix.h"

#include <fcntl.h>

#include "base/buffer.h"
#include "base/embed.h"
#include "base/file.h"
#include "base/text.h"

#define LIST_PATH "/usr/share/publicsuffix/public_suffix_list.dat"

#ifdef STANDALONE
EMBED(built_in_suffixes, SUFFIX_LIST);
#else
static const char built_in_suffixes[] = "";
#endif

static bool is_at_or_beneath(const char *name, const char *domain)
{
    size_t length = strlen(name), tail = strlen(domain);

    return length >= tail && text_equal(name + length - tail, domain) &&
           (length == tail || name[length - tail - 1] == '.');
}

/* The entry of `list` that makes the domain a suffix, or lies beneath it; or NULL. */
static const char *covered_entry(char *list, const char *domain)
{
    const char *parent = strchr(domain, '.'), *by_wildcard = NULL;
    bool is_excepted = false;

    for (char *rest, *line = strtok_r(list, "\r\n", &rest); line;
         line = strtok_r(NULL, "\r\n", &rest)) {
        line[strcspn(line, " \t")] = '\0';
        if (*line == '!')
            is_excepted |= text_equal(line + 1, domain);
        else if (is_at_or_beneath(line, domain))
            return line;
        else if (*line == '*' && text_equal(line + 1, parent))
            by_wildcard = line;
    }
    return is_excepted ? NULL : by_wildcard;
}

int public_suffix_check(const char *domain, struct error *error)
{
    AUTO_BUFFER struct buffer list = {0};
    const char *covered = domain;

    /* The list has such names in Unicode. */
    if (strstr(domain, "xn--"))
        return error_set(error, EINVAL,
                         "cannot tell whether *.%s covers a public suffix; name each host", domain);
    if (strchr(domain, '.')) {
        int result = file_read(AT_FDCWD, LIST_PATH, &list);

        if (result == -ENOENT && *built_in_suffixes) {
            buffer_add(&list, built_in_suffixes, strlen(built_in_suffixes));
            result = 0;
        }
        if (result < 0 || !list.length)
            return error_system(error, result ?: -ENODATA,
                                "to check *.%s, install the package publicsuffix: " LIST_PATH,
                                domain);
        covered = covered_entry(list.data, domain);
    }
    return covered ? error_set(error, EINVAL,
                               "*.%s covers the public suffix %s, where anybody can have a host; "
                               "name your own",
                               domain, covered)
                   : 0;
}
