/*
 * The files that a tool's settings send it to. Only keys that are known to name no credential are
 * listed: a credential helper, an ssh command and a client's key are left out on purpose.
 */
#include <fnmatch.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/text.h"
#include "helpers/settings/settings.h"

#define BLANKS " \t"
#define AFTER_WORD BLANKS "\n;&|<>()"
#define INTERPRETERS "?(*/)@(env|sh|bash|dash|zsh|python*|node|perl|ruby)"

struct naming {
    const char *keys; /* as a pattern for fnmatch */
    enum setting_role role;
};

static const struct naming git_keys[] = {
    {"@(include|includeif.*).path", SETTING_INCLUDE},
    {"@(core.hookspath|init.templatedir)", SETTING_HOOKS},
    {"core.@(excludes|attributes)file", SETTING_FILE},
    {"@(commit.template|blame.ignorerevsfile|mailmap.file|diff.orderfile)", SETTING_FILE},
    {"@(format.signaturefile|?(*.)fsck.skiplist)", SETTING_FILE},
    {"gpg.ssh.@(allowedsigners|revocation)file", SETTING_FILE},
    {"http.?(*.)@(sslcainfo|sslcapath|proxysslcainfo)", SETTING_CERTIFICATES},
    {"@(core.@(pager|editor|fsmonitor)|sequence.editor|pager.*|alias.*)", SETTING_PROGRAM},
    {"@(diff.external|diff.*.@(command|textconv)|interactive.difffilter)", SETTING_PROGRAM},
    {"@(filter.*.@(clean|smudge|process)|merge.*.driver|hook.*.command)", SETTING_PROGRAM},
    {"@(diff|merge)tool.*.@(cmd|path)", SETTING_PROGRAM},
};

/* Those of npm, Yarn, bun, pip, conda, cargo, gem, curl, wget and ssh. */
static const struct naming tool_keys[] = {
    {"?(*[:.])@(cafile|?(https)cafilepath|cert|ssl_verify|cainfo|ssl_ca_cert)",
     SETTING_CERTIFICATES},
    {"?(--)?(proxy-)ca?([-_])@(cert|path|certificate|directory)", SETTING_CERTIFICATES},
    {"@(user|global)knownhostsfile", SETTING_FILE},
    {"?(--)@(cache|@(cache|store)?(-)dir|@(cache|global)?(-)folder|yarn-offline-mirror)",
     SETTING_CACHE},
};

static const struct naming *find(const struct naming *table, size_t count, const char *key)
{
    for (const struct naming *row = table; row < table + count; row++)
        if (fnmatch(row->keys, key, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            return row;
    return NULL;
}

/* Takes the next word off `*rest`, less its quotes and escapes. NULL at anything but a word. */
static char *take_word(const char **rest, const char *ends)
{
    AUTO_BUFFER struct buffer word = {0};
    const char *at = *rest + strspn(*rest, BLANKS);

    for (char quote = 0; *at && (quote || !strchr(ends, *at)); at++) {
        if (quote ? *at == quote : *at == '"' || *at == '\'')
            quote = quote ? 0 : *at;
        else
            buffer_add_byte(&word, *at == '\\' && quote != '\'' && at[1] ? *++at : *at);
    }
    *rest = at;
    return word.length ? buffer_take(&word) : NULL;
}

/* Any other relative path starts in the work tree, which has its own rules. */
static void report(struct buffer *out, enum setting_role role, const char *key, const char *path)
{
    static const char *const homes[] = {"~/", "$HOME/", "${HOME}/", "%d/"};

    for (size_t i = 0; i < COUNT_OF(homes); i++) {
        if (text_after(path, homes[i])) {
            AUTO_FREE char *in_home = must_format("~/%s", text_after(path, homes[i]));

            settings_report(out, role, key, in_home);
            return;
        }
    }
    if (*path == '/' || (*path && role == SETTING_INCLUDE))
        settings_report(out, role, key, path);
}

/* Of a command line, the program or its script. The other arguments could be anything. */
static void report_program(struct buffer *out, const char *key, const char *line)
{
    for (line += *line == '!';;) {
        AUTO_FREE char *word = take_word(&line, AFTER_WORD);

        if (word)
            report(out, SETTING_PROGRAM, key, word);
        if (!word || fnmatch(INTERPRETERS, word, FNM_EXTMATCH) != 0)
            return;
    }
}

void git_config_name_files(struct field text, struct buffer *out)
{
    AUTO_BUFFER struct buffer settings = MESSAGE_EMPTY;
    struct file_setting setting;

    git_config_review(text, &settings);
    for (size_t at = 0; reader_next_setting(&settings, &at, &setting);) {
        const struct naming *row = find(git_keys, COUNT_OF(git_keys), setting.key);

        if (!row || setting.role == SETTING_MENTION)
            continue;
        if (row->role == SETTING_PROGRAM)
            report_program(out, setting.key, setting.value);
        else
            report(out, row->role, setting.key,
                   text_after(setting.value, ":(optional)") ?: setting.value);
    }
}

/* The formats differ over blanks in a bare value, so it is tried both whole and word by word. */
static void name_in_line(const char *line, struct buffer *out)
{
    line += strspn(line, BLANKS ":");

    AUTO_FREE char *key = strchr("#;", *line) ? NULL : take_word(&line, BLANKS "=");
    char *colon = key ? strrchr(key, ':') : NULL;

    if (colon && !colon[1])
        *colon = '\0';

    const struct naming *row = key ? find(tool_keys, COUNT_OF(tool_keys), key) : NULL;
    if (!row)
        return;
    line += strspn(line, BLANKS "=:");
    if (strpbrk(line, BLANKS))
        report(out, row->role, key, line);
    for (char *word; (word = take_word(&line, BLANKS "#;")); free(word))
        report(out, row->role, key, word);
}

void tool_settings_name_files(struct field text, struct buffer *out)
{
    AUTO_FREE char *copy = must_copy(text_after(text.data, BYTE_ORDER_MARK) ?: text.data);

    for (char *rest = copy; rest;)
        name_in_line(strsep(&rest, "\r\n"), out);
}
