/* sysgate agent: "sysgate run" with an agent's profile, and the agent's own sandbox off. */
#include <stdint.h>

#include "base/array.h"
#include "base/file.h"
#include "base/string_list.h"
#include "base/text.h"
#include "cli/agent_kinds.h"
#include "cli/run.h"
#include "rules/load/value.h"

#define PACKAGES "/node_modules/"

/*
 * npm's prefix can be anywhere, so no profile can name it. The program needs the packages that
 * were installed with it. The caller frees the line.
 */
static char *line_to_allow(const char *program)
{
    AUTO_FREE char *real = realpath(program, NULL) ?: must_copy(program);
    AUTO_BUFFER struct buffer pattern = {0};
    char *packages = strstr(real, PACKAGES);

    if (packages)
        packages[strlen(PACKAGES) - 1] = '\0';
    value_escape(&pattern, real);
    return must_format("exec=%s", buffer_text(&pattern));
}

static void announce(const struct agent_kind *kind, const struct agent_additions *additions)
{
    const char *sandbox = kind->turn_sandbox_off ? ", with its own sandbox off" : "";

    say("running %s under @%s%s%s", kind->title, kind->profile, additions->caveat ? "; " : sandbox,
        additions->caveat ?: "");
}

/* The flags that are added come last, so that the user's keep their numbers in a notice. */
static int start(const struct invocation *typed, const struct agent_kind *kind, const char *program,
                 const struct agent_additions *additions)
{
    const struct rule_request *rules = &typed->rules;
    AUTO_FREE struct rule_flag *flags = must_allocate(rules->flag_count + 3, sizeof *flags);
    AUTO_FREE char *allowed = line_to_allow(program);
    AUTO_BUFFER struct buffer words = {0};
    struct invocation invocation = *typed;
    size_t count = rules->flag_count;

    memcpy(flags, rules->flags, count * sizeof *flags);
    flags[count++] = (struct rule_flag){"include", kind->profile};
    flags[count++] = (struct rule_flag){"allow", allowed};
    if (additions->variable)
        flags[count++] = (struct rule_flag){"env", additions->variable};
    invocation.rules.flags = flags;
    invocation.rules.flag_count = count;

    string_list_add(&words, kind->name);
    FOR_EACH_STRING(word, &additions->words) {
        string_list_add(&words, word);
        invocation.operand_count++;
    }
    for (char *const *word = typed->operands + 1; *word; word++)
        string_list_add(&words, *word);

    AUTO_FREE char **command = string_list_words(&words);
    invocation.operands = command;
    return command_run.run(&invocation);
}

static int run(const struct invocation *invocation)
{
    struct error error;
    const struct agent_kind *kind = agent_kind_named(invocation->operands[0], &error);

    if (!kind)
        return error_report(&error);

    AUTO_FREE char *program = file_find_program(kind->name, false);
    if (!program) {
        say("%s is not on your PATH; to install %s: npm install -g %s", kind->name, kind->title,
            kind->package);
        return EXIT_NOT_FOUND;
    }

    struct agent_additions additions = {0};
    if (kind->turn_sandbox_off &&
        kind->turn_sandbox_off(invocation->operands + 1, &additions, &error) < 0) {
        error_wrap(&error, -EINVAL, "%s", kind->title);
        return error_report(&error);
    }
    if (!invocation->rules.quiet)
        announce(kind, &additions);

    int status = start(invocation, kind, program, &additions);
    buffer_free(&additions.words);
    return status;
}

const struct command command_agent = {
    .name = "agent",
    .operands = AGENT_NAMES " [ARGS...]",
    .summary = "run a coding agent under its profile, with its own sandbox off",
    .example = "sysgate agent --include npm claude",
    .options = run_option_rows,
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .takes_rules = true,
    .takes_command = true,
    .run = run,
};
