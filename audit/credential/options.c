/*
 * Credentials among the words of one command. Any word may name the program, so that no list is
 * needed of those that run another: sudo, env, docker exec, kubectl exec and so on.
 */
#include "audit/credential/options.h"

#include "audit/credential/tools.h"
#include "audit/credential/value.h"

enum {
    MOST_TOOLS = 8
};

struct command_words {
    struct search *search;
    const struct span *words;
    size_t count;
    struct named {
        const struct credential_tool *tool; /* NULL once it has had its secret */
        bool applies;                       /* its subcommand has come */
    } named[MOST_TOOLS];
    size_t named_count; /* of which the latest are kept */
    bool sets;          /* a word such as "set" has come: NAME VALUE may follow */
    bool configures;    /* and it is surely no word of prose */
    bool reads_secret;
};

static struct span word_at(const struct command_words *command, size_t index)
{
    return index < command->count ? command->words[index] : (struct span){0};
}

static struct span value_at(const struct command_words *command, size_t index)
{
    struct span word = word_at(command, index);

    return looks_like_option(word) ? (struct span){0} : word;
}

static struct span without_quotes(struct span text)
{
    bool quoted =
        text.length > 1 && is_one_of(*text.start, QUOTES) && span_end(text)[-1] == *text.start;

    return quoted ? between(text.start + 1, span_end(text) - 1) : text;
}

/* Whether a word is one of the tool's options. `*attached` gets a value that is in the same word.
 */
static bool is_option_of(const struct credential_tool *tool, struct span word,
                         struct span *attached)
{
    const char *options = tool->options;

    for (struct span option; (option = list_next(&options)).length;) {
        bool is_prefix =
            option.length == 2 || span_end(option)[-1] == '.' || tool->taking == TAKES_ATTACHED;

        if (word.length >= option.length && memcmp(word.start, option.start, option.length) == 0) {
            struct span rest = between(word.start + option.length, span_end(word));
            bool equals = span_starts(rest, "=");

            *attached = without_quotes(between(rest.start + equals, span_end(rest)));
            if (!rest.length || equals || is_prefix)
                return true;
        }

        /* In a cluster, as in "curl -su", a letter that takes a value comes last. */
        *attached = (struct span){0};
        if (option.length == 2 && tool->taking != TAKES_ATTACHED && word.length > 2 &&
            word.length < 7 && *word.start == '-' &&
            is_made_of(between(word.start + 1, span_end(word)), is_letter, "") &&
            (tool->taking >= TAKES_LAST ? span_find(word, option.start[1]) != NULL
                                        : span_end(word)[-1] == option.start[1] &&
                                              (word.length < 4 || tool->taking != TAKES_SECRET)))
            return true;
    }
    return false;
}

static void take_assigned(struct search *search, struct span word)
{
    const char *start = word.start + (span_starts(word, "--from-literal=") ? 15 : 0);
    const char *equals = span_find(between(start, span_end(word)), '=');

    if (equals && *start != '-')
        search_offer(search, without_quotes(between(equals + 1, span_end(word))), SECRECY_CERTAIN);
}

/* Returns whether the tool is done with: a second -p is the port of the ssh that sshpass runs. */
static bool take(struct command_words *command, const struct credential_tool *tool, size_t index)
{
    struct span word = command->words[index], value = {0};
    struct search *search = command->search;

    if (tool->options && !is_option_of(tool, word, &value))
        return false;
    if (!value.length && tool->taking != TAKES_ATTACHED)
        value = value_at(command, index + 1);

    switch (tool->taking) {
    case TAKES_SECRET:
    case TAKES_ATTACHED:
        if (*word.start == '-' || !span_find(value, '=') || span_end(value)[-1] == '=')
            search_offer(search, value, SECRECY_CERTAIN);
        return !tool->options || !strchr(tool->options, ' ');
    case TAKES_LOGIN:
    case TAKES_SMB:
    case TAKES_COMMA:
        offer_login(search, value, ":%,"[tool->taking - TAKES_LOGIN]);
        return false;
    case TAKES_COOKIES:
        value_hide_cookies(search, span_find(value, '=') ? value : between(word.start, word.start));
        return false;
    case TAKES_ORACLE:
        if (is_letter(*word.start) && span_find(word, '/') && !looks_dotted(word))
            offer_login(search, between(word.start, span_find_last(word, '@') ?: span_end(word)),
                        '/');
        return false;
    case TAKES_ASSIGNED:
        take_assigned(search, word);
        return false;
    case TAKES_LAST:
        if (index + 1 < command->count)
            search_offer(search, value_at(command, command->count - 1), SECRECY_CERTAIN);
        return true;
    case TAKES_INPUT:
        command->reads_secret = true;
        return true;
    }
    return false;
}

