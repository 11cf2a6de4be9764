/* Knows the common tools by name, so that their everyday work raises no finding. */
#include "tools/report/programs.h"

#include <fnmatch.h>

#include "base/array.h"
#include "base/path.h"
#include "base/text.h"
#include "tools/report/subjects.h"

static const struct {
    enum program_role role;
    const char *const *names;
} tools[] = {
    {ROLE_GIT, (const char *const[]){"git", "git-*", NULL}},
    {ROLE_PACKAGER, (const char *const[]){"npm", "npm-cli.js", "npx", "npx-cli.js", "yarn",
                                          "yarn.js", "pnpm", "pnpm.cjs", "pip", "pip3*", "uv",
                                          "poetry", "venv", "ensurepip", "cargo", "go", NULL}},
    {ROLE_COMPILER, (const char *const[]){"ld", "ld.*", "*-ld", "*-ld.*", "lld", "*-lld", "mold",
                                          "rustc", "link", NULL}},
    {ROLE_FETCHER, (const char *const[]){"curl", "wget", NULL}},
    {ROLE_INTERPRETER, (const char *const[]){"sh", "dash", "bash", "zsh", "python*", "node",
                                             "nodejs", "perl*", "ruby*", "php*", NULL}},
};

/* With one of these, git is being told to plant a command or to discard work. */
static const char *const git_alarms[] = {
    "core.hookspath", "core.fsmonitor",    "core.sshcommand", "core.pager",
    "core.editor",    " alias.",           " filter.",        "include.path",
    " includeif.",    "credential.helper", ".textconv",       " clean ",
};

static unsigned roles_named(const char *path)
{
    const char *name = path_base_name(path);

    for (size_t i = 0; i < COUNT_OF(tools); i++)
        for (const char *const *glob = tools[i].names; *glob; glob++)
            if ((**glob == *name || **glob == '*') && fnmatch(*glob, name, 0) == 0)
                return tools[i].role;
    return 0;
}

/* An interpreter's first argument that is no option: a script, or a module after -m. */
static bool find_operand(const struct event *exec, struct buffer *out)
{
    struct cursor words = scan_array(entry_get(exec->entry, "argv"));
    struct span word;

    if (roles_named(event_subject(exec)) != ROLE_INTERPRETER || !scan_next_element(&words, &word))
        return false;
    while (scan_next_element(&words, &word) && !scan_is_text(word, "-c")) {
        buffer_truncate(out, 0);
        if (scan_text(word, out) && out->length && out->data[0] != '-')
            return true;
    }
    return false;
}

char *program_script(const struct event *exec)
{
    AUTO_BUFFER struct buffer operand = {0};
    AUTO_BUFFER struct buffer cwd = {0};

    if (!find_operand(exec, &operand))
        return NULL;
    if (operand.data[0] != '/')
        entry_bytes(exec->entry, "cwd", &cwd);

    char *path = must_format("/%s/%s", buffer_text(&cwd), operand.data);
    path_normalize(path);
    return path;
}

unsigned program_roles(const struct report *report, const struct event *exec, const char *command)
{
    AUTO_FREE char *script = program_script(exec);
    const char *path = script ? script : event_subject(exec);
    const struct reported_subject *file = subject_find(report, path);
    unsigned roles = roles_named(path);

    /* A file that the run wrote can have any name. */
    if (file && file->writer && !(file->writer->roles & ROLE_PACKAGER))
        return 0;
    for (size_t i = 0; roles == ROLE_GIT && i < COUNT_OF(git_alarms); i++)
        if (strcasestr(command, git_alarms[i]))
            return ROLE_FETCHER;
    return roles;
}
