/* Help text, derived from the tables of commands and options. */
#include "cli/help.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "cli/options.h"

enum {
    PAGE_WIDTH = 80,
    COMMAND_COLUMN = 14,
    OPTION_COLUMN = 31,
};

/* Prints `text` from column `indent` on, in lines that fit the page; `column` are taken already. */
static void print_wrapped(FILE *out, int column, int indent, const char *text)
{
    if (column + 2 > indent) {
        fputc('\n', out);
        column = 0;
    }
    while (*text) {
        size_t length = strlen(text);
        size_t room = (size_t)(PAGE_WIDTH - indent);
        const char *space = length > room ? memrchr(text, ' ', room + 1) : NULL;

        if (space)
            length = (size_t)(space - text);
        fprintf(out, "%*s%.*s\n", indent - column, "", (int)length, text);
        text += length + (space ? 1 : 0);
        column = 0;
    }
}

/* "-r, --rules FILE". The caller frees it. */
static char *option_label(const struct option_row *row)
{
    char letter[] = {'-', row->letter, ',', ' ', '\0'};

    return must_format("%s--%s%s%s", row->letter ? letter : "", row->name,
                       row->value && !option_value_is_optional(row) ? " " : "", row->value ?: "");
}

static void print_options(FILE *out, const struct option_row *row)
{
    for (; row && row->name; row++) {
        AUTO_FREE char *label = option_label(row);

        print_wrapped(out, fprintf(out, "%*s%s", row->letter ? 2 : 6, "", label), OPTION_COLUMN,
                      row->help);
    }
}

static void print_usage(FILE *out, const char *lead, const struct command *command)
{
    const char *operands = command->operands ?: "", *summary = command->summary;

    fprintf(out, "%ssysgate %s [OPTIONS]%s%s\n\n", lead, command->name, *operands ? " " : "",
            operands);
    fprintf(out, "%c%s%s\n", toupper((unsigned char)summary[0]), summary + 1,
            summary[strlen(summary) - 1] == '.' ? "" : ".");
}

void help_print_overview(FILE *out, const struct command *const *commands, size_t count)
{
    fputs("Usage: sysgate COMMAND [OPTIONS] ...\n\n"
          "Runs a program under rules for files, commands and the network, and records\n"
          "what it does.\n\nCommands:\n",
          out);
    for (size_t i = 0; i < count; i++)
        print_wrapped(out, fprintf(out, "  %s", commands[i]->name), COMMAND_COLUMN,
                      commands[i]->summary);
    fputs("\nExample:\n  sysgate agent claude\n  sysgate run -- npm install\n  sysgate log "
          "--denied\n\n"
          "\"sysgate COMMAND --help\" lists a command's options; \"sysgate --version\" gives\n"
          "the version. The manual is docs/ in the source, or \"man sysgate\" if installed.\n",
          out);
}

void help_print_command(FILE *out, const struct command *command)
{
    print_usage(out, "Usage: ", command);
    fputs("\nOptions:\n", out);
    print_options(out, command->options);
    print_options(out, common_options);
    if (command->takes_rules) {
        fputs("\nRules:\n", out);
        print_options(out, rule_options);
    }
    if (strstr(command->operands ?: "", "RUN"))
        fputs("\nRUN is a run's id, a unique prefix of one, \"last\" (the default) or a log's "
              "path.\n",
              out);
    fprintf(out, "\nExample:\n  %s\n", command->example);
}

static void print_cell(FILE *out, const char *text, const char *special)
{
    for (; *text; text++)
        fprintf(out, "%s%c", strchr(special, *text) ? "\\" : "", *text);
}

static void print_table(FILE *out, const struct option_row *row)
{
    fputs("\n| option | meaning |\n|---|---|\n", out);
    for (; row->name; row++) {
        AUTO_FREE char *label = option_label(row);

        fputs("| `", out);
        print_cell(out, label, "|");
        fputs("` | ", out);
        print_cell(out, row->help, "|\\`*_<");
        fputs(" |\n", out);
    }
}

/* `model` is the first command that has the same options. */
static void print_section(FILE *out, const struct command *command, const struct command *model)
{
    fprintf(out, "\n### sysgate %s\n\n", command->name);
    print_usage(out, "    ", command);
    if (command->takes_rules)
        fputs("It also takes the [options for rules](#options-for-rules).\n", out);
    if (command->options && model != command)
        fprintf(out, "Its other options are those of `%s`.\n", model->name);
    else if (command->options)
        print_table(out, command->options);
    fprintf(out, "\nExample:\n\n    %s\n", command->example);
}

void help_print_reference(FILE *out, const struct command *const *commands, size_t count)
{
    fputs("## Commands\n", out);
    for (size_t i = 0, model = 0; i < count; i++) {
        if (commands[i]->options != commands[model]->options)
            model = i;
        print_section(out, commands[i], commands[model]);
    }
    fputs("\n## Options for rules\n", out);
    print_table(out, rule_options);
    fputs("\n## Options of every command\n", out);
    print_table(out, common_options);
}
