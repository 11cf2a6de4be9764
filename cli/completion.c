/* sysgate completion: prints the script that has a shell ask complete.c. */
#include "base/array.h"
#include "base/embed.h"
#include "base/text.h"
#include "cli/command.h"

EMBED(completion_bash, "cli/completion/sysgate.bash");
EMBED(completion_zsh, "cli/completion/sysgate.zsh");
EMBED(completion_fish, "cli/completion/sysgate.fish");

static const struct {
    const char *shell;
    const char *text;
} scripts[] = {{"bash", completion_bash}, {"zsh", completion_zsh}, {"fish", completion_fish}};

static int print_script(const struct invocation *invocation)
{
    for (size_t i = 0; i < COUNT_OF(scripts); i++)
        if (text_equal(scripts[i].shell, invocation->operands[0])) {
            fputs(scripts[i].text, stdout);
            return 0;
        }
    say("there is no completion for \"%s\"; use bash, zsh or fish", invocation->operands[0]);
    return EXIT_OWN_FAILURE;
}

const struct command command_completion = {
    .name = "completion",
    .operands = "bash|zsh|fish",
    .summary = "print a script that makes a shell complete sysgate's arguments",
    .example = "eval \"$(sysgate completion bash)\"",
    .least_operands = 1,
    .most_operands = 1,
    .run = print_script,
};
