/* What the option parser hands to a command. */
#include <criterion/criterion.h>

#include "cli/options.h"

static const struct option_row options[] = {
    {"quiet", 'q', NULL, ""},
    {"stacks", 0, "[=all]", ""},
    {0},
};

static const struct command command = {
    .name = "example", .options = options, .most_operands = 2, .takes_rules = true};

Test(cli_options, an_optional_value_must_be_attached)
{
    AUTO_INVOCATION struct invocation apart = {0};
    AUTO_INVOCATION struct invocation attached = {0};
    struct error error;

    cr_assert_eq(options_parse(&command, (char *[]){"--stacks", "all", NULL}, &apart, &error), 0);
    cr_assert_eq(options_parse(&command, (char *[]){"--stacks=all", NULL}, &attached, &error), 0);

    cr_assert_str_eq(option_value(&apart, "stacks"), "");
    cr_assert_str_eq(apart.operands[0], "all");
    cr_assert_str_eq(option_value(&attached, "stacks"), "all");
}

Test(cli_options, rule_flags_keep_their_order_and_long_names)
{
    AUTO_INVOCATION struct invocation typed = {0};
    char *arguments[] = {"--deny", "read=a", "-qw", "here", "-rfile", "--", "--env", NULL};
    struct error error;

    cr_assert_eq(options_parse(&command, arguments, &typed, &error), 0);

    cr_assert_eq(typed.rules.flag_count, 2);
    cr_assert_str_eq(typed.rules.flags[0].value, "read=a");
    cr_assert_str_eq(typed.rules.flags[1].name, "rules");
    cr_assert_str_eq(typed.rules.workspace, "here");
    cr_assert(typed.rules.quiet);
    cr_assert_str_eq(typed.operands[0], "--env");
}
