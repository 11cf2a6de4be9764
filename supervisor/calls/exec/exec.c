/*
 * execve and execveat. Nobody can exec for another process, so this is the one call with pointers
 * that the kernel performs; but the caller is held under ptrace, and killed before its first
 * instruction if it has loaded anything other than what was judged.
 */
#include <signal.h>
#include <sys/syscall.h>

#include "audit/mask.h"
#include "audit/writer.h"
#include "base/memory.h"
#include "base/string_list.h"
#include "supervisor/calls/call.h"
#include "supervisor/calls/exec/format.h"
#include "supervisor/calls/exec/hash.h"
#include "supervisor/calls/exec/jobs.h"
#include "supervisor/calls/exec/placing.h"
#include "supervisor/calls/exec/plan.h"
#include "supervisor/calls/exec/replace.h"
#include "supervisor/gate/stacks.h"
#include "supervisor/gate/steps.h"
#include "supervisor/resolve/cache.h"
#include "supervisor/resolve/view.h"
#include "supervisor/tracee/descriptor.h"
#include "supervisor/tracee/features.h"
#include "supervisor/tracee/memory.h"
#include "supervisor/workers/pool.h"

static void end_plan(void *plan)
{
    placing_end(plan);
    plan_free(plan);
}

/* A script's "export TOKEN=..." is in no argument list, though the value may be in this one. */
static void note_variables(struct call *call)
{
    AUTO_BUFFER struct buffer variables = {0};

    if (memory_read_list(call->thread, call_word(call, ROLE_VALUE), &variables) <= 0)
        return;
    mask_note_variables(audit_secrets(call->inquiry.gate->audit),
                        (struct span){variables.data, variables.length});
    explicit_bzero(variables.data, variables.length);
}

static int read_arguments(struct call *call, struct plan *plan)
{
    int count = memory_read_list(call->thread, call_word(call, ROLE_ARGS), &plan->arguments);

    if (count < 0)
        return count;
    if (count == 0)
        buffer_add_byte(&plan->arguments, '\0'); /* as the kernel does */
    if (count > 1)
        note_variables(call);
    plan->argv = plan_list(&plan->given, &plan->arguments);
    call->inquiry.record.argv = plan->argv;
    return 0;
}

static char *script_name(const struct call *call)
{
    const char *path = buffer_text(&call->paths[0]);
    int directory = call_int(call, ROLE_DIR);

    if (directory == AT_FDCWD || path[0] == '/')
        return must_copy(path);
    return must_format("/dev/fd/%d%s%s", directory, *path ? "/" : "", path);
}

static void prepend_interpreter(struct plan *plan, const struct format *format, const char *script)
{
    struct buffer longer = {0};
    size_t first = strlen(plan->arguments.data) + 1;

    string_list_add(&longer, format->interpreter);
    if (format->argument)
        string_list_add(&longer, format->argument);
    string_list_add(&longer, script);
    buffer_add(&longer, plan->arguments.data + first, plan->arguments.length - first);
    buffer_free(&plan->arguments);
    plan->arguments = longer;
}

/* What an exec loads, besides the program and what the plan holds. */
struct chain {
    struct resolved_path scripts[MOST_SCRIPTS]; /* interpreters that need one themselves */
    size_t script_count;
    bool has_interpreter, has_loader; /* the plan's `image` and `loader` were found */
    const char *refusal;              /* why it could not be followed, if sysgate is the cause */
};

static void chain_free(struct chain *chain)
{
    while (chain->script_count)
        resolved_clear(&chain->scripts[--chain->script_count]);
}

/* What fails whatever the rules say. */
static int check_file(struct resolved_path *resolved)
{
    int result = resolved_pin(resolved);

    if (result < 0)
        return result;
    if (!resolved_is(resolved, S_IFREG))
        return resolved_is(resolved, S_IFLNK) ? -ELOOP : -EACCES;
    return or_errno(
        (int)syscall(SYS_faccessat2, resolved->object, "", X_OK, AT_EMPTY_PATH | AT_EACCESS));
}

