/* The one gate: what becomes of a ruling, and the record of it. */
#include "supervisor/gate/gate.h"

#include <limits.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/advice.h"
#include "supervisor/gate/denials.h"
#include "supervisor/gate/facts.h"
#include "supervisor/gate/process_log.h"
#include "supervisor/gate/settle.h"
#include "supervisor/gate/stacks.h"
#include "supervisor/gate/steps.h"
#include "supervisor/tracee/tree.h"
#include "supervisor/workers/pool.h"

static const char unreadable_reason[] =
    "the kernel does not let sysgate look into this process, so its calls cannot be judged";

void inquiry_clear(struct inquiry *inquiry)
{
    buffer_free(&inquiry->approval.once);
    buffer_free(&inquiry->uncovered);
    asking_free(inquiry->pending);
    free(inquiry->host);
    free(inquiry->method);
    free(inquiry->url);
    free(inquiry->command);
    free(inquiry->subject);
    free(inquiry->remedy);
    free(inquiry->reason);
    *inquiry = (struct inquiry){.gate = inquiry->gate, .thread = inquiry->thread};
}

static void name_denial(struct inquiry *inquiry, const char *subject, char *remedy)
{
    free(inquiry->subject);
    free(inquiry->remedy);
    inquiry->subject = must_copy(subject);
    inquiry->remedy = remedy;
}

int gate_grant(struct inquiry *inquiry, const char *rule)
{
    if (!inquiry->record.rule)
        inquiry->record.rule = rule;
    return 0;
}

int gate_refuse(struct inquiry *inquiry, int code, const char *rule, const char *reason)
{
    struct record *record = &inquiry->record;

    record->verdict = verdict_name(VERDICT_DENY);
    record->rule = rule;
    record->reason = reason;
    record->would = record->kind = inquiry->why = NULL;
    record->probe = inquiry->probing;
    free(take_pointer(&inquiry->subject));
    free(take_pointer(&inquiry->remedy));
    return -code;
}

int settle_refusal(struct inquiry *inquiry, const struct decision *decision)
{
    const struct ruling *ruling = &decision->ruling;

    inquiry->probing |= ruling->quiet;
    gate_refuse(inquiry, EACCES, ruling->rule, decision->reason);
    if (strcmp(ruling->rule, RULE_PROTECTED) == 0) {
        inquiry->record.kind = kind_name(ruling->kind);
        name_denial(inquiry, decision->name, NULL);
    }
    return -EACCES;
}

int settle_objection(struct inquiry *inquiry, const char *path, const char *rule, char *reason,
                     char *remedy)
{
    free(inquiry->reason);
    gate_refuse(inquiry, EACCES, rule, inquiry->reason = reason);
    inquiry->record.kind = kind_name(KIND_WRITE);
    name_denial(inquiry, path, remedy);
    return -EACCES;
}

int settle(struct inquiry *inquiry, const struct matter *matter, const struct ruling *ruling)
{
    struct gate *gate = inquiry->gate;
    struct record *record = &inquiry->record;
    struct buffer remedy = {0};

    /* Observing goes on past an objection; the record keeps the first of the strictest. */
    if (record->would &&
        (record->would == verdict_name(VERDICT_DENY) || ruling->verdict != VERDICT_DENY))
        return 0;

    record->probe = ruling->quiet || inquiry->probing;
    int result =
        ruling->verdict == VERDICT_ASK && !gate->observing ? ask(inquiry, matter, ruling) : -EACCES;
    if (result < 0 || !inquiry->only_checks || inquiry->approval.by)
        record->rule = ruling->rule;
    if (result == 0) {
        record->probe = false;
        return 0;
    }

    record->kind = kind_name(matter->kind);
    inquiry->why = advice_reason(ruling);
    const char *shown = settle_shown(inquiry, matter);
    policy_remedy(gate->policy, ruling, matter->kind, shown ? shown : matter->pattern, &remedy);
    name_denial(inquiry, shown ? shown : matter->subject, remedy.data);
    if (gate->observing) {
        record->would = verdict_name(ruling->verdict);
        return 0;
    }
    record->verdict = verdict_name(VERDICT_DENY);
    return result;
}

