/* What a run says of itself. */
#include "supervisor/run/account.h"

#include <inttypes.h>
#include <sys/param.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "audit/state_size.h"
#include "base/clock.h"
#include "base/disk.h"
#include "base/file.h"
#include "base/heap.h"
#include "base/home.h"
#include "base/json.h"
#include "base/json_exact.h"
#include "base/memory.h"
#include "supervisor/gate/denials.h"
#include "supervisor/gate/settle.h"
#include "supervisor/gate/steps.h"
#include "supervisor/limits/cgroup.h"
#include "supervisor/limits/growth.h"
#include "supervisor/limits/output.h"
#include "supervisor/limits/usage.h"
#include "supervisor/masked/copies.h"
#include "supervisor/run/limit_notices.h"
#include "supervisor/run/undo_store.h"
#include "supervisor/tracee/features.h"

enum {
    MOST_SUMMARY_LINES = 8,
    LOSS_BYTES = 64 << 10,
    FEW_LOSS_BYTES = 256, /* in a log that has a limit */
    MOST_HELD_NAMED = 4,
    USUAL_RULE_BYTES = 200,
};

static void add_protections(struct buffer *out)
{
    json_begin_object(out, "protections");
    json_add_boolean(out, "seccomp", true);
    json_add_integer(out, "landlock", features.landlock);
    json_add_boolean(out, "signal_scope", features.signal_scope);
    json_add_boolean(out, "killable", features.killable);
    json_add_boolean(out, "ptrace", features.ptrace);
    json_add_boolean(out, "pidfd_getfd", features.getfd);
    json_end_object(out);
}

static void add_cgroup(struct buffer *out)
{
    json_begin_array(out, "cgroup");
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
        if (cgroup_holds(limit))
            json_add_text(out, NULL, limit_name(limit));
    json_end_array(out);
}

/* From the file alone: the name service would load modules and open sockets, on every start. */
static void add_user(struct buffer *out)
{
    AUTO_FREE char *name = home_user_name(getuid());

    json_add_text(out, "user", name);
    json_add_integer(out, "uid", getuid());
}

int account_start(const struct run *run)
{
    const struct run_options *options = run->options;
    AUTO_BUFFER struct buffer more = {0};
    AUTO_FREE char *home = home_folder();
    AUTO_FREE char *real_home = home ? realpath(home, NULL) : NULL;
    size_t size = run->gate.ruleset->rule_count * USUAL_RULE_BYTES;
    struct utsname system = {0};

    heap_expect(2 * size); /* the log's line is a copy */
    buffer_reserve(&more, MIN(size, AUDIT_LINE_LIMIT));
    uname(&system);
    json_add_integer(&more, "format", AUDIT_FORMAT);
    json_add_text(&more, "id", audit_id(run->gate.audit));
    json_add_text(&more, "version", options->version);
    json_add_text(&more, "mode", options->observing ? "observe" : "run");
    json_add_texts(&more, "command", options->command);
    json_add_text(&more, "workspace", run->gate.ruleset->workspace);
    if (options->session)
        json_add_text(&more, "session", options->session);
    json_add_text(&more, "home", real_home);
    add_user(&more);
    if (options->user) {
        json_begin_object(&more, "as");
        json_add_text(&more, "user", options->user->name);
        json_add_integer(&more, "uid", options->user->identity.uid);
        json_add_integer(&more, "gid", options->user->identity.gid);
        json_end_object(&more);
    }
    json_add_texts(&more, "withheld", run->environment.withheld);
    json_add_text(&more, "host", system.nodename);
    json_add_text(&more, "kernel", system.release);
    add_protections(&more);
    if (run->gate.fast)
        json_add_boolean(&more, "fast", true);
    if (options->is_housekeeping)
        json_add_boolean(&more, "housekeeping", true);
    if (options->steps)
        json_add_boolean(&more, "steps", true);
    add_cgroup(&more);
    json_add_boolean(&more, "undo", !options->undo.off);
    options->describe_rules(&more, run->gate.ruleset);

    const struct record record = {
        .op = "start", .argv = options->command, .cwd = run->cwd, .summary = more.data};
    return audit_append(run->gate.audit, &record);
}

int account_status(const struct run *run)
{
    int for_limit = limit_exit_status(usage_outcome());

    if (for_limit)
        return for_limit;
    return WIFSIGNALED(run->status) ? EXIT_SIGNAL_BASE + WTERMSIG(run->status)
                                    : WEXITSTATUS(run->status);
}

bool account_has_failed(const struct run *run)
{
    int number = WIFSIGNALED(run->status) ? WTERMSIG(run->status) : 0;

    return run->status != 0 && !limit_exit_status(usage_outcome()) && number != SIGHUP &&
           number != SIGINT && number != SIGTERM && number != SIGKILL && number != SIGPIPE;
}

