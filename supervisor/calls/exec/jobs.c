/* Tells the agent's commands from its housekeeping, for the list of steps. */
#include "supervisor/calls/exec/jobs.h"

#include <fnmatch.h>

#include "audit/shell_command.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "base/path.h"
#include "base/patterns.h"
#include "base/string_list.h"
#include "base/text.h"
#include "supervisor/calls/exec/program.h"
#include "supervisor/gate/steps.h"

/* These start the one program that they are given, and wait for it. */
static const char *const wrappers[] = {"timeout", "time", "flock",     "setsid",     "uv",
                                       "uvx",     "tini", "dumb-init", "volta-shim", NULL};

static const char *const agent_names[] = {"claude", "codex", "gemini", "opencode", NULL};

static const char *const agent_files[] = {
    "*/@anthropic-ai/claude-code*/claude*",     "*/@anthropic-ai/claude-code/cli.js",
    "*/.local/share/claude/versions/*",         "*/@openai/codex*/codex*",
    "*/@google/gemini-cli/bundle/gemini.js",    "*/@google/gemini-cli/dist/index.js",
    "*/node_modules/opencode-*/bin/*opencode*", NULL,
};

static bool has_agents_name(const struct program *program)
{
    FOR_EACH_STRING(name, &program->names)
        if (matches_any(name, agent_names))
            return true;
    return false;
}

/* The real thing, whose habits are known, and not a script that goes by its name. */
static bool is_known_agent(const struct plan *plan, const struct program *program)
{
    return program->file &&
           (matches_any(resolved_text(program->file), agent_files) ||
            (!plan->scripted && !program->interpreter && has_agents_name(program)));
}

/* npx has a shell start the package's program. */
static bool starts_agent(const char *script)
{
    AUTO_FREE char *first = script ? must_copy_bytes(script, strcspn(script, " ")) : NULL;

    return first && matches_any(first, agent_names);
}

/* Codex starts the model's commands through a copy of itself, and its housekeeping directly. */
static bool is_codex_setup(const struct thread *thread)
{
    AS_SUPERVISOR;
    AUTO_BUFFER struct buffer words = {0};

    file_read(thread->proc, "cmdline", &words);
    return string_list_has(&words, "--codex-run-as-process-setup");
}

/* Each gives a command to a shell. Claude Code and Gemini CLI do that with hooks too, unwrapped. */
static enum exec_role role_under_agent(const struct agent *agent, const char *script)
{
    bool wraps = strstr(agent->file, "claude") || strstr(agent->file, "/gemini");

    return script && (!wraps || shell_wrapper_ending(script) || shell_after_guard(script))
               ? EXEC_COMMAND
               : EXEC_HOUSEKEEPING;
}

/*
 * An exec in place hands over, but a shell does that with the last command of its -c too. A child
 * is taken for the agent only before any step, and where the rules expect that agent.
 */
static enum exec_role role_of(const struct call *call, const struct plan *plan,
                              const struct program *program)
{
    struct gate *gate = call->inquiry.gate;
    const struct agent *agent = &gate->agent;
    const char *script = shell_script_of(plan->argv);
    bool is_first = !agent->pid || agent->pid == call->thread->pid;
    bool is_known = is_known_agent(plan, program);
    bool by_agent = agent->file && text_equal(call->thread->exe, agent->image);
    bool is_early = steps_count(gate->steps) == 0;
    bool is_expected = is_early && gate->ruleset->under_count;

    if ((is_first && !agent->runs_script) ||
        matches_any(path_base_name(call->thread->exe), wrappers) ||
        (by_agent && is_known &&
         (is_early || text_equal(resolved_text(program->file), agent->file))))
        return is_known ? EXEC_KNOWN_AGENT : EXEC_AGENT;
    if (is_expected &&
        (is_known || has_agents_name(program) || (!by_agent && starts_agent(script))))
        return is_known ? EXEC_KNOWN_AGENT : EXEC_AGENT;
    if (script && shell_is_housekeeping(script) && !(by_agent && is_codex_setup(call->thread)))
        return EXEC_HOUSEKEEPING;
    return by_agent ? role_under_agent(agent, script) : EXEC_COMMAND;
}

void jobs_plan(struct call *call, struct plan *plan)
{
    struct agent *agent = &call->inquiry.gate->agent;
    AUTO_PROGRAM struct program program;

    program_identify(call, plan, &program);
    HOLD(&agent->lock);
    plan->role = role_of(call, plan, &program);
    if (plan->role == EXEC_AGENT || plan->role == EXEC_KNOWN_AGENT)
        plan->agent_name = must_copy(path_base_name(program.invoked));
    if (plan->role == EXEC_KNOWN_AGENT)
        plan->agent_file = must_copy(resolved_text(program.file));
}

static bool gives_shell_a_script(const struct plan *plan)
{
    if (plan->scripted || !shell_is_named(path_base_name(plan->argv[0])))
        return false;
    for (char *const *word = plan->argv + 1; *word; word++)
        if (fnmatch("-[!-]*", *word, 0) == 0 && strchr(*word, 'c'))
            return true;
    return false;
}

/* A copy of a known agent that it starts, as Codex does for each command, is not its successor. */
static void note_agent(struct gate *gate, pid_t pid, const struct plan *plan)
{
    struct agent *agent = &gate->agent;
    HOLD(&agent->lock);

    if (plan->agent_file && agent->file && pid != agent->pid &&
        text_equal(plan->agent_file, agent->file))
        return;
    steps_name_agent(gate->steps, plan->agent_name);
    agent->pid = pid;
    agent->runs_script = gives_shell_a_script(plan);
    free(agent->file);
    free(agent->image);
    agent->file = plan->agent_file ? must_copy(plan->agent_file) : NULL;
    agent->image = must_copy(resolved_text(&plan->image));
}

static void start_job(struct call *call, const struct plan *plan, pid_t tid)
{
    AS_SUPERVISOR;
    struct thread *thread = call->thread;
    uint32_t job = steps_add_job(call->inquiry.gate->steps, thread->pid, plan->argv,
                                 plan->role == EXEC_COMMAND);

    if (label_apply_job(tid, job) < 0) {
        identity_assume(&thread->identity);
        label_apply_job(tid, job);
        identity_assume(NULL);
    }
    thread_note_job(thread, job);
}

void jobs_apply(struct call *call, const struct plan *plan, pid_t tid)
{
    bool denied = call->inquiry.record.verdict == verdict_name(VERDICT_DENY);

    if (call_int(call, ROLE_FLAGS) & AT_EXECVE_CHECK)
        return;
    if (plan->role == EXEC_COMMAND || plan->role == EXEC_HOUSEKEEPING)
        start_job(call, plan, tid);
    else if (plan->role != EXEC_WITHIN_JOB && !denied)
        note_agent(call->inquiry.gate, call->thread->pid, plan);
}
