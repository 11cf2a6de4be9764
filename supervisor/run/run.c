/* One supervised run, from its rules to its end record. */
#include "supervisor/run/run.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/mount_table.h"
#include "preload/protocol.h"
#include "rules/load.h"
#include "supervisor/calls/file/preload.h"
#include "supervisor/calls/file/sharing.h"
#include "supervisor/calls/guarded/guarding.h"
#include "supervisor/calls/syscall_rules.h"
#include "supervisor/gate/denials.h"
#include "supervisor/gate/fast_reads.h"
#include "supervisor/gate/process_log.h"
#include "supervisor/gate/stacks.h"
#include "supervisor/network/parser.h"
#include "supervisor/network/proxy.h"
#include "supervisor/network/relay.h"
#include "supervisor/network/stub.h"
#include "supervisor/notify/serve.h"
#include "supervisor/prompt/control.h"
#include "supervisor/prompt/decider.h"
#include "supervisor/prompt/queue.h"
#include "supervisor/prompt/terminal.h"
#include "supervisor/resolve/claims.h"
#include "supervisor/resolve/temp.h"
#include "supervisor/run/account.h"
#include "supervisor/run/caches.h"
#include "supervisor/run/fast.h"
#include "supervisor/run/limit_notices.h"
#include "supervisor/run/own_tmpdir.h"
#include "supervisor/run/parent_socket.h"
#include "supervisor/run/redacting.h"
#include "supervisor/run/scratch.h"
#include "supervisor/run/spawn.h"
#include "supervisor/run/undo_store.h"
#include "supervisor/run/watch.h"
#include "supervisor/tracee/features.h"
#include "supervisor/tracee/stack.h"
#include "supervisor/tracee/tree.h"
#include "supervisor/workers/pool.h"

/* Opened now, and guarded, so that the run can neither redirect it nor write it first. */
static int open_result(struct run *run, struct self_protection *guard, const char *cwd,
                       struct error *error)
{
    const char *path = run->options->result;

    if (!path)
        return 0;
    run->result_file =
        or_errno(open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0666));
    if (run->result_file < 0)
        return error_system(error, run->result_file, "cannot write the result to %s", path);

    AUTO_FREE char *absolute = must_format("%s/%s", path[0] == '/' ? "" : cwd, path);
    struct stat status;
    if (fstat(run->result_file, &status) == 0 && S_ISREG(status.st_mode))
        self_protection_keep(guard, absolute, "the run's result");
    return 0;
}

static void guard_decider_file(const char *path, void *guard)
{
    self_protection_keep(guard, path, "the decider");
}

/* Whatever answers questions must be out of the run's reach. */
static int prepare_questions(struct run *run, struct self_protection *guard, struct error *error)
{
    const char *decider = run->options->observing ? NULL : run->options->decider;

    run->may_ask = !run->options->observing && !decider && ruleset_asks(run->gate.ruleset);
    prompt_queue_set_patience(run->gate.ruleset->limits[LIMIT_ASK]);
    if (spawn_has_pty(run))
        self_protection_hide(guard, terminal_outer_path(),
                             run->may_ask ? "the terminal that questions are answered on"
                                          : "the terminal that output is relayed to");
    if (!decider)
        return 0;
    decider_each_file(decider, guard_decider_file, guard);
    return decider_start(decider, error);
}

static int prepare_rewrites(struct run *run, struct self_protection *guard, struct error *error)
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
    return scratch_prepare(&run->gate, run->options->user, guard, error);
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
    proxy_read(run->environment.variables);
    if (run->options->redact)
        redacting_start(&run->environment);
}

static void prepare_temp_folders(struct run *run)
{
    temp_prepare(run->gate.ruleset, run->gate.policy);
    if (!run->options->user)
        own_tmpdir_provide(run->gate.ruleset, run->gate.policy, &run->environment);
}

static int open_evidence(struct run *run, const char *cwd, struct error *error)
{
    struct gate *gate = &run->gate;
    int result = audit_create(run->options->log, &gate->audit, error);

    if (result < 0)
        return result;

    struct self_protection *guard =
        self_protection_create(gate->ruleset, gate->observing ? NULL : gate->policy);
    gate->guard = guard;
    self_protection_keep(guard, audit_path(gate->audit), "the run's log");
    evidence_guard(guard);
    prepare_environment(run);
    syscall_rules_prepare(gate->ruleset, gate->policy);
    denials_prepare(gate->ruleset->workspace, gate->ruleset->home, !run->options->quiet);
    result = open_result(run, guard, cwd, error);
    if (result == 0)
        result = prepare_rewrites(run, guard, error);
    if (result == 0)
        prepare_temp_folders(run);
    if (result == 0)
        result = caches_prepare(run, guard, error);
    if (result == 0)
        result = prepare_questions(run, guard, error);
    if (result == 0 && run->options->fast)
        fast_prepare(gate, guard, run->options->quiet);
    return result;
}

