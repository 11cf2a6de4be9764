/*
 * Turns the environment of sysgate-sh into an invocation of "sysgate run". An agent starts each
 * command where the last one ended, so no setting may take its meaning from the current directory.
 */
#include "cli/shell_settings.h"

#include "audit/shell_command.h"
#include "base/array.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/agent_project.h"
#include "cli/decider_option.h"
#include "tools/explain/subject.h"

#define OPTIONS_VARIABLE "SYSGATE_OPTIONS"

static const struct variable {
    const char *name;
    const char *option;
    const char *separators; /* between several values */
} variables[] = {
    {"SYSGATE_WORKSPACE", "workspace", ""},
    {"SYSGATE_BASE", "base", ""},
    {"SYSGATE_INCLUDE", "include", ":,"},
};

static const char *const path_options[] = {"workspace", "rules", "log", "result", "sign"};

static void add_word(struct shell_settings *settings, char *word)
{
    settings->words = array_grow(settings->words, settings->word_count, sizeof *settings->words);
    settings->words[settings->word_count++] = word;
}

/* An empty value is likely to be a slip, such as "$UNSET", that would drop the user's rules. */
static int add_variable(struct shell_settings *settings, const struct variable *variable,
                        struct error *error)
{
    for (const char *rest = getenv(variable->name); rest;) {
        size_t length = strcspn(rest, variable->separators);

        if (length == 0)
            return error_set(error, EINVAL, "%s has an empty value; give it one, or unset it",
                             variable->name);
        add_word(settings, must_format("--%s=%.*s", variable->option, (int)length, rest));
        rest = rest[length] ? rest + length + 1 : NULL;
    }
    return 0;
}

static int add_options(struct shell_settings *settings, struct error *error)
{
    const char *text = getenv(OPTIONS_VARIABLE);

    if (!text || !text[strspn(text, " \t\n")])
        return 0;

    AUTO_FREE char *line = must_copy(text);
    AUTO_FREE char **words = NULL;
    int result = subject_split_words(line, &words, error);

    for (size_t i = 0; result == 0 && words[i]; i++)
        add_word(settings, must_copy(words[i]));
    return result;
}

/* As in "bash -lc SCRIPT", by which agents run their commands. */
static bool is_login_for_script(char *const *command)
{
    const char *script = shell_script_of(command);

    for (char *const *word = command + 1; script && *word != script; word++)
        if (text_equal(*word, "--login") || ((*word)[1] != '-' && strchr(*word, 'l')))
            return true;
    return false;
}

/* A stray word among the options would become the command, in place of the shell. */
static int parse(struct shell_settings *settings, char **command, struct error *error)
{
    struct invocation *invocation = &settings->invocation;
    size_t count = 0;

    add_word(settings, must_copy("--"));
    for (; command[count]; count++)
        add_word(settings, must_copy(command[count]));
    add_word(settings, NULL);

    int result = options_parse(&command_run, settings->words, invocation, error);
    if (result == 0 && invocation->operand_count != count)
        return error_set(error, EINVAL, "\"%s\" is not an option for a run",
                         invocation->operand_count ? invocation->operands[0] : "--help");
    return result;
}

/* NULL if the option names no file. */
static const char *path_of(const struct rule_flag *option)
{
    for (size_t i = 0; i < COUNT_OF(path_options); i++)
        if (text_equal(option->name, path_options[i]))
            return option->value;
    if (!text_equal(option->name, "syslog"))
        return NULL;

    const char *socket = text_after(option->value, "unix:");
    return socket || !strchr(option->value, '/') ? socket : option->value;
}

static int check_paths(const struct invocation *invocation, struct error *error)
{
    for (size_t i = 0; i < invocation->option_count; i++) {
        const char *path = path_of(&invocation->options[i]);

        if (path && path[0] != '/')
            return error_set(error, EINVAL,
                             "the %s path \"%s\" must be absolute, as a shell is started in any "
                             "directory",
                             invocation->options[i].name, path);
    }
    return 0;
}

static int settle_decider(struct shell_settings *settings, struct error *error)
{
    struct invocation *invocation = &settings->invocation;
    const char *decider = option_value(invocation, "decider");
    int result = decider ? decider_option_settle(decider, &settings->decider, error) : 0;

    if (!decider || result < 0)
        return result;
    for (size_t i = 0; i < invocation->option_count; i++)
        if (invocation->options[i].value == decider)
            invocation->options[i].value = settings->decider;
    return 0;
}

static int settle_workspace(struct shell_settings *settings, struct error *error)
{
    struct rule_request *rules = &settings->invocation.rules;
    if (rules->workspace)
        return 0;

    int result = agent_project_find(&settings->project, error);
    if (result < 0)
        return error_wrap(error, result, "SYSGATE_WORKSPACE is not set");

    AUTO_FREE char *here = getcwd(NULL, 0);
    rules->workspace = settings->project;
    if (here && !path_beneath(here, rules->workspace) && !rules->quiet)
        say("the workspace stays %s, where the calling program started; SYSGATE_WORKSPACE names "
            "another",
            rules->workspace);
    return 0;
}

static void mention_variable(const char *name)
{
    if (getenv(name))
        say("ignoring %s, which is for sysgate-sh alone; give this command options instead", name);
}

void shell_settings_mention(void)
{
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        mention_variable(variables[i].name);
    mention_variable(OPTIONS_VARIABLE);
}

int shell_settings_read(struct shell_settings *settings, char **command, struct error *error)
{
    int result = 0;

    for (size_t i = 0; result == 0 && i < COUNT_OF(variables); i++)
        result = add_variable(settings, &variables[i], error);
    if (result < 0)
        return result;

    result = add_options(settings, error);
    if (is_login_for_script(command))
        add_word(settings, must_copy("--include=plain-shell"));
    if (result == 0)
        result = parse(settings, command, error);
    if (result == 0)
        result = settle_decider(settings, error);
    if (result < 0)
        return error_wrap(error, result, OPTIONS_VARIABLE);

    result = check_paths(&settings->invocation, error);
    return result < 0 ? result : settle_workspace(settings, error);
}

void shell_settings_free(struct shell_settings *settings)
{
    invocation_free(&settings->invocation);
    for (size_t i = 0; i < settings->word_count; i++)
        free(settings->words[i]);
    free(settings->words);
    free(settings->project);
    free(settings->decider);
}
