/*
 * Parses a command's arguments by its table of options. getopt_long() would accept abbreviations,
 * and then every new option could break someone's script.
 */
#include "cli/options.h"

#include "base/array.h"
#include "base/text.h"

const struct option_row rule_options[] = {
    {"rules", 'r', "FILE", "add a rules file; may repeat"},
    {"base", 0, "PROFILE", "the built-in profile to start from: default, strict, none, ..."},
    {"include", 0, "PROFILE", "add a built-in profile"},
    {"workspace", 'w', "DIR", "where relative patterns start (default: here)"},
    {"allow", 0, "KIND=PATTERN", "one line of [allow], such as read=~/data"},
    {"ask", 0, "KIND=PATTERN", "one line of [ask]"},
    {"deny", 0, "KIND=PATTERN", "one line of [deny]"},
    {"default", 0, "KIND=VERDICT", "one line of [default], such as connect=deny"},
    {"rewrite", 0, "WHAT=CHANGE", "one line of [rewrite], such as 'path=a -> b'"},
    {"limit", 0, "LIMIT=AMOUNT", "one line of [limits], such as time=10m"},
    {"env", 0, "NAME=VALUE", "one line of [env]"},
    {"secret", 0, "KEY=VALUE", "one line of [secrets], such as 'env=TOKEN -> HOST'"},
    {0},
};

const struct option_row common_options[] = {
    {"help", 'h', NULL, "show this help"},
    {0},
};

struct parser {
    const struct command *command;
    const struct option_row **rows;
    size_t row_count;
    char **next;
    struct option_position position;
    struct invocation *out;
    struct error *error;
};

const struct option_row **options_of(const struct command *command, size_t *count)
{
    const struct option_row *tables[] = {
        command->options, command->takes_rules ? rule_options : NULL, common_options};
    const struct option_row **rows = NULL;

    *count = 0;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct option_row *row = tables[i]; row && row->name; row++) {
            rows = array_grow(rows, *count, sizeof(struct option_row *));
            rows[(*count)++] = row;
        }
    return rows;
}

static bool is_rule_flag(const struct option_row *row)
{
    for (const struct option_row *rule = rule_options; rule->name; rule++)
        if (rule == row)
            return !text_equal(row->name, "workspace");
    return false;
}

/* `value` is what was attached to the option, or NULL. */
static int accept_option(struct parser *parser, const struct option_row *row, const char *value)
{
    struct invocation *out = parser->out;

    if (value && !row->value)
        return error_set(parser->error, EINVAL, "--%s takes no value", row->name);
    if (!value && row->value && !option_value_is_optional(row)) {
        if (!*parser->next)
            parser->position.awaited = row;
        if (!*parser->next || text_equal(*parser->next, "--"))
            return error_set(parser->error, EINVAL, "--%s needs a value: --%s %s", row->name,
                             row->name, row->value);
        value = *parser->next++;
    }

    struct rule_flag flag = {row->name, value ? value : ""};
    out->options[out->option_count++] = flag;
    if (is_rule_flag(row))
        out->rules.flags[out->rules.flag_count++] = flag;
    return 0;
}

static int reject_option(const struct parser *parser, const char *dashes, const char *name)
{
    AUTO_FREE const char **names = must_allocate(parser->row_count, sizeof *names);
    const char *meant = NULL;

    for (size_t i = 0; i < parser->row_count; i++) {
        names[i] = parser->rows[i]->name;
        if (!meant && strlen(name) > 1 && text_after(names[i], name))
            meant = names[i];
    }
    if (!meant && strlen(name) > 1)
        meant = text_suggest(name, names, parser->row_count);
    if (meant)
        return error_set(parser->error, EINVAL, "%s has no option %s%s; did you mean --%s?",
                         parser->command->name, dashes, name, meant);
    return error_set(parser->error, EINVAL, "%s has no option %s%s; see \"sysgate %s --help\"",
                     parser->command->name, dashes, name, parser->command->name);
}

static const struct option_row *find_name(const struct parser *parser, const char *name)
{
    for (size_t i = 0; i < parser->row_count; i++)
        if (text_equal(parser->rows[i]->name, name))
            return parser->rows[i];
    return NULL;
}

