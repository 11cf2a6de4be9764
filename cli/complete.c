/* Completes a word from the tables, going by what help calls the value or operand in its place. */
#include "cli/complete.h"

#include "audit/overview.h"
#include "audit/session.h"
#include "base/array.h"
#include "base/string_list.h"
#include "base/text.h"
#include "cli/options.h"
#include "rules/profiles.h"
#include "tools/log/view.h"

enum {
    MOST_RUNS = 50,
    DESCRIPTION_WIDTH = 50,
};

struct completion {
    const char *word;
    const char *rest;    /* the part of it that is being completed */
    const char *suffix;  /* what follows each offer */
    const char *listing; /* "files" or "folders", if the shell is to look for itself */
    struct buffer offers;
};

static void offer(struct completion *completion, const char *text, const char *description)
{
    if (text_after(text, completion->rest))
        buffer_format(&completion->offers, "%.*s%s%s\t%s\n",
                      (int)(completion->rest - completion->word), completion->word, text,
                      completion->suffix, description);
}

static void offer_files(struct completion *completion)
{
    completion->listing = "files";
}

static void offer_folders(struct completion *completion)
{
    completion->listing = "folders";
}

static void offer_profiles(struct completion *completion)
{
    for (size_t i = 0; i < profile_count; i++)
        offer(completion, profiles[i].name, "");
}

static void offer_kinds(struct completion *completion)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        offer(completion, kind_name(kind), "");
}

static void offer_kinds_with_default(struct completion *completion)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (kind_has_default(kind))
            offer(completion, kind_name(kind), "");
}

static void offer_verdicts(struct completion *completion)
{
    for (enum verdict verdict = VERDICT_ALLOW; verdict <= VERDICT_DENY; verdict++)
        offer(completion, verdict_name(verdict), "");
}

static void offer_limits(struct completion *completion)
{
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
        offer(completion, limit_name(limit), "");
}

static void offer_rewrites(struct completion *completion)
{
    for (enum rewrite_kind kind = 0; kind < REWRITE_KIND_COUNT; kind++)
        offer(completion, rewrite_kind_name(kind), "");
}

static void offer_run(struct completion *completion, const struct run_list *list,
                      const struct run_id *id)
{
    AUTO_OVERVIEW struct overview run = {0};
    AUTO_BUFFER struct buffer command = {0};
    AUTO_BUFFER struct buffer description = {0};

    overview_read(list, id, &run);
    entry_command(&run.start, &command);
    view_add_within(&description, buffer_text(&command), DESCRIPTION_WIDTH);
    offer(completion, id->text, buffer_text(&description));
}

static void offer_sessions_as(struct completion *completion, const char *prefix)
{
    AUTO_BUFFER struct buffer names = {0};

    session_list(&names, &(struct error){0});
    FOR_EACH_STRING(name, &names) {
        AUTO_FREE char *word = must_format("%s%s", prefix, name);

        offer(completion, word, "a session");
    }
}

static void offer_sessions(struct completion *completion)
{
    offer_sessions_as(completion, "");
}

/* Each description costs a look at a log, so only the newest runs that match are offered. */
static void offer_runs(struct completion *completion)
{
    AUTO_RUN_LIST struct run_list list = {0};
    struct error ignored;
    size_t offered = 0;

    offer(completion, "last", "the run that started last");
    if (store_list(&list, &ignored) == 0)
        for (size_t i = list.count; i-- > 0 && offered < MOST_RUNS;)
            if (text_after(list.ids[i].text, completion->rest)) {
                offer_run(completion, &list, &list.ids[i]);
                offered++;
            }
    offer_sessions_as(completion, SESSION_PREFIX);
    if (!completion->offers.length)
        offer_files(completion);
}

