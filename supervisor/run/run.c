/* One supervised run, from its rules to its end record. */
#include "supervisor/run/run.h"

#include <signal.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/mount_table.h"
#include "supervisor/calls/file/preload.h"
#include "supervisor/calls/file/sharing.h"
#include "supervisor/calls/guarded/guarding.h"
#include "supervisor/gate/denials.h"
#include "supervisor/gate/fast_reads.h"
#include "supervisor/gate/process_log.h"
#include "supervisor/masked/copies.h"
#include "supervisor/masked/keys.h"
#include "supervisor/network/opened.h"
#include "supervisor/network/parser.h"
#include "supervisor/network/relay.h"
#include "supervisor/network/stub.h"
#include "supervisor/notify/courier.h"
#include "supervisor/notify/serve.h"
#include "supervisor/prompt/control.h"
#include "supervisor/prompt/decider.h"
#include "supervisor/prompt/queue.h"
#include "supervisor/prompt/terminal.h"
#include "supervisor/resolve/cache.h"
#include "supervisor/resolve/claims.h"
#include "supervisor/resolve/view.h"
#include "supervisor/run/account.h"
#include "supervisor/run/caches.h"
#include "supervisor/run/limit_notices.h"
#include "supervisor/run/parent_socket.h"
#include "supervisor/run/prepare.h"
#include "supervisor/run/redacting.h"
#include "supervisor/run/scratch.h"
#include "supervisor/run/session.h"
#include "supervisor/run/spawn.h"
#include "supervisor/run/undo_store.h"
#include "supervisor/run/watch.h"
#include "supervisor/ssh/agent.h"
#include "supervisor/tracee/stack.h"
#include "supervisor/tracee/tree.h"
#include "supervisor/workers/pool.h"

static void halt_rewrites(struct run *run)
{
    (void)run;
    scratch_remove();
}

static void halt_folders(struct run *run)
{
    (void)run;
    caches_end();
}

static void halt_ssh(struct run *run)
{
    ssh_agent_stop(run->gate.ssh_agent);
}

static void halt_questions(struct run *run)
{
    (void)run;
    prompt_queue_close();
    terminal_close();
    decider_stop();
}

static void finish_files(struct run *run)
{
    undo_store_seal(run);
}

static int start_command(struct run *run, struct error *error)
{
    run->wire = spawn(run, &run->inheritance, error);
    return run->wire < 0 ? run->wire : 0;
}

/* It has only to exit, which the end of the run need not wait for. */
static bool keeper_is_leaving(const struct run *run)
{
    return run->has_ended && !run->on_pty;
}

/* The keeper kills whatever is left when the wire closes. If it is dead, the tree is here now. */
static void halt_command(struct run *run)
{
    close_descriptor(&run->wire);
    stack_finish();
    if (!keeper_is_leaving(run))
        tree_end_with_keeper();
}

static int explain_worker(int result, struct error *error)
{
    return result < 0 ? error_system(error, result, "cannot start a worker") : 0;
}

/* What can be done while the command is being forked and confined. */
static int start_services(struct run *run, struct error *error)
{
    mount_table_load();
    /* A run with no folder in the state folder has been told so. */
    if (claims_join(error) < 0 && audit_folder(run->gate.audit))
        say("other runs can move folders while this one uses them: %s", error->text);

    int result = pool_prepare(serve, &run->gate) ?: process_log_prepare(&run->gate);
    if (result < 0)
        return explain_worker(result, error);
    control_open(run->gate.audit);
    return 0;
}

static void finish_services(struct run *run)
{
    claims_leave();
    fast_reads_collect(&run->gate);
    relays_stop();
    opened_stop();
    stubs_stop();
    parsers_stop();
    processes_settle(run->status);
    gate_close(&run->gate);
}

/* Written while the kernel compiles the filter, and discarded if the run then fails to start. */
static int start_log(struct run *run, struct error *error)
{
    int result = evidence_sign(run->gate.audit, error);

    if (result < 0)
        return result;
    result = account_start(run);
    if (result < 0)
        return error_system(error, result, "cannot write the log %s", audit_path(run->gate.audit));
    return 0;
}

/* Nobody hears of a run until its command is confined. */
static int announce(struct run *run, struct error *error)
{
    int result = spawn_await(run, run->wire, error);

    if (result == 0)
        result = evidence_start(run->gate.audit, error);
    if (result == 0)
        result = parent_socket_await_start(run, error);
    return result ?: session_join(run, error);
}

/* Files from before the run are told by their times, so the run's own must get later ones. */
static int await_file_clock(struct run *run, struct error *error)
{
    struct gate *gate = &run->gate;

    (void)error;
    while (clock_files_us() < gate->began_us) {
        int64_t now = clock_calendar_us(); /* the clock may have been set back */

        gate->began_us = MIN(gate->began_us, now);
        usleep(250);
    }
    return 0;
}

