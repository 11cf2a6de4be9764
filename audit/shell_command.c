/* The command lines by which agents have a shell run something. */
#include "audit/shell_command.h"

#include <fnmatch.h>

#include "base/path.h"
#include "base/text.h"

#define NOTE_FOLDER " && pwd -P >| "

static const char *const shells[] = {"sh",  "ash",  "bash",       "dash",         "ksh",
                                     "zsh", "fish", "sysgate-sh", "sysgate-bash", NULL};

static const char *const housekeeping[] = {
    "*SNAPSHOT_FILE=*shell-snapshots/*# Snapshot file*",                    /* Claude Code */
    "{ 'eval' 'case \":${LD_LIBRARY_PATH*esac' 2>/dev/null || :; } && env", /* the same */
    "*'# Snapshot file'*'# Functions'*",                                    /* Codex */
    "set -e; . \"*/shell_snapshots/*\"",                                    /* the same */
    NULL,
};

bool shell_is_named(const char *name)
{
    for (const char *const *shell = shells; *shell; shell++)
        if (text_equal(name, *shell))
            return true;
    return false;
}

/* Any other option could load code, or change what the script means. */
static bool is_plain_option(const char *word)
{
    return text_equal(word, "--login") || text_equal(word, "--noprofile") ||
           text_equal(word, "--norc") ||
           (word[0] == '-' && word[1] && !word[1 + strspn(word + 1, "cli")]);
}

const char *shell_script_of(char *const *argv)
{
    bool has_script = false;

    if (!argv[0] || !shell_is_named(path_base_name(argv[0])))
        return NULL;
    for (argv++; *argv && is_plain_option(*argv); argv++)
        has_script |= (*argv)[1] != '-' && strchr(*argv, 'c');
    if (*argv && text_equal(*argv, "--"))
        argv++;
    return has_script && argv[0] && !argv[1] ? argv[0] : NULL;
}

const char *shell_wrapper_ending(const char *script)
{
    const char *last = NULL;

    for (const char *at = script; (at = strstr(at, NOTE_FOLDER)); at++)
        last = at;
    if (!last)
        return NULL;

    const char *file = last + strlen(NOTE_FOLDER);
    return strpbrk(file, ";&|<>`$()\n") || !strstr(path_base_name(file), "cwd") ? NULL : last;
}

const char *shell_after_guard(const char *script)
{
    return text_after(script, "shopt -u promptvars nullglob extglob nocaseglob dotglob; ");
}

bool shell_is_housekeeping(const char *script)
{
    if (shell_wrapper_ending(script) || shell_after_guard(script))
        return false;
    for (const char *const *pattern = housekeeping; *pattern; pattern++)
        if (fnmatch(*pattern, script, 0) == 0)
            return true;
    return false;
}
