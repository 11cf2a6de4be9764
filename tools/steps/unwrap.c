/* Finds the command that an agent wrote in the command line that it ran. */
#include "tools/steps/unwrap.h"

#include "audit/shell_command.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/patterns.h"
#include "base/string_list.h"
#include "base/text.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define NAME_BYTES LETTERS "0123456789"
#define SPECIAL_BYTES " \t\n;&|<>()$`*?[{~#"

#define CODEX_HAND_OVER "\n\nexec "
#define GEMINI_OPENING "\n(\n  trap 'jobs -p > \"$_bgpids_file\"' EXIT\n"
#define GEMINI_CLOSING "\n)\n__code=$?\nexit $__code"

/* All that each agent's preamble is made of: the shell's own words, and names that run nothing. */
/* clang-format off */
static const char *const claude_words[] = {
    "builtin", "true", "false", "cd", "exit", "echo", "eval", "export", "unset", "unalias", "shopt",
    "setopt", "case", "in", "esac", "while", "do", "done", "break", "?", "0x33", "126",
    "extglob", "failglob", "NO_*", "which", "unsetenv", "cntrl", "printf", "BASH_VERSION",
    "dev", "null", "none", "proc", "self", "coredump_filter",
    "PWD", "ORIGIN", "LD_LIBRARY_PATH", "BASH_VERSINFO", "ZSH_VERSION", "__cc_*", "__CLAUDE_*", NULL,
};
static const char *const codex_words[] = {
    "if", "then", "else", "fi", "export", "builtin", "command", "unset", "?", "dev", "null",
    "PATH", "[A-Z_]*_*", "*_proxy", "npm_config_*", NULL,
};
/* clang-format on */

enum {
    MOST_TRIES = 8 /* so that a command which is all wrappers takes no longer than another */
};

static const char *take_quoted(const char *at, struct buffer *out)
{
    char quote = *at++;

    for (; *at != quote; at++) {
        if (!*at || (quote == '"' && strchr("$`", *at)))
            return NULL;
        if (quote == '"' && *at == '\\' && at[1] && strchr("$`\"\\", at[1]))
            at++;
        buffer_add_byte(out, *at);
    }
    return at + 1;
}

/* Adds what a shell makes of a word that it would not expand. Returns its end, or NULL. */
static const char *take_word(const char *at, struct buffer *out)
{
    while (at && *at && !strchr(SPECIAL_BYTES, *at)) {
        if (*at == '\'' || *at == '"') {
            at = take_quoted(at, out);
            continue;
        }
        at += *at == '\\' && at[1];
        buffer_add_byte(out, *at++);
    }
    return at;
}

static bool is_among(const char *start, size_t length, const char *const *patterns)
{
    AUTO_FREE char *word = must_copy_bytes(start, length);

    return matches_any(word, patterns);
}

/* If one of the agent's own files is named at `at`, what follows that; else NULL. */
static const char *after_own_file(const char *at)
{
    AUTO_BUFFER struct buffer file = {0};
    const char *loaded = text_after(at, "source ") ?: text_after(at, "if . ");
    const char *searched = text_after(at, "PATH='");
    const char *end = loaded ? take_word(loaded, &file) : NULL;

    if (searched)
        return take_quoted(searched - 1, &file);
    return strstr(buffer_text(&file), "snapshot") ? end : NULL;
}

static bool is_made_of(const char *at, const char *end, const char *const *words)
{
    while (at < end) {
        size_t length = strspn(at, NAME_BYTES);
        const char *next = after_own_file(at);

        if (!next && length && !is_among(at, length, words))
            return false;
        at = next ?: at + (length ?: 1);
    }
    return true;
}

static void add_unknown(const char *script, const char *end, const char *const *words,
                        struct buffer *out)
{
    if (!is_made_of(script, end, words))
        buffer_format(out, "  # after: %.*s", (int)(end - script), script);
}

/* Adds the word at `at`, if nothing but the wrapper's redirection lies between it and `end`. */
static bool take_last_word(const char *at, const char *end, struct buffer *out)
{
    size_t before = out->length;
    const char *rest = take_word(at, out);

    if (rest && (rest == end || text_after(rest, " < /dev/null") == end ||
                 text_after(rest, " \\< /dev/null") == end))
        return true;
    buffer_truncate(out, before);
    return false;
}

/* Claude Code's is PREAMBLE && eval 'COMMAND' < /dev/null && pwd -P >| FILE. */
static bool take_evaluated(const char *script, struct buffer *out)
{
    const char *ending = shell_wrapper_ending(script), *at = script;

    for (int i = 0; ending && i < MOST_TRIES && (at = strstr(at, "eval ")) && at < ending; i++) {
        const char *preamble_end = at;

        at += strlen("eval ");
        if ((preamble_end > script && preamble_end[-1] != ' ') || !take_last_word(at, ending, out))
            continue;
        add_unknown(script, preamble_end, claude_words, out);
        return true;
    }
    return false;
}

/* Where Codex has a snapshot, its is PREAMBLE, a blank line and exec 'SHELL' -c 'COMMAND'. */
static bool take_handed_over(const char *script, struct buffer *out)
{
    AUTO_BUFFER struct buffer shell = {0};
    const char *preamble_end = strstr(script, CODEX_HAND_OVER);
    const char *snapshot = strstr(script, "/shell_snapshots/");

    if (!preamble_end || !snapshot || snapshot > preamble_end)
        return false;

    const char *rest = take_word(preamble_end + strlen(CODEX_HAND_OVER), &shell);
    const char *command = rest ? text_after(rest, " -c ") : NULL;
    if (!command || !shell_is_named(path_base_name(buffer_text(&shell))) ||
        !take_last_word(command, command + strlen(command), out))
        return false;
    add_unknown(script, preamble_end, codex_words, out);
    return true;
}

/* Gemini CLI's is a guard, _bgpids_file=FILE, and COMMAND in a subshell that lists its jobs there.
 */
static bool take_subshell(const char *script, struct buffer *out)
{
    AUTO_BUFFER struct buffer file = {0};
    const char *guarded = shell_after_guard(script);

    if (!guarded)
        return false;

    const char *rest = take_word(text_after(guarded, "_bgpids_file="), &file);
    const char *command = rest ? text_after(rest, GEMINI_OPENING) : NULL;
    size_t length = command ? strlen(command) : 0, closing = strlen(GEMINI_CLOSING);

    if (length >= closing && text_equal(command + length - closing, GEMINI_CLOSING))
        buffer_format(out, "%.*s", (int)(length - closing), command);
    else
        buffer_add_text(out, guarded);
    return true;
}

void unwrap_command(const struct entry *entry, struct buffer *out)
{
    AUTO_BUFFER struct buffer words = {0};

    entry_words(entry, &words);

    AUTO_FREE char **argv = string_list_words(&words);
    const char *script = shell_script_of(argv);
    if (!script)
        entry_command(entry, out);
    else if (!take_subshell(script, out) && !take_evaluated(script, out) &&
             !take_handed_over(script, out))
        buffer_add_text(out, script);
}
