/* Finds the command that an agent wrote in the command line that it ran. */
#include "tools/steps/unwrap.h"

#include <fnmatch.h>

#include "audit/shell_command.h"
#include "base/array.h"
#include "base/memory.h"
#include "base/string_list.h"
#include "base/text.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define NAME_BYTES LETTERS "0123456789"
#define SPECIAL_BYTES " \t\n;&|<>()$`*?[{~#"

/* All that Claude Code's preamble is made of: the shell's own words, and names that run nothing. */
/* clang-format off */
static const char *const preamble_words[] = {
    "builtin", "true", "false", "cd", "exit", "echo", "eval", "export", "unset", "unalias", "shopt",
    "setopt", "case", "in", "esac", "while", "do", "done", "break", "?", "0x33", "[0-9]", "126",
    "extglob", "failglob", "NO_*", "which", "unsetenv", "cntrl",
    "dev", "null", "none", "proc", "self", "coredump_filter",
    "PWD", "ORIGIN", "LD_LIBRARY_PATH", "BASH_VERSINFO", "ZSH_VERSION", "__cc_*", "__CLAUDE_*",
};
/* clang-format on */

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

static bool is_preamble_word(const char *start, size_t length)
{
    AUTO_FREE char *word = must_copy_bytes(start, length);

    for (size_t i = 0; i < COUNT_OF(preamble_words); i++)
        if (fnmatch(preamble_words[i], word, 0) == 0)
            return true;
    return false;
}

/* What follows "source SNAPSHOT", if that is at `at`; else NULL. */
static const char *after_snapshot(const char *at)
{
    AUTO_BUFFER struct buffer file = {0};
    const char *name = text_after(at, "source ");
    const char *end = name ? take_word(name, &file) : NULL;

    return strstr(buffer_text(&file), "snapshot") ? end : NULL;
}

static bool is_known_preamble(const char *at, const char *end)
{
    while (at < end) {
        size_t length = strspn(at, NAME_BYTES);
        const char *next = after_snapshot(at);

        if (!next && length && !is_preamble_word(at, length))
            return false;
        at = next ?: at + (length ?: 1);
    }
    return true;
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
    enum {
        MOST_TRIES = 8
    };
    const char *ending = shell_wrapper_ending(script), *at = script;

    for (int i = 0; ending && i < MOST_TRIES && (at = strstr(at, "eval ")) && at < ending; i++) {
        const char *preamble_end = at;

        at += strlen("eval ");
        if ((preamble_end > script && preamble_end[-1] != ' ') || !take_last_word(at, ending, out))
            continue;
        if (!is_known_preamble(script, preamble_end))
            buffer_format(out, "  # after: %.*s", (int)(preamble_end - script), script);
        return true;
    }
    return false;
}

static void read_words(const struct entry *entry, struct buffer *words)
{
    struct cursor texts = scan_array(entry_get(entry, "argv"));
    struct cursor exact = scan_array(entry_get(entry, "argv_hex"));

    for (struct span text, hex; scan_next_element(&texts, &text);) {
        if (!scan_next_element(&exact, &hex) || !scan_hex(hex, words))
            scan_text(text, words);
        buffer_add_byte(words, '\0');
    }
}

void unwrap_command(const struct entry *entry, struct buffer *out)
{
    AUTO_BUFFER struct buffer words = {0};

    read_words(entry, &words);

    AUTO_FREE char **argv = string_list_words(&words);
    const char *script = shell_script_of(argv);
    if (!script)
        entry_command(entry, out);
    else if (!take_evaluated(script, out))
        buffer_add_text(out, script);
}
