/* sysgate mcp: fixes the workspace, the rules and the options of every run, then serves. */
#include <fcntl.h>
#include <sys/stat.h>

#include "audit/session_life.h"
#include "base/process_tag.h"
#include "base/text.h"
#include "cli/decider_option.h"
#include "cli/options.h"
#include "cli/run.h"
#include "cli/undo_options.h"
#include "mcp/server.h"
#include "mcp/settings.h"
#include "rules/load/amount.h"
#include "rules/load/value.h"
#include "supervisor/prompt/terminal.h"
#include "tools/ruleset/view.h"

enum {
    USUAL_OUTPUT = 32 << 10,
    LEAST_OUTPUT = 1 << 8,
    MOST_OUTPUT = 1 << 20,
};

static const struct option_row *find_row(const struct option_row *table, const char *name)
{
    while (table->name && !text_equal(table->name, name))
        table++;
    return table->name ? table : NULL;
}

static void pass_on(struct words *words, const struct option_row *table, struct rule_flag flag)
{
    const struct option_row *row = find_row(table, flag.name);

    if (row)
        words_take(words, must_format("--%s%s%s", flag.name, row->value ? "=" : "", flag.value));
}

static void add_denial(struct words *denials, const char *path)
{
    struct buffer line = {0};

    buffer_add_text(&line, "read=");
    value_escape(&line, path);
    words_take(denials, buffer_take(&line));
}

/* No run inherits these, but one that has a name could be opened by it: a FIFO in /tmp, say. */
static void deny_own_streams(struct words *denials)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        AUTO_FREE char *link = must_format("/proc/self/fd/%d", fd);
        AUTO_FREE char *path = realpath(link, NULL);
        struct stat status;

        if (path && fstat(fd, &status) == 0 && (!S_ISCHR(status.st_mode) || isatty(fd)))
            add_denial(denials, path);
    }
    if (terminal_outer_path())
        add_denial(denials, terminal_outer_path());
}

/* `rules` must outlive the server. */
static int fix_rules(const struct invocation *invocation, struct rules *rules, struct error *error)
{
    struct rule_request request = invocation->rules;
    AUTO_WORDS struct words denials = {0};

    deny_own_streams(&denials);

    AUTO_FREE struct rule_flag *flags =
        must_allocate(request.flag_count + denials.count + 1, sizeof *flags);
    request.flags = memcpy(flags, request.flags, request.flag_count * sizeof *flags);
    for (size_t i = 0; i < denials.count; i++)
        flags[request.flag_count++] = (struct rule_flag){"deny", denials.items[i]};

    int result = view_open(&request, rules, error) ?: view_require_secrets(rules, true, error);
    if (result < 0)
        return result;

    AUTO_FREE char *here = getcwd(NULL, 0);
    mcp_settings.workspace = rules->ruleset->workspace;
    mcp_settings.in_workspace = here && text_equal(here, mcp_settings.workspace);
    mcp_settings.rules_digest = view_digest(rules->ruleset);
    mcp_settings.time_limit = rules->ruleset->limits[LIMIT_TIME];
    pass_on(&mcp_settings.rule_options, rule_options,
            (struct rule_flag){"workspace", rules->ruleset->named_workspace});
    for (size_t i = 0; i < request.flag_count; i++)
        pass_on(&mcp_settings.rule_options, rule_options, flags[i]);
    return 0;
}

static int fix_options(const struct invocation *invocation, struct error *error)
{
    const char *size = option_value(invocation, "max-output");
    int64_t bytes = USUAL_OUTPUT;

    if (size && size_parse(size, &bytes, error) < 0)
        return error_wrap(error, -EINVAL, "--max-output");
    if (bytes < LEAST_OUTPUT || bytes > MOST_OUTPUT)
        return error_set(error, ERANGE, "--max-output takes a size from 256 to 1M, not %s", size);
    mcp_settings.output_limit = (size_t)bytes;
    mcp_settings.shell = option_value(invocation, "shell")
                             ?: access("/bin/bash", X_OK) == 0 ? "/bin/bash"
                                                               : "/bin/sh";
    if (*mcp_settings.shell != '/' || access(mcp_settings.shell, X_OK) < 0)
        return error_set(error, ENOENT, "--shell takes the absolute path of a program, not \"%s\"",
                         mcp_settings.shell);
    mcp_settings.version = SYSGATE_VERSION;
    mcp_settings.has_decider = option_given(invocation, "decider");
    mcp_settings.lists_changes = !option_given(invocation, "no-undo");
    mcp_settings.reverts_failures = option_given(invocation, "revert-on-failure");
    for (size_t i = 0; i < invocation->option_count; i++) {
        struct rule_flag option = invocation->options[i];
        AUTO_FREE char *decider = NULL;

        if (text_equal(option.name, "decider")) {
            if (decider_option_settle(option.value, &decider, error) < 0)
                return -EINVAL;
            option.value = decider;
        }
        pass_on(find_row(command_explain.options, option.name) ? &mcp_settings.rule_options
                                                               : &mcp_settings.run_options,
                command_run.options, option);
    }
    words_add(&mcp_settings.run_options, "--redact");
    return 0;
}

static int fix_session(const struct invocation *invocation, struct error *error)
{
    mcp_settings.session = run_named_session(invocation);
    if (mcp_settings.session)
        return session_check_name(mcp_settings.session, error);
    mcp_settings.process = process_tag(getpid());
    if (!mcp_settings.process)
        return error_set(error, ENOENT, "cannot read /proc/self/stat");
    mcp_settings.session = session_name_for("mcp", mcp_settings.process);
    words_take(&mcp_settings.run_options, must_format("--session=%s", mcp_settings.session));
    return 0;
}

static int serve(const struct invocation *invocation)
{
    AUTO_RULES struct rules rules = {0};
    struct error error;

    if (fix_options(invocation, &error) < 0 || fix_session(invocation, &error) < 0 ||
        fix_rules(invocation, &rules, &error) < 0)
        return error_report(&error);
    return server_run();
}

/* Those that `run` has too are passed on to it. */
static const struct option_row options[] = {
    {"shell", 0, "PATH", "what runs each command (default: /bin/bash, or else /bin/sh)"},
    {"session", 0, "SESSION", "put the runs in this session, not in one of the server's own"},
    {"max-output", 0, "SIZE", "give this much of each stream in a result (default: 32K)"},
    {"decider", 0, "CMD", "a program that answers questions, in place of the client"},
    {"sign", 0, "KEY", "seal each run's log with this private key"},
    {"syslog", 0, "TARGET", "copy each run's log to a collector: unix:PATH or tcp:HOST:PORT"},
    {"stacks", 0, "[=denied|all]", "as for run: add stack traces to records"},
    {"user", 0, "NAME", "as for run: run commands as this user; for root"},
    {"fast", 0, NULL, "as for run: let some reads skip the supervisor"},
    UNDO_OPTION_ROWS,
    {0},
};

const struct command command_mcp = {
    .name = "mcp",
    .summary = "give an agent sandboxed tools, by the Model Context Protocol",
    .example = "sysgate mcp --workspace ~/project --include npm",
    .options = options,
    .takes_rules = true,
    .run = serve,
};
