/*
 * The formats that have one setting to a line. None is parsed in full: a line passes only if it is
 * plainly a harmless key with a plain value, which no quirk of its tool can read as anything else.
 */
#include "helpers/settings/settings.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/text.h"
#include "helpers/history/index_paths.h"

#define BLANKS " \t"

static bool is_printable(const char *text)
{
    while (isprint((unsigned char)*text) || *text == '\t')
        text++;
    return !*text;
}

static bool is_anything(const char *value)
{
    return value;
}

/* These would expand a variable, escape a character, open a table or go on to the next line. */
static bool is_plain(const char *value)
{
    return is_printable(value) && !strpbrk(value, "\\{$&|>") && !strstr(value, "..");
}

/* An older rustup takes a channel with a slash for the folder of a toolchain. */
static bool is_plain_name(const char *value)
{
    return is_plain(value) && !strchr(value, '/');
}

struct settings_format {
    const char *name;
    const char *separators; /* between a key and its value */
    const char *keys;       /* the harmless ones, as a pattern for fnmatch */
    bool (*accepts)(const char *value);
};

static const struct settings_format formats[] = {
    {".npmrc", "=",
     "@(registry|@*:registry|//*:@(_authToken|_auth|_password|username|email|always-auth)|"
     "always-auth|save?(-exact|-prefix|-dev|-workspace-protocol)|package-lock|lockfile?(-version)|"
     "legacy-peer-deps|strict-peer-dep@(s|endencies)|engine-strict|fund|audit?(-level)|progress|"
     "loglevel|update-notifier|prefer-@(offline|dedupe|workspace-packages)|offline|access|"
     "provenance|"
     "auto-install-peers|shamefully-hoist|hoist|?(public-)hoist-pattern*|node-linker|"
     "link-workspace-packages|dedupe-peer-dependents|resolution-mode|install-strategy|"
     "fetch-@(retries|timeout)|min?(imum)-release-age|init-@(author-*|license|version))",
     is_plain},
    {".yarnrc.yml", ":",
     "@(nodeLinker|nmMode|nmHoistingLimits|compressionLevel|enableGlobalCache|enableTelemetry|"
     "enableImmutableInstalls|defaultSemverRangePrefix|npmRegistryServer|npmPublishAccess)",
     is_plain},
    {"rust-toolchain.toml", "=", "@(\\[toolchain]|channel|components|targets|profile)",
     is_plain_name},
    {"pyvenv.cfg", "=", "!([hH][oO][mM][eE])", is_anything},
};

void settings_report(struct buffer *out, enum setting_role role, const char *key, const char *value)
{
    message_add(out, &(char){(char)role}, 1);
    message_add_text(out, key);
    message_add_text(out, value);
}

static char *trim(char *text)
{
    char *end = strchr(text, '\0');

    while (end > text && strchr(BLANKS, end[-1]))
        *--end = '\0';
    return text + strspn(text, BLANKS);
}

static void review_pair(const struct settings_format *format, char *line, struct buffer *out)
{
    char *rest = line;
    const char *key = trim(strsep(&rest, format->separators));
    const char *value = rest ? trim(rest) : "";
    bool is_venv = text_equal(format->name, "pyvenv.cfg");

    if (is_printable(key) && !strpbrk(key, "$;#\"'") &&
        fnmatch(format->keys, key, FNM_EXTMATCH) == 0 && format->accepts(value))
        return;
    if (text_equal(key, "ignore-scripts") && text_equal(value, "true"))
        return;
    settings_report(out, is_venv && text_equal(key, "home") ? SETTING_LIBRARY : SETTING_UNKNOWN,
                    key, value);
}

/* Of a rebase's steps only "exec" runs a command. */
static void review_step(char *line, struct buffer *out)
{
    static const char steps[] = "@(p|pick|r|reword|e|edit|s|squash|f|fixup|b|break|d|drop|l|label|"
                                "t|reset|m|merge|u|update-ref|noop|revert)";
    const char *step = strsep(&line, BLANKS);

    if (fnmatch(steps, step, FNM_EXTMATCH) != 0 && isalpha((unsigned char)step[0]))
        settings_report(out, SETTING_UNKNOWN, step, line ?: "");
}

static void review_line(const char *name, char *line, struct buffer *out)
{
    const struct settings_format *format = formats;

    while (format < formats + COUNT_OF(formats) && !text_equal(format->name, name))
        format++;
    if (text_equal(name, FORMAT_GIT_TODO))
        review_step(line, out);
    else if (text_equal(name, FORMAT_GIT_STRATEGY) && !git_is_plain_word(line))
        settings_report(out, SETTING_UNKNOWN, name, line);
    else if (format < formats + COUNT_OF(formats) && !(strchr("#;", line[0]) && is_printable(line)))
        review_pair(format, line, out);
}

static bool is_known(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (text_equal(formats[i].name, name))
            return true;
    return text_equal(name, FORMAT_GIT_TODO) || text_equal(name, FORMAT_GIT_STRATEGY);
}

static void review_index(struct field index, struct buffer *out)
{
    AUTO_FREE char *stray =
        index_find_stray_path((struct bytes){(const uint8_t *)index.data, index.length});

    if (stray)
        settings_report(out, SETTING_UNKNOWN, "the path of a staged file", stray);
}

static const struct {
    const char *format;
    void (*review)(struct field text, struct buffer *out);
} whole_formats[] = {
    {FORMAT_GIT_CONFIG, git_config_review},           {FORMAT_GIT_INDEX, review_index},
    {FORMAT_OPENCODE_LOGINS, opencode_logins_review}, {FORMAT_GIT_NAMES, git_config_name_files},
    {FORMAT_TOOL_NAMES, tool_settings_name_files},
};

void settings_review(const char *format, struct field text, struct buffer *out)
{
    for (size_t i = 0; i < COUNT_OF(whole_formats); i++) {
        if (text_equal(format, whole_formats[i].format)) {
            whole_formats[i].review(text, out);
            return;
        }
    }
    if (!is_known(format) || strlen(text.data) != text.length) {
        settings_report(out, SETTING_UNPARSED, "", "it is not text of a known kind");
        return;
    }

    AUTO_FREE char *copy = must_copy(text.data);
    char *rest = copy;
    const char *ends = text_equal(format, FORMAT_GIT_TODO) ? "\n" : "\r\n";
    for (char *line; (line = strsep(&rest, ends));)
        if (*(line = trim(line)))
            review_line(format, line, out);
}