static int permit_file(struct call *call, const struct resolved_path *resolved)
{
    int result = gate_path(&call->inquiry, KIND_EXEC, resolved, 0);

    if (result == 0 && resolved->status.st_mode & S_ISUID &&
        resolved->status.st_uid != call->thread->identity.fsuid)
        gate_note_lost_privilege(&call->inquiry, resolved_text(resolved));
    return result;
}

static int find_interpreter(struct call *call, const char *path, struct resolved_path *resolved,
                            bool *found)
{
    resolved_clear(resolved);
    int result = walk(&call->inquiry.gate->files, call->thread,
                      &(struct route){AT_FDCWD, path, WALK_FOLLOW, 0}, resolved);

    if (result >= 0)
        result = check_file(resolved);
    *found = result == 0;
    return result;
}

/*
 * The kernel finds a file busy before it reads it. With no readable arguments, this never execs.
 * An older kernel stops at those, but refuses a lease just as it would the exec.
 */
static bool is_being_written(int fd)
{
    if (syscall(SYS_execveat, fd, "", -1L, -1L, AT_EMPTY_PATH) < 0 && errno == ETXTBSY)
        return true;
    return fcntl(fd, F_SETSIG, SIGCHLD) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) < 0 &&
           errno == EAGAIN;
}

static int read_format(const struct resolved_path *resolved, struct format *format,
                       const char **refusal)
{
    AS_SUPERVISOR;
    AUTO_CLOSE int fd = resolved_open(resolved, O_RDONLY | O_NONBLOCK, 0);
    int result = fd < 0 ? fd : format_read(fd, format);

    if (result == -ENOEXEC && is_being_written(fd))
        return -ETXTBSY;
    *refusal = format_refusal(fd, result);
    return result;
}

/*
 * Follows the interpreters, as the kernel will, down to an ELF file and its loader. Nothing is
 * judged yet, since which rules hold depends on what the program turns out to be.
 */
static int follow_chain(struct call *call, struct plan *plan, struct chain *chain)
{
    AUTO_FREE char *script = must_copy(plan->script = script_name(call));
    int result = resolved_copy(&plan->image, &call->resolved[0]);
    struct format format = {0};

    for (int depth = 0; result == 0; depth++) {
        result =
            depth > MOST_SCRIPTS ? -ELOOP : read_format(&plan->image, &format, &chain->refusal);
        if (result < 0)
            break;
        plan->redirected |= plan->image.redirected;
        if (!format.script)
            return *format.interpreter ? find_interpreter(call, format.interpreter, &plan->loader,
                                                          &chain->has_loader)
                                       : 0;
        if (!*format.interpreter)
            return -EACCES;
        if (plan->scripted) {
            chain->scripts[chain->script_count++] = plan->image;
            plan->image = RESOLVED_PATH_EMPTY;
        }
        plan->scripted = true;
        prepend_interpreter(plan, &format, script);
        free(script);
        script = must_copy(format.interpreter);
        result = find_interpreter(call, script, &plan->image, &chain->has_interpreter);
    }
    return result;
}

/* The caller learns how following it ended, which is `outcome`, only if the rules let it so far. */
static int permit_chain(struct call *call, const struct plan *plan, const struct chain *chain,
                        int outcome)
{
    int result = 0;

    for (size_t i = 0; result == 0 && i < chain->script_count; i++)
        result = permit_file(call, &chain->scripts[i]);
    if (result == 0 && chain->has_interpreter)
        result = permit_file(call, &plan->image);
    if (result == 0 && chain->has_loader)
        result = permit_file(call, &plan->loader);
    if (result != 0)
        return result;
    if (chain->has_loader && view_rule(&plan->loader))
        return gate_refuse(&call->inquiry, EACCES, view_rule(&plan->loader),
                           REWRITTEN_LOADER_REASON);
    return chain->refusal ? gate_refuse(&call->inquiry, -outcome, RULE_REFUSED, chain->refusal)
                          : outcome;
}