static int64_t milliseconds(struct timeval time)
{
    return time.tv_sec * 1000 + time.tv_usec / 1000;
}

static void add_usage(struct buffer *out, const struct run *run)
{
    const struct tally *tally = usage_tally();

    json_begin_object(out, "usage");
    json_add_integer(out, "wall_ms", run->ended - run->started);
    json_add_integer(out, "user_ms", milliseconds(run->usage.ru_utime));
    json_add_integer(out, "system_ms", milliseconds(run->usage.ru_stime));
    json_add_integer(out, "max_rss_kb", run->usage.ru_maxrss);
    json_add_integer(out, "peak_memory_kb", tally->peak_memory / 1024);
    json_add_integer(out, "written_bytes", tally->written);
    json_add_integer(out, "processes", MAX(tally->processes, run->gate.processes));
    json_end_object(out);
}

static void add_outcome(struct buffer *out, const struct run *run, const char *failure)
{
    enum limit limit = usage_outcome();

    json_add_integer(out, "exit", failure ? EXIT_OWN_FAILURE : account_status(run));
    if (WIFSIGNALED(run->status))
        json_add_integer(out, "signal", WTERMSIG(run->status));
    else
        json_add_raw(out, "signal", "null");
    json_add_text(out, "limit", limit < LIMIT_COUNT ? limit_name(limit) : NULL);
    if (failure)
        json_add_text(out, "failure", failure);
    if (run->leftovers.count)
        json_add_integer(out, "background_ended", run->leftovers.count);
    if (undo_store_reverts(run, failure || account_status(run) != 0))
        json_add_boolean(out, "reverts", true);
    add_usage(out, run);
}

/* As audit/totals.h defines them. */
static void add_totals(struct buffer *out, const struct gate *gate, uint64_t records)
{
    json_begin_object(out, "totals");
    json_add_integer(out, "records", (int64_t)records);
    json_add_integer(out, "calls", (int64_t)(gate->allowed + gate->denied));
    json_add_integer(out, "allowed", (int64_t)gate->allowed);
    json_add_integer(out, "denied", (int64_t)(gate->denied - gate->probes));
    json_add_integer(out, "would_stop", (int64_t)gate->unenforced);
    json_add_integer(out, "probes", (int64_t)gate->probes);
    json_end_object(out);
}

int account_end(const struct run *run, const char *failure)
{
    AUTO_BUFFER struct buffer more = {0};

    growth_finish();
    limit_notices_record(run);
    add_outcome(&more, run, failure);
    undo_store_add_unsaved(&more, run, usage_limit(LIMIT_LOG) ? FEW_LOSS_BYTES : LOSS_BYTES);
    evidence_settle(run->gate.audit, &more);
    add_totals(&more, &run->gate, audit_count(run->gate.audit) + 1);
    return audit_append(run->gate.audit, &(struct record){.op = "end", .summary = more.data});
}

static void add_denial(struct buffer *out, const struct denial *denial)
{
    AUTO_FREE char *both = must_format("%s; %s", denial->why ?: "", denial->reason ?: "");

    json_begin_object(out, NULL);
    json_add_text(out, "kind", denial->kind);
    json_add_exact(out, "subject", denial->subject);
    json_add_text(out, "rule", denial->rule);
    json_add_text(out, "program", denial->program);
    json_add_integer(out, "count", (int64_t)denial->count);
    if (!denial->count)
        json_add_boolean(out, "probe", true);
    json_add_text(out, "remedy", denial->remedy);
    json_add_text(out, "reason", denial->reason && denial->why ? both : denial->reason ?: denial->why);
    json_end_object(out);
}

static void add_denials(struct buffer *out, const struct gate *gate)
{
    uint64_t unlisted = gate->denied - gate->probes;
    const struct denial *denial;

    json_begin_array(out, "denied");
    for (size_t i = 0; (denial = denials_at(i)); i++) {
        if (denial->enforced) {
            add_denial(out, denial);
            unlisted -= MIN(unlisted, denial->count);
        }
    }
    json_end_array(out);
    if (unlisted)
        json_add_integer(out, "denied_unlisted", (int64_t)unlisted);
}

/* Masked, as a path may hold a secret. */
static void add_held(struct buffer *out, const struct run *run)
{
    json_begin_array(out, "held");
    for (size_t i = 0; i < run->held.count; i++) {
        struct held held = run->held.items[i];
        AUTO_FREE char *path = gate_masked(&run->gate, held.path);

        held.path = path;
        json_begin_object(out, NULL);
        held_add_members(out, &held);
        json_end_object(out);
    }
    json_end_array(out);
}