void gate_excuse(struct inquiry *inquiry, enum kind kind, const char *path)
{
    struct path_subject subject = {.path = path};
    struct ruling ruling = policy_judge_path(inquiry->gate->policy, kind, &subject);
    uint64_t inside =
        kind == KIND_WRITE ? facts_inside(inquiry->gate, inquiry->thread->label, path) : 0;

    FOR_EACH_UNDER(sections, inquiry->gate->policy, inquiry_under(inquiry)) {
        subject.inside = inside & policy_under_bit(sections);

        struct ruling narrower = policy_judge_path(sections, kind, &subject);

        if (narrower.verdict > ruling.verdict)
            ruling = narrower;
    }
    if (ruling.verdict == VERDICT_ALLOW)
        gate_grant(inquiry, ruling.rule);
    else if (!ruling.by_default)
        inquiry->record.guard = ruling.rule;
}

char *gate_masked(const struct gate *gate, const char *text)
{
    struct buffer out = {0};

    if (text)
        audit_masked(gate->audit, text, &out);
    return text ? buffer_take(&out) : NULL;
}

static const char *subject_of(const struct record *record)
{
    const char *const candidates[] = {record->path, record->name, record->host, record->addr};

    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (candidates[i])
            return candidates[i];
    return "of something unknown";
}

void gate_note_lost_privilege(const struct inquiry *inquiry, const char *path)
{
    AUTO_FREE char *subject = gate_masked(inquiry->gate, path);

    denials_add_probe(&(struct denial){
        .kind = "set-user-ID",
        .subject = subject,
        .rule = RULE_REFUSED,
        .program = "a process",
        .reason = "no process of a run gains privileges, so run it outside",
        .enforced = true,
        .pid = inquiry->thread->pid,
        .call = LONG_MAX, /* it matters for as long as the program runs */
    });
}

void gate_note_lost_rights(const struct inquiry *inquiry, const char *path, const char *reason)
{
    AUTO_FREE char *subject = gate_masked(inquiry->gate, path);

    denials_add_probe(&(struct denial){
        .kind = "its starter's rights to",
        .subject = subject,
        .rule = RULE_REFUSED,
        .program = path_base_name(inquiry->thread->exe),
        .reason = reason,
        .enforced = true,
        .pid = inquiry->thread->pid,
        .call = LONG_MAX,
    });
}

/* An agent's script that saves the shell's state fails in every run, and the agent goes on. */
static bool is_shell_snapshot(const char *path)
{
    return path && (strstr(path, "/shell-snapshots/") || strstr(path, "/shell_snapshots/"));
}

/* Libraries make these whatever the program is about, so they explain no failure. */
static bool is_background_noise(const struct record *record)
{
    return text_equal(record->op, "dns") || text_equal(record->rule, RULE_PROTECTED) ||
           text_equal(record->name ?: "", "io_uring_setup") || record->error == ENOTTY ||
           text_equal(record->rule, RULE_SSH) || record->asked || is_shell_snapshot(record->path);
}

static void report_denial(const struct inquiry *inquiry)
{
    const struct record *record = &inquiry->record;
    const char *about = subject_of(record);
    AUTO_FREE char *subject =
        gate_masked(inquiry->gate, inquiry->subject ? inquiry->subject : about);
    AUTO_FREE char *remedy = gate_masked(inquiry->gate, inquiry->remedy);
    AUTO_FREE char *reason = !record->reason ? NULL
                             : !strcmp(record->rule, RULE_PROTECTED)
                                 ? must_format("no rule can expose %s", record->reason)
                                 : must_copy(record->reason);

    (record->probe ? denials_add_probe : denials_add)(&(struct denial){
        .kind = record->kind ? record->kind : record->op,
        .subject = subject ? subject : "",
        .rule = record->rule,
        .why = inquiry->why,
        .program = *inquiry->thread->exe ? path_base_name(inquiry->thread->exe) : "a process",
        .remedy = remedy,
        .reason = reason,
        .enforced = !record->would,
        .count = !record->probe,
        .pid = record->pid,
        .label = inquiry->thread->label,
        .call = inquiry->gate->allowed + inquiry->gate->denied,
    });
}