static const struct option_row *find_letter(const struct parser *parser, char letter)
{
    for (size_t i = 0; i < parser->row_count; i++)
        if (parser->rows[i]->letter == letter)
            return parser->rows[i];
    return NULL;
}

static int parse_long(struct parser *parser, const char *text)
{
    size_t length = strcspn(text, "=");
    AUTO_FREE char *name = must_copy_bytes(text, length);
    const struct option_row *row = find_name(parser, name);

    if (!row)
        return reject_option(parser, "--", name);
    return accept_option(parser, row, text[length] ? text + length + 1 : NULL);
}

static int parse_letters(struct parser *parser, const char *text)
{
    AUTO_FREE char *name = must_copy_bytes(text, strcspn(text, "="));

    /* "-rules x" is a slip, not the rules file "ules" and the command "x". */
    if (find_name(parser, name))
        return reject_option(parser, "-", name);
    for (const char *letter = text; *letter; letter++) {
        const struct option_row *row = find_letter(parser, *letter);

        if (!row)
            return reject_option(parser, "-", name);
        if (row->value)
            return accept_option(parser, row, letter[1] ? letter + 1 : NULL);
        accept_option(parser, row, NULL);
    }
    return 0;
}

static int check_operands(const struct parser *parser)
{
    const struct command *command = parser->command;
    const struct invocation *out = parser->out;

    if (out->operand_count < command->least_operands)
        return error_set(parser->error, EINVAL, "%s needs %s, as in: %s", command->name,
                         command->operands, command->example);
    if (out->operand_count > command->most_operands)
        return error_set(parser->error, EINVAL,
                         "%s did not expect \"%s\"; see \"sysgate %s --help\"", command->name,
                         out->operands[command->most_operands], command->name);
    return 0;
}

static int parse_arguments(struct parser *parser)
{
    struct invocation *out = parser->out;
    bool *ended = &parser->position.options_ended;

    while (*parser->next) {
        char *text = *parser->next++;

        if (*ended || text[0] != '-' || !text[1]) {
            out->operands[out->operand_count++] = text;
            *ended = *ended || parser->command->takes_command;
        } else if (text_equal(text, "--")) {
            *ended = true;
        } else {
            int result =
                text[1] == '-' ? parse_long(parser, text + 2) : parse_letters(parser, text + 1);
            if (result < 0 || option_given(out, "help"))
                return result;
        }
    }
    return check_operands(parser);
}

static int parse(struct parser *parser)
{
    struct invocation *out = parser->out;
    char **arguments = parser->next;
    size_t count = 0;
    size_t most_options = 0;

    /* Each letter of "-qf" is an option. */
    for (; arguments[count]; count++)
        most_options += arguments[count][0] == '-' ? strcspn(arguments[count], "=") : 0;
    *out = (struct invocation){
        .options = must_allocate(most_options, sizeof *out->options),
        .operands = must_allocate(count + 1, sizeof *out->operands),
        .rules.flags = must_allocate(count, sizeof *out->rules.flags),
    };

    parser->rows = options_of(parser->command, &parser->row_count);
    int result = parse_arguments(parser);
    free(parser->rows);

    out->rules.workspace = option_value(out, "workspace");
    out->rules.quiet = option_given(out, "quiet");
    return result;
}

int options_parse(const struct command *command, char **arguments, struct invocation *out,
                  struct error *error)
{
    struct parser parser = {.command = command, .next = arguments, .out = out, .error = error};

    return parse(&parser);
}

struct option_position options_position(const struct command *command, char **arguments)
{
    AUTO_INVOCATION struct invocation typed = {0};
    struct error ignored;
    struct parser parser = {
        .command = command, .next = arguments, .out = &typed, .error = &ignored};

    parse(&parser);
    parser.position.operand_count = typed.operand_count;
    return parser.position;
}

void invocation_free(struct invocation *invocation)
{
    free(invocation->options);
    free(invocation->operands);
    free(invocation->rules.flags);
}

const char *option_value(const struct invocation *invocation, const char *name)
{
    for (size_t i = invocation->option_count; i-- > 0;)
        if (text_equal(invocation->options[i].name, name))
            return invocation->options[i].value;
    return NULL;
}

bool option_given(const struct invocation *invocation, const char *name)
{
    return option_value(invocation, name) != NULL;
}