static const struct {
    const char *name;
    void (*offer)(struct completion *completion);
} placeholders[] = {
    {"FILE", offer_files},       {"PATH", offer_files},       {"KEY", offer_files},
    {"PATTERN", offer_files},    {"SUBJECT", offer_files},    {"CMD", offer_files},
    {"DIR", offer_folders},      {"RUN", offer_runs},         {"KIND", offer_kinds},
    {"PROFILE", offer_profiles}, {"LIMIT", offer_limits},     {"VERDICT", offer_verdicts},
    {"WHAT", offer_rewrites},    {"SESSION", offer_sessions},
};

/* `form` is as help shows it: "FILE", "[RUN...]", "KIND=PATTERN", "[=denied|all]". */
static void offer_value(struct completion *completion, const char *form)
{
    form += strspn(form, "[=");

    size_t length = strcspn(form, "=].,");
    const char *equals = strchr(completion->rest, '=');
    if (form[length] == '=' && equals) {
        completion->rest = equals + 1;
        form += length + 1;
        length = strlen(form);
    } else if (form[length] == '=') {
        completion->suffix = "=";
    }

    if (text_equal(form, "KIND=VERDICT")) {
        offer_kinds_with_default(completion);
        return;
    }

    AUTO_FREE char *name = must_copy_bytes(form, length);
    for (size_t i = 0; i < COUNT_OF(placeholders); i++)
        if (text_equal(placeholders[i].name, name))
            placeholders[i].offer(completion);
    if (strchr(name, '|'))
        for (char *choices = name; choices;)
            offer(completion, strsep(&choices, "|"), "");
}

static void offer_operand(struct completion *completion, const char *operands, size_t index)
{
    AUTO_FREE char *copy = must_copy(operands ?: "");
    char *forms = copy;
    const char *form = strsep(&forms, " ");

    for (; index > 0 && !strstr(form, "..."); index--)
        form = strsep(&forms, " ") ?: "";
    offer_value(completion, form);
}

static void offer_options(struct completion *completion, const struct command *command)
{
    size_t count;
    AUTO_FREE const struct option_row **rows = options_of(command, &count);

    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *flag = must_format("--%s", rows[i]->name);
        const char *after = text_after(completion->word, flag);

        if (after && *after == '=' && rows[i]->value) {
            completion->rest = after + 1;
            offer_value(completion, rows[i]->value);
            return;
        }
        offer(completion, flag, rows[i]->help);
    }
}

static void offer_commands(struct completion *completion, const struct command *const *commands,
                           size_t count)
{
    for (size_t i = 0; i < count; i++)
        offer(completion, commands[i]->name, commands[i]->summary);
}

/* Returns how many of the last `arguments` belong to another command, or -1 if none has begun. */
static long offer_arguments(struct completion *completion, const struct command *command,
                            char **arguments)
{
    struct option_position position = options_position(command, arguments);

    if (position.awaited)
        offer_value(completion, position.awaited->value);
    else if (completion->word[0] == '-' && !position.options_ended)
        offer_options(completion, command);
    else if (command->takes_command && (position.operand_count || !strchr(command->operands, '|')))
        return (long)position.operand_count;
    else
        offer_operand(completion, command->operands, position.operand_count);
    return -1;
}

void complete_print(const struct command *const *commands, size_t count, char **words)
{
    long before = 0, foreign = -1;

    while (words[before] && words[before + 1])
        before++;

    const char *word = words[before] ?: "";
    struct completion completion = {.word = word, .rest = word, .suffix = ""};
    words[before] = NULL;

    if (before == 0 && word[0] == '-') {
        offer(&completion, "--help", "list the commands");
        offer(&completion, "--version", "print the version");
    } else if (before == 0 || (before == 1 && text_equal(words[0], "help"))) {
        offer_commands(&completion, commands, count);
    }
    for (size_t i = 0; i < count && before > 0; i++)
        if (text_equal(commands[i]->name, words[0]))
            foreign = offer_arguments(&completion, commands[i], words + 1);

    if (foreign >= 0)
        printf("command %ld\n", before - foreign);
    else if (completion.listing)
        printf("%s %.*s\n", completion.listing, (int)(completion.rest - word), word);
    else
        printf("words\n%s", buffer_text(&completion.offers));
    buffer_free(&completion.offers);
}
