/* What a run sets up before its command is forked. */
#include "supervisor/run/prepare.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "audit/session.h"
#include "base/clock.h"
#include "base/memory.h"
#include "preload/protocol.h"
#include "rules/load.h"
#include "supervisor/calls/exec/plan.h"
#include "supervisor/calls/exec/program.h"
#include "supervisor/calls/file/hard_links.h"
#include "supervisor/calls/file/preload.h"
#include "supervisor/calls/file/saving.h"
#include "supervisor/calls/guarded/guarding.h"
#include "supervisor/calls/syscall_rules.h"
#include "supervisor/gate/denials.h"
#include "supervisor/gate/root_files.h"
#include "supervisor/gate/stacks.h"
#include "supervisor/gate/steps.h"
#include "supervisor/network/proxy.h"
#include "supervisor/network/roots.h"
#include "supervisor/prompt/decider.h"
#include "supervisor/prompt/queue.h"
#include "supervisor/prompt/terminal.h"
#include "supervisor/resolve/temp.h"
#include "supervisor/run/authority.h"
#include "supervisor/run/bound.h"
#include "supervisor/run/caches.h"
#include "supervisor/run/fast.h"
#include "supervisor/run/own_servers.h"
#include "supervisor/run/own_tmpdir.h"
#include "supervisor/run/parent_socket.h"
#include "supervisor/run/redacting.h"
#include "supervisor/run/scratch.h"
#include "supervisor/run/spawn.h"
#include "supervisor/run/undo_store.h"
#include "supervisor/ssh/agent.h"
#include "supervisor/ssh/settings.h"
#include "supervisor/tracee/features.h"
#include "supervisor/tracee/pidfd.h"

static void do_nothing(int signal_number)
{
    (void)signal_number;
}

/* A write past `ulimit -f` is to fail, not kill. Unlike SIG_IGN, a handler is not inherited. */
static void survive_size_limit(void)
{
    if (signal(SIGXFSZ, do_nothing) == SIG_IGN)
        signal(SIGXFSZ, SIG_IGN);
}

int prepare_process(struct run *run, struct error *error)
{
    if (prctl(SYSGATE_PRCTL, SYSGATE_PRESENT, 0, 0, 0) == 1)
        return error_set(error, EBUSY, "already inside a sysgate run, and runs cannot be nested");
    if (parent_socket_claim(run->options, error) < 0)
        return -EBADF;
    survive_size_limit();
    spawn_take_stock(&run->inheritance);
    run->cwd = getcwd(NULL, 0);
    return evidence_claim(&run->options->evidence, run->cwd ?: "", &run->inheritance, error);
}

int prepare_kernel(struct run *run, struct error *error)
{
    int result = features_probe(error);

    if (result == 0)
        result = stacks_start(run->options->stacks, error);
    return result ?: spawn_prepare_limits(run, error);
}

static void mask_secret(const char *value, void *audit)
{
    audit_mask(audit, value);
}

static void prepare_environment(struct run *run)
{
    const struct gate *gate = &run->gate;

    environment_plan(gate->ruleset, gate->policy, run->options->user, !gate->observing,
                     &run->environment);
    environment_each_secret(&run->environment, mask_secret, gate->audit);
    audit_mask_credentials(gate->audit, environ);
    bound_prepare(run);
    run->gate.proxies = proxies_read(run->environment.variables);
    authority_announce(&run->gate, &run->environment);
    if (run->options->redact)
        redacting_start(&run->environment);
}

int prepare_gate(struct run *run, struct error *error)
{
    struct gate *gate = &run->gate;
    int result = audit_create(run->options->log, &gate->audit, error);

    if (result < 0)
        return result;
    gate->guard = run->guard =
        self_protection_create(gate->ruleset, gate->observing ? NULL : gate->policy);
    gate->files.temp = temp_create(gate->ruleset, gate->policy);
    gate->saving = saving_create();
    gate->hard_links = hard_links_create();
    gate->kept_plans = kept_plans_create();
    self_protection_keep(run->guard, audit_path(gate->audit), "the run's log");
    evidence_guard(run->guard);
    root_files_named();
    if (policy_has_requests(gate->policy))
        roots_read();
    prepare_environment(run);
    gate->deniable = syscall_rules_prepare(gate->ruleset, gate->policy);
    denials_prepare(gate->ruleset->workspace, gate->ruleset->home, !run->options->quiet);
    return 0;
}

int prepare_labels(struct run *run, struct error *error)
{
    struct gate *gate = &run->gate;
    const struct ruleset *ruleset = gate->ruleset;
    const struct setting *path = ruleset_setting(ruleset, "PATH");
    const char *commands[MOST_UNDERS];

    if (ruleset->under_count == 0)
        return 0;
    for (size_t i = 0; i < ruleset->under_count; i++)
        commands[i] = ruleset->unders[i].command;
    gate->began_us = clock_calendar_us();
    programs_find(gate, path ? path->value : getenv("PATH") ?: "");

    int result = features.ptrace || gate->observing
                     ? labels_start(commands, ruleset->under_count, !gate->observing, error)
                     : error_set(error, EPERM, "they need ptrace, which is refused here");
    const struct origin *first = &ruleset->unders->origin;
    return result < 0 ? error_wrap(error, result, "%s:%u: cannot hold the rules under %s",
                                   ruleset->sources[first->source].name, first->line, commands[0])
                      : 0;
}

