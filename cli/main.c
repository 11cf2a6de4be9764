/*
 * Picks the subcommand and runs it. Nothing here touches signals or descriptors, because the
 * command that `run` starts inherits them.
 */
#include <stdio.h>

#include "base/array.h"
#include "base/text.h"
#include "cli/complete.h"
#include "cli/help.h"
#include "cli/options.h"
#include "cli/shell.h"
#include "cli/shell_settings.h"
#include "helpers/exchange.h"
#include "helpers/net/protocol.h"
#include "helpers/reader/protocol.h"
#include "helpers/tty/protocol.h"
#include "helpers/unwind/protocol.h"
#include "helpers/unwind/unwinder.h"
#include "undo/reverter.h"

static const struct command *const commands[] = {
    &command_run,      &command_observe, &command_agent,  &command_attach,     &command_runs,
    &command_sessions, &command_steps,   &command_log,    &command_report,     &command_diff,
    &command_undo,     &command_apply,   &command_verify, &command_export,     &command_learn,
    &command_gc,       &command_init,    &command_trust,  &command_check,      &command_explain,
    &command_keygen,   &command_doctor,  &command_mcp,    &command_completion,
};

/* Says what is wrong if there is no such command. */
static const struct command *find_command(const char *name)
{
    const char *names[COUNT_OF(commands) + 3] = {"help", "--help", "--version"};

    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (text_equal(commands[i]->name, name))
            return commands[i];
        names[i + 3] = commands[i]->name;
    }

    const char *meant = text_suggest(name, names, COUNT_OF(names));
    if (meant)
        say("there is no command \"%s\"; did you mean \"%s\"?", name, meant);
    else if (name[0] == '-')
        say("a command comes before %s, as in \"sysgate run %s ...\"", name, name);
    else
        say("there is no command \"%s\"; see \"sysgate --help\", or try \"sysgate run -- %s\"",
            name, name);
    return NULL;
}

static int show_help(const char *name)
{
    if (!name || name[0] == '-') {
        help_print_overview(stdout, commands, COUNT_OF(commands));
        return 0;
    }

    const struct command *command = find_command(name);
    if (!command)
        return EXIT_OWN_FAILURE;
    help_print_command(stdout, command);
    return 0;
}

static int invoke(const char *name, char **arguments)
{
    AUTO_INVOCATION struct invocation invocation = {0};
    const struct command *command = find_command(name);
    struct error error;

    if (!command)
        return EXIT_OWN_FAILURE;
    if (options_parse(command, arguments, &invocation, &error) < 0)
        return error_report(&error);
    if (option_given(&invocation, "help"))
        return show_help(name);
    if (command->takes_rules && !invocation.rules.quiet && !option_given(&invocation, "tether"))
        shell_settings_mention();
    return command->run(&invocation);
}

static int dispatch(const char *name, char **arguments)
{
    if (text_equal(name, "--help") || text_equal(name, "-h") || text_equal(name, "help"))
        return show_help(arguments[0]);
    if (text_equal(name, "--version")) {
        puts("sysgate " SYSGATE_VERSION);
        return 0;
    }
    if (text_equal(name, "__complete")) {
        complete_print(commands, COUNT_OF(commands), arguments);
        return 0;
    }
    if (text_equal(name, "__reference")) {
        help_print_reference(stdout, commands, COUNT_OF(commands));
        return 0;
    }
    return invoke(name, arguments);
}

int main(int argc, char **argv)
{
    if (argc == 1 && text_equal(argv[0], UNWINDER_NAME))
        return unwinder_main();
    if (argc == 1 && text_equal(argv[0], REVERTER_NAME))
        return reverter_main();
    if (argc == 1 && text_equal(argv[0], READER_NAME))
        return reader_main();
    if (argc == 1 && text_equal(argv[0], FOLLOWER_NAME))
        return helper_serve(FOLLOWER_NAME, follower_work);
    if (argc == 1 && text_equal(argv[0], TOKEN_FINDER_NAME))
        return helper_serve(TOKEN_FINDER_NAME, token_finder_work);
    if (argc == 1 && text_equal(argv[0], NET_HELPER_NAME))
        return helper_serve(NET_HELPER_NAME, net_helper_work);
    if (argc > 0 && shell_is_invoked(argv[0]))
        return shell_main(argv);
    if (argc < 2) {
        help_print_overview(stderr, commands, COUNT_OF(commands));
        return EXIT_OWN_FAILURE;
    }

    int status = dispatch(argv[1], argv + 2);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        say("cannot write to standard output: %s", strerror(-negative_errno()));
        return EXIT_OWN_FAILURE;
    }
    return status;
}