static int permit_program(struct call *call, struct plan *plan)
{
    const struct resolved_path *program = &call->resolved[0];
    CLEANUP(chain_free) struct chain chain = {0};
    int outcome = follow_chain(call, plan, &chain);

    if (outcome == 0 && call->inquiry.gate->ruleset->under_count)
        placing_plan(call, plan);
    if (outcome == 0 && steps_divide(call->inquiry.gate->steps) && !call->thread->job)
        jobs_plan(call, plan);

    int result = permit_file(call, program);
    if (result == 0)
        result = gate_command(&call->inquiry, resolved_text(program), buffer_text(&call->paths[0]),
                              plan->rule ? plan->replaced : plan->argv);
    return result ?: permit_chain(call, plan, &chain, outcome);
}

static bool name_working_folder(const struct caches *caches, struct thread *thread,
                                struct resolved_path *resolved)
{
    char text[PATH_MAX];

    if (descriptor_path(thread, AT_FDCWD, text) > 0) {
        buffer_add_text(&resolved->path, text);
        return true;
    }

    int fd = descriptor_pin(thread, AT_FDCWD);
    return fd >= 0 && resolved_adopt(caches, resolved, fd) == 0;
}

static int permit(struct call *call, struct plan *plan)
{
    struct resolved_path *program = &call->resolved[0];
    int unreadable = read_arguments(call, plan);

    HOLD_NAMES(HOLD_SHARED);
    if (name_working_folder(call->inquiry.gate->files.caches, call->thread, &plan->cwd)) {
        cache_unmirror(call->inquiry.gate->files.caches, &plan->cwd.path);
        call->inquiry.record.cwd = resolved_text(&plan->cwd);
    }

    int result = call_resolve_object(call, KIND_EXEC);
    if (!unreadable && (result == 0 || result == -ENOENT) &&
        replace_command(call, plan, result == 0)) {
        result = call_resolve_object(call, KIND_EXEC);
        call->inquiry.rewritten_by = plan->rule;
        call->inquiry.record.path = call->name.data;
        call->inquiry.record.to = resolved_text(program);
    }
    plan->redirected = plan->rule || program->redirected;
    if (result == 0)
        result = check_file(program);
    if (result != 0)
        return result;
    return unreadable ? permit_file(call, program) ?: unreadable : permit_program(call, plan);
}

static const char *hash(const struct resolved_path *resolved, bool is_open, struct digest *out)
{
    AUTO_CLOSE int opened = is_open ? -1 : resolved_open(resolved, O_RDONLY | O_NONBLOCK, 0);

    return hash_program(is_open ? resolved->object : opened, out) ? out->hex : NULL;
}

/* Where the exec was watched, the image is the one that the process has, which nobody can write. */
static void add_hashes(struct call *call, struct plan *plan)
{
    AS_SUPERVISOR;
    struct record *record = &call->inquiry.record;
    bool watched = call->trace.execed;
    const char *image = hash(watched ? &plan->loaded : &plan->image, watched, &plan->image_hash);

    if (plan->scripted) {
        record->exe_hash = hash(&call->resolved[0], false, &plan->script_hash);
        record->interpreter = resolved_text(&plan->image);
        record->interpreter_hash = image;
    } else {
        record->exe_hash = image;
    }
}

/* A second thread that execs takes the id of the first, and so its folder. */
static const char *check(struct call *call, struct plan *plan)
{
    if (call->trace.tid == call->thread->tid)
        return plan_check(call->inquiry.gate->files.caches, plan, call->thread->proc);

    AUTO_FREE char *folder = must_format("/proc/%d", call->trace.tid);
    AUTO_CLOSE int proc = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return plan_check(call->inquiry.gate->files.caches, plan, proc);
}

/* `result` is the exec's; if that is 0, the caller is stopped just after it. */
static void conclude(struct call *call, long result)
{
    struct plan *plan = call->state;
    const char *problem = result == 0 && call->trace.execed ? check(call, plan) : NULL;

    if (call->trace.execed && !problem)
        problem = placing_apply(call, plan);
    if (call->trace.execed) {
        bool named = plan->loaded.status.st_nlink && !plan->loaded.nameless;

        jobs_apply(call, plan, call->trace.tid);
        if (!problem)
            process_note_label(call->thread->process, plan->label);
        thread_note_exec(call->thread, named ? resolved_text(&plan->loaded) : NULL);
        call->inquiry.record.confirmed = stated(!problem);
    }
    if (problem)
        result = gate_refuse(&call->inquiry, EACCES, RULE_REFUSED, problem);
    else if (call->trace.execed)
        add_hashes(call, plan);
    if (gate_record(&call->inquiry, result) < 0 || problem)
        trace_kill(&call->trace);
}