static void count(struct gate *gate, const struct record *record)
{
    bool denied = record->verdict == verdict_name(VERDICT_DENY);

    ++*(denied ? &gate->denied : &gate->allowed);
    if (denied && record->probe)
        gate->probes++;
    if (record->would && !record->probe)
        gate->unenforced++;
}

/* Returns -ESHUTDOWN once the gate is closed. */
static int append(struct gate *gate, const struct record *record, bool counts)
{
    HOLD_TO_READ(&gate->closing);

    if (gate->closed)
        return -ESHUTDOWN;

    int result = audit_append(gate->audit, record);
    if (result < 0) {
        gate->failure = result;
        pool_ring();
    } else if (counts) {
        count(gate, record);
    }
    return result;
}

void gate_record_event(struct gate *gate, const struct record *record)
{
    append(gate, record, false);
}

static void add_approval(struct inquiry *inquiry)
{
    const struct approval *approval = &inquiry->approval;

    inquiry->record.asked = approval->by;
    if (!approval->answer)
        return;
    inquiry->record.answer = approval->answer;
    inquiry->record.scope = approval->scope;
    inquiry->record.waited_ms = stated(approval->waited);
}

/* The call itself went through, so this is a denial of its own. */
static int record_withheld_mode(struct inquiry *inquiry)
{
    struct record *record = &inquiry->record;

    *record = (struct record){.op = "chmod",
                              .pid = record->pid,
                              .exe = record->exe,
                              .path = record->path,
                              .under = record->under};
    gate_refuse(inquiry, EPERM, RULE_REFUSED, inquiry->mode_withheld);
    record->step = steps_place(inquiry->gate->steps, inquiry->thread, record);

    int failure = append(inquiry->gate, record, true);
    if (failure == 0)
        report_denial(inquiry);
    return failure;
}

int gate_record(struct inquiry *inquiry, long result)
{
    struct record *record = &inquiry->record;
    struct thread *thread = inquiry->thread;

    if (!record->op)
        return 0;
    if (thread->unreadable && result < 0)
        gate_refuse(inquiry, EACCES, RULE_REFUSED, unreadable_reason);

    bool denied = record->verdict == verdict_name(VERDICT_DENY);
    if (!record->verdict)
        record->verdict = inquiry->rewritten_by ? "rewrite" : verdict_name(VERDICT_ALLOW);
    if (!denied && inquiry->rewritten_by)
        record->rule = inquiry->rewritten_by;
    gate_grant(inquiry, RULE_FAILED);
    record->pid = thread->pid;
    record->under = label_commands(thread->label);
    record->exe = *thread->exe ? thread->exe : NULL;
    if (!inquiry->outcome_known)
        record->error = result < 0 ? (int)-result : 0;
    add_approval(inquiry);
    record->stack = stacks_trace(inquiry);
    record->step = steps_place(inquiry->gate->steps, thread, record);
    bool first = process_log_introduce(inquiry);

    int failure = append(inquiry->gate, record, true);
    if (first) {
        process_introduced(thread->process);
        inquiry->gate->processes++;
    }
    if (failure == 0 &&
        (record->probe ? denied && !is_background_noise(record) : denied || record->would))
        report_denial(inquiry);
    if (failure == 0 && inquiry->mode_withheld && result >= 0)
        failure = record_withheld_mode(inquiry);
    if (inquiry->ends_run)
        tree_kill_all();
    return failure;
}

void gate_record_reported(struct gate *gate, const struct thread *process, const char *path,
                          int error)
{
    struct ruling ruling =
        policy_judge_path(gate->policy, KIND_READ, &(struct path_subject){.path = path});
    bool allowed = ruling.verdict == VERDICT_ALLOW;
    const struct record record = {
        .op = "open",
        .pid = process->pid,
        .step = steps_of_job(gate->steps, process->job),
        .exe = process->exe,
        .under = label_commands(process->label),
        .path = path,
        .access = "read",
        .verdict = verdict_name(VERDICT_ALLOW),
        .rule = allowed ? ruling.rule
                : error ? RULE_FAILED
                        : RULE_REPORTED,
        .guard = !allowed && error && !ruling.by_default ? ruling.rule : NULL,
        .error = error,
        .via = "preload",
    };

    append(gate, &record, true);
}

void gate_close(struct gate *gate)
{
    HOLD_TO_WRITE(&gate->closing);

    gate->closed = true;
}
