/* Gives a new program its label. */
#include "supervisor/calls/exec/placing.h"

#include "base/memory.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "preload/protocol.h"
#include "rules/under.h"
#include "supervisor/calls/exec/launchers.h"
#include "supervisor/calls/exec/restart.h"
#include "supervisor/calls/exec/scrub.h"
#include "supervisor/tracee/memory.h"

static uint64_t match_names(const struct call *call, const struct buffer *names, char *const *argv)
{
    uint64_t set = 0;

    FOR_EACH_STRING(name, names)
        set |= policy_match_under(call->inquiry.gate->policy, name, argv);
    return set;
}

/* As a `command` rule would see it. */
static uint64_t match_as_given(const struct call *call, const struct plan *plan)
{
    const struct policy *policy = call->inquiry.gate->policy;
    char *const *argv = plan->rule ? plan->replaced : plan->argv;

    return policy_match_under(policy, path_base_name(resolved_text(&call->resolved[0])), argv) |
           policy_match_under(policy, path_base_name(buffer_text(&call->paths[0])), argv);
}

static bool runs_same_file(const struct label *label, const struct program *program)
{
    return label->program && program->file &&
           text_equal(resolved_text(program->file), label->program);
}

/*
 * One file can be many programs, as rustup is, so through a link only the link's name counts. By
 * its own name, or as /proc/self/exe, the caller's file is what the caller was.
 */
static void name_program(const struct label *label, const struct program *program,
                         struct buffer *names)
{
    const char *invoked = path_base_name(program->invoked);
    bool is_plain = program->file && (text_equal(invoked, program->names.data) || !*invoked ||
                                      text_after(program->invoked, "/proc/"));

    if (!is_plain) {
        string_list_add(names, invoked);
        return;
    }
    buffer_add(names, program->names.data, program->names.length);
    if (runs_same_file(label, program))
        FOR_EACH_STRING(name, &label->names)
            string_list_add_once(names, name);
}

/* Only the caller's equals can change these meanwhile, and they have the rights in question. */
static void read_hooks(struct call *call, struct plan *plan)
{
    AUTO_BUFFER struct buffer variables = {0};

    memory_read_list(call->thread, call_word(call, ROLE_VALUE), &variables);
    FOR_EACH_STRING(variable, &variables)
        if (launcher_is_hook_variable(variable))
            string_list_add(&plan->hooks, variable);
    if (variables.data)
        explicit_bzero(variables.data, variables.length);
}

static bool is_shim(const struct plan *plan)
{
    return launcher_is_shim(path_base_name(resolved_text(&plan->image))) ||
           (plan->scripted && launcher_is_shim(path_base_name(plan->arguments.data)));
}

static bool passes_script_on(const struct label *label, const struct plan *plan)
{
    for (char *const *word = plan->argv + 1; label->awaited && *word; word++)
        if (text_equal(*word, label->awaited))
            return true;
    return false;
}

/* The program stays the script that it was, until an interpreter has that in hand. */
static void continue_launch(struct label *next, const struct label *label, const struct plan *plan,
                            const struct program *program)
{
    bool has_arrived = program->interpreter
                           ? !program->file || text_equal(program->invoked, label->awaited)
                           : !plan->scripted && !is_shim(plan);

    next->program = label->program;
    next->names = label->names;
    next->awaited = has_arrived ? NULL : label->awaited;
}

/* The sections that spare the new program, as a package manager's does the git that it runs. */
static uint64_t spared_by(struct call *call, struct plan *plan, const struct program *program)
{
    const struct label *label = call->thread->label;
    uint64_t set = !label || !label->opens || !program->file
                       ? 0
                       : label->opens & policy_match_own(call->inquiry.gate->policy,
                                                         program->names.data, program->argv);

    if (set && !plan->hooks.length)
        read_hooks(call, plan);
    return set && !restart_doubt(call, plan, program) ? set : 0;
}

static void enter(struct label *next, const struct call *call, const struct plan *plan,
                  uint64_t kept, uint64_t spared)
{
    const struct label *label = call->thread->label;
    uint64_t entered = label ? label->opens & ~kept & ~spared : 0;

    next->under = label_under(label) | entered;
    next->outer = entered || !label ? label : label->outer;
    next->folder = entered ? plan->cwd.path.data : label ? label->folder : NULL;
    next->opens = (next->opens | kept) & ~next->under;
    if (!next->opens)
        *next = (struct label){next->under, .outer = next->outer, .folder = next->folder};
}