/* Until the pool starts, the command cannot get past its exec. */
static int start_workers(struct run *run, struct error *error)
{
    int result = run->options->decider && !run->options->observing ? decider_attend() : 0;

    undo_store_serve();
    if (result == 0)
        result = parent_socket_hold(run);
    if (result == 0)
        result = fast_reads_start(&run->gate);
    if (result == 0)
        session_await_follower(run);
    return explain_worker(result ?: pool_start(), error);
}

/* What the kernel's exec of the command leaves time for. */
static int follow_command(struct run *run, struct error *error)
{
    preload_prepare(&run->gate);

    int result = explain_worker(process_log_follow() ?: session_serve(run), error);
    return result ?: watch_run(run, run->wire, error);
}

static void finish_workers(struct run *run)
{
    pool_stop();
    courier_stop();
    guarding_finish(&run->gate, &run->held);
    keys_finish(run->gate.masks);
}

/*
 * The parts of a run start from the top down, and stop from the bottom up, in two passes. Each that
 * was begun is halted, which leaves no process of the run alive. Then, if all had started, each
 * finishes what it still has to record.
 */
static const struct part {
    int (*start)(struct run *run, struct error *error);
    void (*halt)(struct run *run);
    void (*finish)(struct run *run);
} parts[] = {
    {prepare_process, NULL, NULL},
    {prepare_kernel, NULL, NULL},
    {prepare_gate, NULL, NULL},
    {prepare_labels, NULL, NULL},
    {prepare_steps, NULL, NULL},
    {prepare_result, NULL, NULL},
    {session_prepare, NULL, NULL},
    {prepare_rewrites, halt_rewrites, NULL},
    {prepare_folders, halt_folders, NULL},
    {prepare_ssh, halt_ssh, NULL},
    {prepare_questions, halt_questions, NULL},
    {prepare_files, NULL, finish_files},
    {start_command, halt_command, NULL},
    {start_services, NULL, finish_services},
    {start_log, NULL, NULL},
    {announce, NULL, NULL},
    {await_file_clock, NULL, NULL},
    {start_workers, NULL, finish_workers},
};

/* Writes the end record and the result. `result` is how the run went, with `error` set if badly. */
static int conclude(struct run *run, int result, struct error *error)
{
    run->ended = clock_milliseconds();
    if (result == 0 && account_has_failed(run))
        denials_blame_probes(0, run->gate.allowed + run->gate.denied);

    int written = account_end(run, result < 0 ? error->text : NULL);
    if (written < 0)
        result = error_system(error, written, "the run was stopped: cannot write the log %s",
                              audit_path(run->gate.audit));
    control_close();
    session_leave(run);
    parent_socket_release(run);
    written = account_result(run, result < 0 ? error->text : NULL);
    if (written < 0 && result == 0)
        result =
            error_system(error, written, "cannot write the result to %s", run->options->result);
    if (!run->options->quiet)
        account_summary(run);
    if (!run->options->quiet)
        sharing_summarize(&run->gate);
    if (!run->options->quiet && account_has_failed(run))
        copies_summarize(&run->gate);
    evidence_finish(run->gate.audit);
    limit_notices_announce(run, true);
    undo_store_end(run, result < 0 || account_status(run) != 0);
    redacting_stop();
    return result < 0 ? error_report(error) : account_status(run);
}

/* A run that never started leaves no log. */
static int abandon(struct run *run, const struct error *error)
{
    control_close();
    session_leave(run);
    undo_store_abandon();
    evidence_abandon();
    redacting_stop();
    if (run->gate.audit)
        audit_discard(run->gate.audit);
    return parent_socket_refuse(run->options->tether, REFUSAL_START, error);
}

int run_command(const struct run_options *options, const struct ruleset *ruleset,
                const struct policy *policy)
{
    /* Static, because a worker that is stuck in the kernel may outlast this function. */
    static struct run run;
    struct error error;
    size_t begun = 0;
    int result = 0;

    run = (struct run){
        .options = options,
        .gate = {.ruleset = ruleset,
                 .policy = policy,
                 .files = {.views = views_create(), .caches = caches_create()},
                 .masks = masks_create(policy, options->vault),
                 .vault = options->vault,
                 .observing = options->observing,
                 .grants = grants_create(),
                 .host_names = host_names_create(),
                 .closing = PTHREAD_RWLOCK_INITIALIZER},
        .wire = -1,
        .result_file = -1,
        .peer_socket = -1,
        .started = clock_milliseconds(),
        .status = SIGKILL,
    };

    while (result == 0 && begun < COUNT_OF(parts))
        result = parts[begun++].start(&run, &error);

    bool started = result == 0;
    if (started)
        result = follow_command(&run, &error);
    for (size_t i = begun; i-- > 0;)
        if (parts[i].halt)
            parts[i].halt(&run);
    result = watch_settle(&run, result, &error);
    if (!started)
        return abandon(&run, &error);
    for (size_t i = begun; i-- > 0;)
        if (parts[i].finish)
            parts[i].finish(&run);

    int status = conclude(&run, result, &error);
    if (keeper_is_leaving(&run))
        tree_end_with_keeper();
    return status;
}