static void join_session(void *context)
{
    AS_SUPERVISOR;
    const struct run *run = context;
    struct error error;

    if (session_add_run(run->options->session, audit_id(run->gate.audit), &error) < 0)
        error_report(&error);
}

int prepare_steps(struct run *run, struct error *error)
{
    const struct run_options *options = run->options;
    uint32_t most_jobs = 0;

    if (!options->steps && !options->is_housekeeping)
        return 0;
    if (options->steps) {
        int result = labels_are_in_use() ? 0 : labels_start(NULL, 0, false, error);

        if (result == 0 && !(most_jobs = labels_start_jobs()))
            result =
                error_set(error, EPERM, "the hard limit on file locks (ulimit -Hx) is too low");
        if (result < 0)
            return error_wrap(error, result, "cannot tell steps apart");
        if (!pidfd_keeps_endings() && !syscall_rules_deny(run->gate.deniable, SYS_prctl))
            preload_ask_for_exits();
    }
    run->gate.steps = steps_create(&run->gate, most_jobs);
    saving_find_work(run->gate.saving, run->gate.ruleset, run->gate.files.caches);
    if (options->is_housekeeping)
        steps_await_effect(run->gate.steps, join_session, run);
    return 0;
}

/* Opened now, and guarded, so that the run can neither redirect it nor write it first. */
int prepare_result(struct run *run, struct error *error)
{
    const char *path = run->options->result;

    if (!path)
        return 0;
    run->result_file =
        or_errno(open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0666));
    if (run->result_file < 0)
        return error_system(error, run->result_file, "cannot write the result to %s", path);

    AUTO_FREE char *absolute = must_format("%s/%s", path[0] == '/' ? "" : run->cwd ?: "", path);
    struct stat status;
    if (fstat(run->result_file, &status) == 0 && S_ISREG(status.st_mode))
        self_protection_keep(run->guard, absolute, "the run's result");
    return 0;
}

static void guard_decider_file(const char *path, void *guard)
{
    self_protection_keep(guard, path, "the decider");
}

/* Whatever answers questions must be out of the run's reach. */
int prepare_questions(struct run *run, struct error *error)
{
    const char *decider = run->options->observing ? NULL : run->options->decider;

    run->may_ask = !run->options->observing && !decider && ruleset_asks(run->gate.ruleset);
    prompt_queue_set_patience(run->gate.ruleset->limits[LIMIT_ASK]);
    if (spawn_has_pty(run))
        self_protection_hide(run->guard, terminal_outer_path(),
                             run->may_ask ? "the terminal that questions are answered on"
                                          : "the terminal that output is relayed to");
    if (!decider)
        return 0;
    decider_each_file(decider, guard_decider_file, run->guard);
    return decider_start(decider, run->options->agent, error);
}

int prepare_rewrites(struct run *run, struct error *error)
{
    const struct rewrites *rewrites = run->options->rewrites;
    const struct ruleset *ruleset = run->gate.ruleset;
    bool traces = false;

    if (run->options->observing || ruleset->rewrite_count == 0)
        return 0;
    for (size_t i = 0; i < ruleset->rewrite_count; i++)
        traces |= ruleset->rewrites[i].kind != REWRITE_HOST;
    if (traces && !features.ptrace)
        return error_set(error, EPERM,
                         "rewriting paths or commands needs ptrace, which is refused here");
    run->gate.rewrites = rewrites;
    return scratch_prepare(&run->gate, run->options->user, run->options->session, run->guard,
                           error);
}

int prepare_folders(struct run *run, struct error *error)
{
    if (!run->options->user)
        own_tmpdir_provide(&run->gate, &run->environment);
    if (!run->gate.observing)
        own_servers_provide(run->gate.ruleset, audit_id(run->gate.audit), &run->environment);
    return caches_prepare(run, run->guard, error);
}

int prepare_ssh(struct run *run, struct error *error)
{
    struct gate *gate = &run->gate;
    int result = gate->observing ? 0 : ssh_settings_read(gate, error);

    if (result < 0 || !gate->ssh)
        return result;
    result = ssh_agent_start(gate, run->guard, run->options->quiet, error);
    if (result == 0)
        environment_replace(&run->environment, SSH_AGENT_VARIABLE, gate->ssh_agent->path);
    return result;
}

int prepare_files(struct run *run, struct error *error)
{
    (void)error;
    if (run->options->fast)
        fast_prepare(&run->gate, run->guard, &run->fast_trees, run->options->quiet);
    undo_store_begin(run, &run->inheritance);
    guarding_begin(&run->gate);
    return 0;
}