void placing_plan(struct call *call, struct plan *plan)
{
    static const struct label none;
    const struct label *label = call->thread->label ?: &none;
    AUTO_BUFFER struct buffer names = {0};
    AUTO_PROGRAM struct program program;

    program_identify(call, plan, &program);
    name_program(label, &program, &names);

    uint64_t given = match_as_given(call, plan), named = match_names(call, &names, program.argv);
    bool is_launching = passes_script_on(label, plan);
    bool reruns_script = program.interpreter && runs_same_file(label, &program);
    uint64_t same = !program.file ? 0 : reruns_script ? named | given : named;
    uint64_t claimed = is_launching ? label->opens : label->opens & same;
    struct label next = {
        .opens = given | named | match_names(call, &program.names, program.argv),
        .program = program.file ? resolved_text(program.file) : NULL,
        .names = names,
        .awaited = plan->scripted && is_shim(plan) ? plan->script : NULL,
    };
    if ((next.opens | claimed) & ~label->under)
        read_hooks(call, plan);

    const char *doubt =
        !claimed ? NULL
                 : (is_launching ? restart_doubt_of_launcher : restart_doubt)(call, plan, &program);
    uint64_t spared = spared_by(call, plan, &program);
    if (is_launching && !doubt)
        continue_launch(&next, label, plan, &program);
    buffer_add(&plan->hooks, buffer_text(&program.hooks), program.hooks.length);
    next.hooks = plan->hooks;
    enter(&next, call, plan, doubt ? 0 : claimed, spared);
    plan->label = label_find(&next);
    if (doubt && !call->inquiry.gate->observing)
        gate_note_lost_rights(&call->inquiry, resolved_text(&call->resolved[0]), doubt);
    call->inquiry.record.reason = doubt ?: call->inquiry.record.reason;
    plan->caller = call->thread;
    plan->former = call->thread->label;
    call->thread->label = plan->label;
}

void placing_end(struct plan *plan)
{
    if (plan->caller)
        plan->caller->label = plan->former;
}

struct scrubbing {
    const struct policy *policy;
    uint64_t entered;
    struct buffer *withheld;
};

/* Only the sections have a say: what the other rules withhold was gone before the run began. */
static bool is_denied(const char *variable, void *context)
{
    const struct scrubbing *scrubbing = context;
    size_t length = strcspn(variable, "=");
    AUTO_FREE char *name = must_copy_bytes(variable, length);
    const struct facts facts = {KIND_ENV, .name = name, .under = scrubbing->entered,
                                .only_under = true,
                                .value = variable[length] ? variable + length + 1 : NULL};

    if (text_equal(variable, "LD_PRELOAD=" PRELOAD_PATH) ||
        policy_decide(scrubbing->policy, &facts).ruling.verdict == VERDICT_ALLOW)
        return false;
    string_list_add(scrubbing->withheld, name);
    return true;
}

static int apply(const struct call *call, pid_t tid, const struct plan *plan)
{
    if (plan->label == plan->former || label_apply(tid, plan->label, call->thread->job) == 0)
        return 0;
    identity_assume(&call->thread->identity);
    int result = label_apply(tid, plan->label, call->thread->job);
    identity_assume(NULL);
    return result;
}

/* The variables go first, since the label lets the process's new equals look into it. */
const char *placing_apply(struct call *call, struct plan *plan)
{
    AS_SUPERVISOR;
    const struct gate *gate = call->inquiry.gate;
    struct scrubbing scrubbing = {gate->policy, label_rank(plan->label) & ~label_rank(plan->former),
                                  &plan->withheld};

    if (scrubbing.entered & ruleset_unders_for(gate->ruleset, KIND_ENV) &&
        scrub_variables(call->trace.tid, is_denied, &scrubbing) < 0)
        return "its variables could not be withheld, so the process was killed";
    if (plan->withheld.length)
        call->inquiry.record.withheld = &plan->withheld;
    if (apply(call, call->trace.tid, plan) < 0)
        return "it could not be marked with what it is under, so the process was killed";
    return NULL;
}

/* Until the exec is over the process has the old program's memory, which its new equals must not
 * see. */
int placing_apply_unwatched(struct call *call, const struct plan *plan)
{
    if (plan->label == plan->former || call_int(call, ROLE_FLAGS) & AT_EXECVE_CHECK)
        return 0;
    if (label_rank(plan->label) != label_rank(plan->former))
        return gate_refuse(&call->inquiry, EPERM, RULE_REFUSED,
                           "it is to come under other rules, which takes ptrace, and the caller "
                           "has a tracer already");
    if (apply(call, call->thread->tid, plan) < 0)
        return gate_refuse(&call->inquiry, EPERM, RULE_REFUSED,
                           "it could not be marked with what it is under");
    thread_note_label(call->thread, plan->label);
    return 0;
}