int account_result(const struct run *run, const char *failure)
{
    AUTO_BUFFER struct buffer out = {0};

    if (run->result_file < 0)
        return 0;
    json_begin_object(&out, NULL);
    json_add_text(&out, "id", audit_id(run->gate.audit));
    add_outcome(&out, run, failure);
    if (run->exec_error)
        json_add_text(&out, "exec_error", strerrorname_np(run->exec_error));
    undo_store_add_unsaved(&out, run, LOSS_BYTES);
    add_totals(&out, &run->gate, audit_count(run->gate.audit));
    add_denials(&out, &run->gate);
    add_held(&out, run);
    copies_add_to_result(&out, &run->gate);
    json_add_text(&out, "log", audit_path(run->gate.audit));
    json_add_text(&out, "digest", audit_digest(run->gate.audit));
    json_end_object(&out);
    buffer_add_byte(&out, '\n');
    return file_write_all(run->result_file, out.data, out.length);
}

/* Those that got no notice: too many came at once, only their process was told, or nothing was
 * enforced. */
static void list_unnoticed(void)
{
    const struct denial *denial;
    size_t listed = 0;

    for (size_t i = 0; (denial = denials_at(i)); i++) {
        if (denial->noticed || ++listed > MOST_SUMMARY_LINES)
            continue;

        AUTO_FREE char *description = denial_describe(denial);
        say("  %s %s", denial->enforced ? "denied" : "would stop", description);
    }
    if (listed > MOST_SUMMARY_LINES)
        say("  and %zu%s more", listed - MOST_SUMMARY_LINES,
            denials_at(MOST_DENIALS - 1) ? " or" : "");
}

static void mention_state_size(void)
{
    AUTO_BUFFER struct buffer size = {0};
    uint64_t bytes = state_size_to_report();

    if (!bytes)
        return;
    disk_add_size(&size, bytes);
    say("the state folder has grown to %s; to see what can go: sysgate gc --dry-run", size.data);
}

static void list_held(const struct run *run)
{
    AUTO_BUFFER struct buffer names = {0};
    size_t count = run->held.count;

    for (size_t i = 0; i < MIN(count, MOST_HELD_NAMED); i++) {
        AUTO_FREE char *path = gate_masked(&run->gate, run->held.items[i].path);
        AUTO_FREE char *shown = denials_shorten(path);

        buffer_format(&names, "%s%s", i ? ", " : "", shown);
    }
    if (count > MOST_HELD_NAMED)
        buffer_format(&names, " and %zu more", count - MOST_HELD_NAMED);

    AUTO_FREE char *filtered = output_filtered(buffer_text(&names));
    if (count)
        say("%zu change%s held, and not in place: %s; to review %s: sysgate apply %s", count,
            count == 1 ? " is" : "s are", filtered, count == 1 ? "it" : "them",
            audit_id(run->gate.audit));
}

static void mention_leftovers(const struct run *run)
{
    AUTO_BUFFER struct buffer text = {0};

    if (!run->leftovers.count)
        return;
    leftovers_describe(&run->leftovers, &text);

    AUTO_FREE char *masked = gate_masked(&run->gate, text.data);
    AUTO_FREE char *filtered = output_filtered(masked);
    say("ended %s, since nothing outlives the command", filtered);
}

static void mention_steps(const struct gate *gate)
{
    uint32_t count = steps_divide(gate->steps) ? steps_count(gate->steps) : 0;

    if (count)
        say("%" PRIu32 " step%s; to review %s: sysgate steps %s", count, count == 1 ? "" : "s",
            count == 1 ? "it" : "them", audit_id(gate->audit));
}

void account_summary(const struct run *run)
{
    const struct gate *gate = &run->gate;
    const char *id = audit_id(gate->audit);
    uint64_t calls = gate->allowed + gate->denied, denied = gate->denied - gate->probes;
    bool names_withheld = run->environment.withheld[0] && account_has_failed(run);
    AUTO_BUFFER struct buffer counts = {0};

    if (denied)
        buffer_format(&counts, ", %" PRIu64 " denied", denied);
    if (gate->unenforced)
        buffer_format(&counts, ", %llu that the rules would stop", gate->unenforced);
    if (names_withheld) {
        buffer_add_text(&counts, ", ");
        environment_describe(&run->environment, gate->policy, &counts);
    }
    bool is_wanted = counts.length || isatty(STDERR_FILENO);

    copies_repeat_notices(gate);
    if (is_wanted)
        say("%" PRIu64 " call%s%s; to see %s: sysgate log %s%s", calls, calls == 1 ? "" : "s",
            buffer_text(&counts), names_withheld ? "the calls" : "them",
            denied || gate->unenforced ? "--denied " : "", id);
    list_unnoticed();
    if (is_wanted)
        mention_steps(gate);
    mention_leftovers(run);
    mention_state_size();
    list_held(run);
}