/* What can be done while the command is being forked and confined. */
static int prepare_to_serve(struct run *run, struct error *error)
{
    mount_table_load();
    /* A run with no folder in the state folder has been told so. */
    if (claims_join(error) < 0 && audit_folder(run->gate.audit))
        say("other runs can move folders while this one uses them: %s", error->text);

    int result = pool_prepare(serve, &run->gate);

    if (result == 0)
        result = process_log_start(&run->gate);
    if (result < 0)
        return error_system(error, result, "cannot start a worker");
    control_open(run->gate.audit);
    preload_prepare();
    account_draft(run);
    return 0;
}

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

/* Returns the wire to the keeper. Until the pool starts, the command cannot get past its exec. */
static int start(struct run *run, struct error *error)
{
    struct inheritance inheritance = {0};

    if (prctl(SYSGATE_PRCTL, SYSGATE_PRESENT, 0, 0, 0) == 1)
        return error_set(error, EBUSY, "already inside a sysgate run, and runs cannot be nested");
    if (parent_socket_claim(run->options, error) < 0)
        return -EBADF;
    survive_size_limit();
    spawn_take_stock(&inheritance);

    AUTO_FREE __attribute__((unused)) int *inherited = inheritance.fds;
    AUTO_FREE char *cwd = getcwd(NULL, 0);
    int result = evidence_claim(&run->options->evidence, cwd ? cwd : "", &inheritance, error);
    if (result == 0)
        result = features_probe(error);
    if (result == 0)
        result = stacks_start(run->options->stacks, error);
    if (result == 0)
        result = spawn_prepare_limits(run, error);
    if (result == 0)
        result = open_evidence(run, cwd ? cwd : "", error);
    if (result == 0) {
        undo_store_begin(run, &inheritance);
        guarding_begin(&run->gate);
    }

    AUTO_CLOSE int wire = result < 0 ? result : spawn(run, &inheritance, error);
    if (wire < 0)
        return wire;
    result = prepare_to_serve(run, error);
    if (result == 0)
        result = spawn_await(run, wire, error);
    if (result == 0)
        result = evidence_start(run->gate.audit, error);
    if (result == 0)
        result = parent_socket_await_start(run, error);
    if (result < 0)
        return result;
    result = account_start(run, cwd);
    if (result < 0)
        return error_system(error, result, "cannot write the log %s", audit_path(run->gate.audit));
    result = run->options->decider && !run->options->observing ? decider_attend() : 0;
    if (result == 0)
        result = parent_socket_hold(run);
    if (result == 0)
        result = fast_reads_start(&run->gate);
    if (result == 0)
        result = pool_start();
    if (result < 0)
        return error_system(error, result, "cannot start a worker");
    return take_descriptor(&wire);
}

/* `result` is how watching it went, with `error` set if badly. */
static int finish(struct run *run, int result, struct error *error)
{
    pool_stop();
    guarding_finish(&run->held);
    claims_leave();
    fast_reads_collect(&run->gate);
    relays_stop();
    stubs_stop();
    parsers_stop();
    processes_settle(run->status);
    gate_close(&run->gate);
    undo_store_seal(run);
    run->ended = clock_milliseconds();

    int written = account_end(run, result < 0 ? error->text : NULL);
    if (written < 0)
        result = error_system(error, written, "the run was stopped: cannot write the log %s",
                              audit_path(run->gate.audit));
    control_close();
    parent_socket_release(run);
    written = account_result(run, result < 0 ? error->text : NULL);
    if (written < 0 && result == 0)
        result =
            error_system(error, written, "cannot write the result to %s", run->options->result);
    if (!run->options->quiet)
        account_summary(run);
    if (!run->options->quiet)
        sharing_summarize(&run->gate);
    evidence_finish(run->gate.audit);
    limit_notices_announce(run, true);
    undo_store_end(run, result < 0 || account_status(run) != 0);
    redacting_stop();
    return result < 0 ? error_report(error) : account_status(run);
}

int run_command(const struct run_options *options, const struct ruleset *ruleset,
                const struct policy *policy)
{
    /* Static, because a worker that is stuck in the kernel may outlast this function. */
    static struct run run;
    struct error error;

    run = (struct run){
        .options = options,
        .gate = {.ruleset = ruleset,
                 .policy = policy,
                 .observing = options->observing,
                 .closing = PTHREAD_RWLOCK_INITIALIZER},
        .result_file = -1,
        .started = clock_milliseconds(),
        .status = SIGKILL,
    };

    int wire = start(&run, &error);
    int result = wire < 0 ? wire : watch_run(&run, wire, &error);
    bool started = wire >= 0;

    /* That tells the keeper to kill whatever is left. If it is dead itself, the tree is here now.
     */
    close_descriptor(&wire);
    stack_finish();
    tree_end_with_keeper();
    prompt_queue_close();
    terminal_close();
    decider_stop();
    scratch_remove();
    caches_end();
    result = watch_settle(&run, result, &error);
    if (started)
        return finish(&run, result, &error);
    control_close();
    evidence_abandon();
    redacting_stop();
    if (run.gate.audit)
        audit_discard(run.gate.audit);
    return error_report(&error);
}