static void confirm(struct call *call)
{
    enum stop stop = trace_wait(&call->trace);

    call->thread->bounced = stop == STOP_RESTARTING;
    if (stop == STOP_RETURNED)
        conclude(call, registers_result(&call->trace.registers));
    else if (stop != STOP_RESTARTING)
        conclude(call, stop == STOP_GONE ? -ESRCH : 0);
}

static void exec_instead(struct call *call)
{
    conclude(call, replace_exec(call, call->state));
}

/* Older kernels copy the path before they look at the flags. */
static long refuse_flags(const struct call *call)
{
    bool empty = !call->paths[0].length && !(call_int(call, ROLE_FLAGS) & AT_EMPTY_PATH);

    if (syscall(SYS_execveat, -1, "", -1L, -1L, AT_REMOVEDIR) < 0 && errno == EINVAL)
        return -EINVAL;
    return call->path_errors[0] ?: empty ? -ENOENT : -EINVAL;
}

struct outcome handle_exec(struct call *call)
{
    if (call_int(call, ROLE_FLAGS) & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_EXECVE_CHECK))
        return outcome_of(refuse_flags(call));
    call->state = plan_create();
    call->end_state = end_plan;

    int result = permit(call, call->state);
    if (result == 0)
        stacks_trace(&call->inquiry); /* by the time of the record, that stack is gone */
    else if (result == -EACCES && call->inquiry.record.verdict)
        jobs_apply(call, call->state, call->thread->tid);
    /* Only a cache's own file comes to this, and the preload library then tries its real path. */
    if (result == 0 && ((struct plan *)call->state)->redirected && !features.ptrace)
        return outcome_of(-ENOENT);
    if (result == 0 && ((struct plan *)call->state)->redirected) {
        call->follow_up = exec_instead;
        return call_int(call, ROLE_FLAGS) & AT_EXECVE_CHECK ? outcome_of(0) : outcome_stop();
    }
    if (result == 0 && pool_is_in_demand())
        result = pool_step_aside();
    if (result < 0)
        return outcome_of(result);

    AS_SUPERVISOR;
    result = trace_seize(&call->trace, call->thread);
    if (result == -ESRCH)
        return outcome_of(result);
    if (result == 0) {
        call->sequel = confirm;
    } else {
        result = placing_apply_unwatched(call, call->state);
        if (result < 0)
            return outcome_of(result);
        jobs_apply(call, call->state, call->thread->tid);
        plan_keep(call->inquiry.gate->kept_plans, call->state);
        thread_note_unconfirmed_exec();
        call->inquiry.record.confirmed = stated(false);
        add_hashes(call, call->state);
    }
    return outcome_continue();
}

int exec_check_unwatched(struct call *call)
{
    struct thread *thread = call->thread;
    struct inquiry inquiry = {.gate = call->inquiry.gate, .thread = thread, .record.op = "exec"};
    AUTO_RESOLVED_PATH struct resolved_path program = RESOLVED_PATH_EMPTY;
    int fd = or_errno(openat(thread->proc, "exe", O_PATH | O_CLOEXEC));
    int result = fd < 0 ? fd : resolved_adopt(call->inquiry.gate->files.caches, &program, fd);

    /* An exec that was approved just once can be told only by having been planned. */
    inquiry.never_asks = true;
    if (result == 0 && !plan_was_made_for(call->inquiry.gate->kept_plans, &program.status))
        result = gate_path(&inquiry, KIND_EXEC, &program, 0);
    if (result < 0 && thread_is_waiting(thread)) {
        inquiry.record.path = thread->exe;
        inquiry.record.reason = "it ran after an exec that could not be watched, and was killed";
        gate_record(&inquiry, result);
        thread_signal(thread, SIGKILL);
    }
    thread->unchecked = result < 0;
    inquiry_clear(&inquiry);
    return result;
}
