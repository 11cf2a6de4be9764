/* sysgate run and sysgate observe. */
#include "cli/run.h"

#include <stdint.h>

#include "audit/session.h"
#include "audit/shell_command.h"
#include "base/heap.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/undo_options.h"
#include "supervisor/run/parent_socket.h"
#include "supervisor/run/run.h"
#include "supervisor/secrets/vault_git.h"
#include "tools/ruleset/view.h"

enum {
    USUAL_RULES_MEMORY = 320 << 10
};

static void describe_rules(struct buffer *out, const struct ruleset *ruleset)
{
    view_ruleset_json(out, ruleset, true);
}

const char *run_named_session(const struct invocation *invocation)
{
    const char *inherited = getenv(SESSION_VARIABLE);

    return option_value(invocation, "session") ?: inherited && *inherited ? inherited : NULL;
}

static int check_steps(const struct invocation *invocation, struct error *error)
{
    const char *value = option_value(invocation, "steps");

    if (value && *value && !text_equal(value, "on") && !text_equal(value, "off"))
        return error_set(error, EINVAL, "--steps is \"on\" or \"off\", not \"%s\"", value);
    return 0;
}

static bool wants_steps(const struct invocation *invocation, const struct ruleset *ruleset)
{
    const char *value = option_value(invocation, "steps");

    return value ? !text_equal(value, "off") : ruleset->steps;
}

static bool is_housekeeping(char *const *command)
{
    const char *script = shell_script_of(command);

    return script && shell_is_housekeeping(script);
}

static int supervise(const struct invocation *invocation, const struct run_origin *origin,
                     bool observing)
{
    /* Never freed: the workers use them until the process exits. */
    static struct rules rules;
    static struct login user;
    const char *named = option_value(invocation, "user");
    const char *tether = option_value(invocation, "tether");
    const char *session = run_named_session(invocation) ?: origin->session;
    struct rule_request request = invocation->rules;
    struct undo_options undo;
    struct error error;

    heap_expect(USUAL_RULES_MEMORY);
    if (undo_options_read(invocation, &undo, &error) < 0 || check_steps(invocation, &error) < 0 ||
        (session && session_check_name(session, &error) < 0) ||
        (named && user_find(named, &user, &error) < 0))
        return parent_socket_refuse(tether, REFUSAL_START, &error);
    request.home = user.home;
    request.user = user.identity.uid;
    if (view_open(&request, &rules, &error) < 0)
        return parent_socket_refuse(tether, REFUSAL_RULES, &error);

    struct vault *vault = observing ? NULL : rules.vault;
    vault_ask_git(vault, rules.policy);
    if (vault && view_require_secrets(&rules, option_given(invocation, "quiet"), &error) < 0)
        return parent_socket_refuse(tether, REFUSAL_RULES, &error);

    bool steps = wants_steps(invocation, rules.ruleset);
    const struct run_options options = {
        .command = invocation->operands,
        .version = SYSGATE_VERSION,
        .log = option_value(invocation, "log"),
        .result = option_value(invocation, "result"),
        .decider = option_value(invocation, "decider"),
        .session = session,
        .agent = origin->agent,
        .waiter = origin->waiter,
        .caller = origin->caller,
        .user = named ? &user : NULL,
        .evidence = {option_value(invocation, "sign"), option_value(invocation, "syslog"),
                     option_value(invocation, "events-fd")},
        .stacks = option_value(invocation, "stacks"),
        .tether = tether,
        .rules_digest = tether ? view_digest(rules.ruleset) : (struct digest){{0}},
        .rewrites = rules.rewrites,
        .vault = vault,
        .describe_rules = describe_rules,
        .undo = undo,
        .steps = steps,
        .is_housekeeping = origin->agent && !steps && is_housekeeping(invocation->operands),
        .observing = observing,
        .fast = option_given(invocation, "fast"),
        .redact = option_given(invocation, "redact"),
        .quiet = option_given(invocation, "quiet"),
    };
    return run_command(&options, rules.ruleset, rules.policy);
}

int run_from(const struct invocation *invocation, const struct run_origin *origin)
{
    return supervise(invocation, origin, false);
}

static int run(const struct invocation *invocation)
{
    return supervise(invocation, &(struct run_origin){.caller = -1}, false);
}

static int observe(const struct invocation *invocation)
{
    return supervise(invocation, &(struct run_origin){.caller = -1}, true);
}

const struct option_row run_option_rows[] = {
    {"log", 0, "FILE", "write the audit log here, not in the state folder"},
    {"result", 0, "FILE", "write one JSON object here when the run ends"},
    {"steps", 0, "[=on|off]", "make a step of each program that the command itself starts"},
    {"session", 0, "SESSION", "make the run a step of this session; also SYSGATE_SESSION"},
    {"sign", 0, "KEY", "seal the log with this private key, from \"sysgate keygen\""},
    {"syslog", 0, "TARGET", "copy the log to a collector: unix:PATH or tcp:HOST:PORT"},
    {"events-fd", 0, "N", "write the log's lines to this descriptor as they come"},
    {"decider", 0, "CMD", "a program that answers questions"},
    {"user", 0, "NAME", "run as this user, or UID[:GID], with no capabilities; for root"},
    {"fast", 0, NULL, "let reads that the kernel alone can judge skip the supervisor"},
    {"stacks", 0, "[=denied|all]", "add stack traces to denied and asked calls, or to all"},
    {"redact", 0, NULL, "mask withheld values and well-known tokens in the command's output"},
    {"tether", 0, "N", "the socket by which \"sysgate mcp\" or a library holds a run"},
    UNDO_OPTION_ROWS,
    {"quiet", 'q', NULL, "no notices and no closing summary"},
    {0},
};

const struct command command_run = {
    .name = "run",
    .operands = "[--] COMMAND...",
    .summary = "enforce the rules and record",
    .example = "sysgate run --allow connect=localhost:5432 -- make test",
    .options = run_option_rows,
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .takes_rules = true,
    .takes_command = true,
    .run = run,
};

const struct command command_observe = {
    .name = "observe",
    .operands = "[--] COMMAND...",
    .summary = "record only, with what the rules would have said",
    .example = "sysgate observe -- npm install",
    .options = run_option_rows,
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .takes_rules = true,
    .takes_command = true,
    .run = observe,
};
