/* Finds the files that a decider's command line names, so that the run can be kept from them. */
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <wordexp.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "supervisor/prompt/decider.h"

#define SEPARATORS " \t\n;&|<>()"
#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

struct file_search {
    const char *cwd;
    void (*visit)(const char *absolute_path, void *context);
    void *context;
};

/* Only a regular file counts: the run may well need the /dev/null that the decider writes to. */
static bool visit_if_file(const struct file_search *search, const char *path, int access_mode)
{
    AUTO_FREE char *absolute =
        path[0] == '/' ? must_copy(path) : must_format("%s/%s", search->cwd, path);
    struct stat status;

    if (stat(absolute, &status) < 0 || !S_ISREG(status.st_mode) || access(absolute, access_mode))
        return false;
    search->visit(absolute, search->context);
    return true;
}

static void visit_program(const struct file_search *search, const char *name)
{
    const char *variable = getenv("PATH");
    AUTO_FREE char *folders = must_copy(variable ? variable : DEFAULT_PATH);

    for (char *rest = folders; rest;) {
        const char *folder = strsep(&rest, ":");
        AUTO_FREE char *path = must_format("%s%s%s", folder, *folder ? "/" : "", name);

        if (visit_if_file(search, path, X_OK))
            return;
    }
}

/* Any word may be a program, as in "env X=1 timeout 60 decide". */
static void visit_word(const struct file_search *search, const char *word)
{
    const char *equals = strchr(word, '=');

    visit_if_file(search, word, F_OK);
    if (equals)
        visit_if_file(search, equals + 1, F_OK);
    if (!strchr(word, '/'))
        visit_program(search, word);
}

static void visit_expansions(const struct file_search *search, const char *text, size_t length)
{
    AUTO_FREE char *typed = must_copy_bytes(text, length);
    wordexp_t words;

    if (wordexp(typed, &words, WRDE_NOCMD) != 0) {
        visit_word(search, typed);
        return;
    }
    for (size_t i = 0; i < words.we_wordc; i++)
        visit_word(search, words.we_wordv[i]);
    wordfree(&words);
}

static size_t word_length(const char *text)
{
    size_t at = 0;

    for (char quote = 0; text[at] && (quote || !strchr(SEPARATORS, text[at])); at++) {
        if (text[at] == '\\' && quote != '\'' && text[at + 1])
            at++;
        else if (text[at] == quote)
            quote = 0;
        else if (!quote && strchr("'\"", text[at]))
            quote = text[at];
    }
    return at;
}

void decider_each_file(const char *command, void (*visit)(const char *absolute_path, void *context),
                       void *context)
{
    AUTO_FREE char *cwd = getcwd(NULL, 0);
    struct file_search search = {cwd ? cwd : "", visit, context};

    while (*(command += strspn(command, SEPARATORS))) {
        size_t length = word_length(command);

        visit_expansions(&search, command, length);
        command += length;
    }
}
