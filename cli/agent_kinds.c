/* The agents' sandboxes need namespaces or a container engine, and a run is refused both. */
#include "cli/agent_kinds.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "audit/scan.h"
#include "base/array.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/string_list.h"
#include "base/text.h"

#define CODEX_UNCONFINED "danger-full-access"

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

static bool is_option_place(char *const *word)
{
    return *word && !text_equal(*word, "--");
}

static const char *find_word(char *const *arguments, const char *pattern)
{
    for (; is_option_place(arguments); arguments++)
        if (matches(pattern, *arguments))
            return *arguments;
    return NULL;
}

/* If the option `name` stands at `word`, its value: after "=", as the next word, or as in -sX. */
static const char *value_at(char *const *word, const char *name)
{
    const char *rest = text_after(*word, name);

    if (!rest || !*rest)
        return rest ? word[1] : NULL;
    return *rest == '=' ? rest + 1 : name[1] == '-' ? NULL : rest;
}

static int refuse(struct error *error, const char *argument)
{
    return error_set(error, EINVAL,
                     "\"%.200s\" turns on its own sandbox, which cannot start "
                     "inside sysgate; leave that out",
                     argument);
}

/* --settings takes JSON, or the name of a file of it. */
static struct span claude_sandbox_setting(const char *settings, struct buffer *text)
{
    struct stat status;

    if (stat(settings, &status) == 0 && S_ISREG(status.st_mode))
        file_read(AT_FDCWD, settings, text);
    else
        buffer_add_text(text, settings);

    /* The scanner takes no blanks, and none matters to this setting. */
    size_t length = 0;
    for (size_t i = 0; i < text->length; i++)
        if (!strchr(" \t\r\n", text->data[i]))
            text->data[length++] = text->data[i];
    buffer_truncate(text, length);

    const char *start = strchr(buffer_text(text), '{') ?: "";
    return scan_find(scan_find((struct span){start, strlen(start)}, "sandbox"), "enabled");
}

/* Only the last --settings counts, so the user's own leaves no room for another. */
static int claude_sandbox_off(char *const *arguments, struct agent_additions *out,
                              struct error *error)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *settings = NULL;

    for (char *const *word = arguments; is_option_place(word); word++)
        settings = value_at(word, "--settings") ?: settings;
    if (!settings) {
        string_list_add(&out->words, "--settings");
        string_list_add(&out->words, "{\"sandbox\":{\"enabled\":false}}");
        return 0;
    }

    struct span enabled = claude_sandbox_setting(settings, &text);
    if (!enabled.length)
        out->caveat = "if its settings turn its own sandbox on, add "
                      "\"sandbox\":{\"enabled\":false} to your --settings";
    return enabled.length && *enabled.start == 't' ? refuse(error, settings) : 0;
}

/* Options before a subcommand hold for it too. Codex refuses one that is given twice. */
static int codex_sandbox_off(char *const *arguments, struct agent_additions *out,
                             struct error *error)
{
    const char *confining = find_word(arguments, "--@(full-auto|approve-for-me)");
    bool is_off = false;

    if (arguments[0] && text_equal(arguments[0], "sandbox"))
        confining = arguments[0];
    for (char *const *word = arguments; is_option_place(word); word++) {
        const char *mode = value_at(word, "--sandbox") ?: value_at(word, "-s");
        const char *setting = value_at(word, "--config") ?: value_at(word, "-c") ?: "";

        if (mode && text_equal(mode, CODEX_UNCONFINED))
            is_off = true;
        else if (mode && matches("@(read-only|workspace-write)", mode))
            confining = mode;
        if (matches("sandbox_mode*( )=*", setting) && !strstr(setting, CODEX_UNCONFINED))
            confining = setting;
    }
    if (confining)
        return refuse(error, confining);
    /* A shared server that was started outside would run the commands there. */
    if (!find_word(arguments, "--@(no-daemon|remote|remote=*)"))
        string_list_add(&out->words, "--no-daemon");
    if (!is_off)
        string_list_add(&out->words, "--sandbox=" CODEX_UNCONFINED);
    /* A server for an editor goes by settings alone. */
    if (arguments[0] && matches("@(app|mcp)-server", arguments[0]))
        string_list_add(&out->words, "--config=sandbox_mode=" CODEX_UNCONFINED);
    return 0;
}

/* Its settings may have comments, so they are no JSON. */
static bool gemini_confines_tools(const char *folder)
{
    AUTO_FREE char *path = must_format("%s/.gemini/settings.json", folder);
    AUTO_BUFFER struct buffer text = {0};
    struct stat status;

    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || file_read(AT_FDCWD, path, &text) < 0)
        return false;

    const char *key = strstr(buffer_text(&text), "\"toolSandboxing\"");
    const char *rest = key ? strchr(key + 1, '"') + 1 : "";
    return text_after(rest + strspn(rest, ": \t\r\n"), "true") != NULL;
}

/* The variable overrides tools.sandbox. Nothing but a file of root's overrides toolSandboxing. */
static int gemini_sandbox_off(char *const *arguments, struct agent_additions *out,
                              struct error *error)
{
    /* After "mcp" and its like, -s is a scope. */
    bool is_session = !arguments[0] || !matches("@(mcp|extension?(s)|skill?(s))", arguments[0]);

    for (char *const *word = arguments; is_session && is_option_place(word); word++)
        if (matches("@(--sandbox|-*([dy])s*([dy]))?(=true)", *word) &&
            !(word[1] && text_equal(word[1], "false")))
            return refuse(error, *word);
    out->variable = "GEMINI_SANDBOX=false";
    if (gemini_confines_tools(".") ||
        gemini_confines_tools(getenv("GEMINI_CLI_HOME") ?: getenv("HOME") ?: "."))
        out->caveat = "its commands fail while its settings have security.toolSandboxing on";
    return 0;
}

static const struct agent_kind kinds[] = {
    {"claude", "Claude Code", "claude-code", "@anthropic-ai/claude-code", claude_sandbox_off},
    {"codex", "Codex", "codex", "@openai/codex", codex_sandbox_off},
    {"gemini", "Gemini CLI", "gemini", "@google/gemini-cli", gemini_sandbox_off},
    {"opencode", "opencode", "opencode", "opencode-ai", NULL},
};

const struct agent_kind *agent_kind_named(const char *name, struct error *error)
{
    const char *names[COUNT_OF(kinds)], *meant = NULL;

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        names[i] = kinds[i].name;
        if (text_equal(names[i], name))
            return &kinds[i];
        if (text_after(name, names[i]))
            meant = names[i];
    }
    meant = meant ?: text_suggest(name, names, COUNT_OF(names));
    if (meant)
        error_format(error, "there is no agent \"%s\"; did you mean \"%s\"?", name, meant);
    else
        error_format(error,
                     "the agent is one of " AGENT_NAMES "; for another, try: "
                     "sysgate run --steps -- %s",
                     name);
    return NULL;
}