static bool is_program(struct span name, const char *program)
{
    size_t length = strcspn(program, "*");

    return (program[length] ? name.length >= length : name.length == length) &&
           memcmp(name.start, program, length) == 0;
}

static void note_program(struct command_words *command, struct span word)
{
    const char *slash = span_find_last(word, '/');
    struct span name = slash ? between(slash + 1, span_end(word)) : word;

    /* Not the end of a URL, or a file such as mysql.c. */
    if (!name.length || span_find(name, '.') || span_find(word, ':') ||
        (slash && is_listed(name, "login config")))
        return;
    for (const struct credential_tool *tool = tools; tool < tools + tool_count; tool++) {
        if (*tool->program != *name.start || !is_program(name, tool->program))
            continue;
        command->named[command->named_count++ % MOST_TOOLS] =
            (struct named){tool, !tool->subcommand};
        command->reads_secret |= tool->taking == TAKES_INPUT && !tool->subcommand &&
                                 !tool->options && !span_starts(word, "/etc/");
    }
}

static void ask_tools(struct command_words *command, size_t index)
{
    for (size_t i = 0; i < command->named_count && i < MOST_TOOLS; i++) {
        struct named *named = &command->named[i];

        if (!named->tool)
            continue;
        if (!named->applies)
            named->applies = is_listed(command->words[index], named->tool->subcommand);
        else if (take(command, named->tool, index))
            named->tool = NULL;
    }
}

/* --password-stdin, --with-token, --passphrase-fd 0, --token-file /dev/stdin, -pass stdin. */
static bool asks_for_input(struct span option, struct span next)
{
    const char *equals = span_find(option, '=');
    struct span name = between(option.start, equals ?: span_end(option));
    struct span source = equals ? between(equals + 1, span_end(option)) : next;
    const char *dash = span_find_last(name, '-') ?: name.start;
    struct span last = between(dash + 1, span_end(name));

    if (is_listed(name, "--with-token --with-api-key --stdin-password"))
        return true;
    if (!is_listed(last, "stdin") && !is_listed(source, "- 0 stdin /dev/stdin fd:0"))
        return false;
    return name_secrecy(is_listed(last, "stdin fd file") ? between(name.start, dash) : name);
}

/* NAME VALUE. After "kubectl get secret" or "grep TOKEN" comes the name of something instead. */
static void take_setting(struct command_words *command, struct span name, struct span value)
{
    bool is_set = command->sets && *value.start != '=' &&
                  (!span_find(value, '=') || span_end(value)[-1] == '=') &&
                  (command->configures || !looks_like_word(name) || !looks_like_word(value));

    if (is_set)
        search_offer(command->search, value, name_secrecy(name));
    else if (looks_generated(value) && !span_find(value, '/') && !span_find(value, '=') &&
             !is_made_of(value, is_small, "-_0123456789") && name_secrecy(name) >= SECRECY_CERTAIN)
        search_offer(command->search, value, SECRECY_CERTAIN);
}

static void take_by_name(struct command_words *command, size_t index)
{
    struct span word = command->words[index], value = value_at(command, index + 1);

    if (is_listed(word, "--arg --argjson") && value.length) {
        search_offer(command->search, value_at(command, index + 2), name_secrecy(value));
    } else if (span_equal(word, "ConvertTo-SecureString")) {
        search_offer(command->search, value.length ? value : value_at(command, index + 2),
                     SECRECY_CERTAIN);
    } else if (span_equal(word, "read") && index + 1 < command->count) {
        command->reads_secret |=
            name_secrecy(command->words[command->count - 1]) >= SECRECY_CERTAIN;
    } else if (*word.start == '-') {
        command->reads_secret |= asks_for_input(word, word_at(command, index + 1));
        if (value.length && word.length > 2 && is_made_of(word, is_name_byte, "") &&
            !span_starts(value, "pass:"))
            search_offer(command->search, value, name_secrecy(word));
    } else if (is_listed(word, "config config:set env:set secrets:set configure")) {
        command->sets = command->configures = true;
    } else if (span_equal(word, "set") || span_equal(word, "setenv") || span_equal(word, "ENV")) {
        command->sets = true;
    } else if (value.length && is_made_of(word, is_name_byte, "/:@")) {
        take_setting(command, word, value);
    }
}

bool options_hide(struct search *search, const struct span *words, size_t count)
{
    struct command_words command = {search, words, .count = count};

    for (size_t i = 0; i < count; i++) {
        if (!words[i].length)
            continue;
        ask_tools(&command, i);
        take_by_name(&command, i);
        if (*words[i].start != '-')
            note_program(&command, words[i]);
    }
    return command.reads_secret;
}
