/* Decodes a trapped call, and resolves what it names. */
#include "supervisor/calls/call.h"
#include "base/text.h"
#include "supervisor/tracee/tree.h"

#include <limits.h>

#include "base/path.h"
#include "supervisor/calls/file/saving.h"
#include "supervisor/calls/file/temp_notes.h"
#include "supervisor/calls/guarded/drafts.h"
#include "supervisor/calls/guarded/guarding.h"
#include "supervisor/resolve/temp.h"
#include "supervisor/resolve/view.h"
#include "supervisor/tracee/descriptor.h"
#include "supervisor/tracee/memory.h"
#include "supervisor/tracee/traits.h"

void call_begin(struct call *call, struct gate *gate, struct thread *thread)
{
    const struct row *row = row_for(&thread->call, gate->needs, gate->deniable);

    *call = (struct call){
        .row = row,
        .thread = thread,
        .inquiry = {.gate = gate, .thread = thread, .record.op = row->op},
        .arguments = {[ROLE_DIR] = (uint64_t)AT_FDCWD, [ROLE_DIR2] = (uint64_t)AT_FDCWD},
        .resolved = {RESOLVED_PATH_EMPTY, RESOLVED_PATH_EMPTY},
        .was_waiting = thread->interrupted,
        .descriptor = -1,
    };
    thread->interrupted = false;
    for (size_t i = 0; i < sizeof row->roles; i++) {
        call->arguments[row->roles[i]] = thread->call.args[i];
        call->roles |= 1U << row->roles[i];
    }
    call->arguments[ROLE_FLAGS] |= row->implied;

    for (int i = 0; i < 2; i++) {
        enum role role = i ? ROLE_PATH2 : ROLE_PATH;

        uint64_t address = call_word(call, role);

        /* futimens() passes no path, and need not wait for the kernel to say so. */
        if (call_has(call, role))
            call->path_errors[i] =
                address ? memory_read_text(thread, address, PATH_MAX, &call->paths[i]) : -EFAULT;
    }
}

void call_end(struct call *call)
{
    trace_release(&call->trace);
    close_descriptor(&call->descriptor);
    inquiry_clear(&call->inquiry);
    buffer_free(&call->name);
    if (call->end_state)
        call->end_state(call->state);
    for (int i = 0; i < 2; i++) {
        buffer_free(&call->paths[i]);
        buffer_free(&call->seen[i]);
        resolved_clear(&call->resolved[i]);
    }
}

void call_begin_again(struct call *call)
{
    struct approval approval = call->inquiry.approval;
    bool needs_lock_alone = call->needs_lock_alone;

    call->inquiry.approval = (struct approval){0};
    call_end(call);
    call_begin(call, call->inquiry.gate, call->thread);
    call->inquiry.approval = approval;
    call->needs_lock_alone = needs_lock_alone;
}

static struct outcome handle_once(struct call *call)
{
    struct outcome outcome = call->row->handle(call);

    saving_conclude(call, outcome.result);
    return outcome.result == -ENOENT ? outcome_of(guarding_excuse_missing(call)) : outcome;
}

struct outcome call_handle(struct call *call)
{
    NAMES_SCOPE;
    int waited = drafts_await(call);
    struct outcome outcome;

    if (waited < 0) {
        call->inquiry.record.op = NULL; /* it has not begun */
        return outcome_of(waited);
    }
    while ((outcome = handle_once(call)).type == OUTCOME_AGAIN)
        call_begin_again(call);
    temp_notes_conclude(call, outcome.result);
    return outcome;
}

int call_record(struct call *call, long result)
{
    struct outcome outcome = outcome_of(result);
    /* A call that is to be made again has not happened yet. */
    bool is_over = outcome.type != OUTCOME_STOP && outcome.type != OUTCOME_AGAIN;
    int failure = is_over ? gate_record(&call->inquiry, outcome.result) : 0;

    inquiry_clear(&call->inquiry);
    return failure;
}

struct outcome call_give(struct call *call, int fd, bool close_on_exec)
{
    if (fd < 0)
        return outcome_of(fd);
    call->descriptor = fd;
    call->close_on_exec = close_on_exec;
    return (struct outcome){OUTCOME_DESCRIPTOR, 0};
}

long call_refuse(struct call *call, int code, const char *reason)
{
    struct record *record = &call->inquiry.record;

    record->op = "syscall";
    if (!record->name)
        record->name = call->row->name;
    /* A program takes anything but EPERM to mean an older kernel, and does without. */
    call->inquiry.probing |= code != EPERM && !call->row->noticed;
    return gate_refuse(&call->inquiry, code, RULE_REFUSED, reason);
}

/* With one path, the record has it as seen and as it is; with two, it has both as they are. */
static void note_rewrite(struct call *call, int which)
{
    const struct resolved_path *resolved = &call->resolved[which];
    struct record *record = &call->inquiry.record;
    struct buffer *seen = &call->seen[which];

    if (resolved->hidden_by || view_rule(resolved))
        call->inquiry.rewritten_by =
            resolved->hidden_by ? resolved->hidden_by : view_rule(resolved);
    if (!view_rule(resolved))
        return;

    buffer_truncate(seen, 0);
    view_seen_path(resolved, seen);
    if (call->row->handle == handle_rename || call->row->handle == handle_link) {
        *(which ? &record->seen_to : &record->seen) = seen->data;
    } else {
        record->to = record->path;
        record->path = seen->data;
    }
}

/*
 * ps and its like try every process, so one notice stands for all. Many programs look at init or at
 * their parent only to learn where they are running. .NET looks for its build servers, and an agent
 * looks through all processes as it starts.
 */
static bool is_first_hidden(const struct call *call, const struct resolved_path *resolved)
{
    pid_t pid = (pid_t)strtol(text_after(resolved_text(resolved), "/proc/") ?: "", NULL, 10);

    return pid != 1 && pid != getpid() && !tree_is_keeper(pid) &&
           !text_equal(path_base_name(call->thread->exe), "dotnet") &&
           !(call->thread->label && call->thread->label->opens) &&
           !atomic_exchange(&call->inquiry.gate->hid_process, true);
}

int call_walk(struct call *call, int which, const struct route *route, enum kind kind)
{
    struct resolved_path *resolved = &call->resolved[which];
    struct record *record = &call->inquiry.record;
    int result = walk(&call->inquiry.gate->files, call->thread, route, resolved);

    *(which ? &record->to : &record->path) = resolved->path.length ? resolved->path.data : NULL;
    note_rewrite(call, which);
    if (resolved->contended)
        return gate_refuse(&call->inquiry, EBUSY, RULE_REFUSED,
                           "another run is stopped or stuck in a call on this path");
    if (resolved->foreign) {
        call->inquiry.probing = kind == KIND_READ && !is_first_hidden(call, resolved);
        return gate_path(&call->inquiry, kind, resolved, 0);
    }
    if (result < 0 && kind != KIND_CONNECT && !resolved->hidden_by &&
        resolved_text(resolved)[0] == '/')
        gate_excuse(&call->inquiry, kind, resolved_text(resolved));
    return result;
}

int call_resolve(struct call *call, int which, unsigned walk_flags, enum kind kind)
{
    const struct route route = {
        .directory = call_int(call, which ? ROLE_DIR2 : ROLE_DIR),
        .text = buffer_text(&call->paths[which]),
        .flags = walk_flags,
    };

    return call->path_errors[which] ? call->path_errors[which]
                                    : call_walk(call, which, &route, kind);
}

int call_adopt(struct call *call, int fd)
{
    struct resolved_path *resolved = &call->resolved[0];
    int result = fd < 0 ? fd : resolved_adopt(call->inquiry.gate->files.caches, resolved, fd);

    if (result == 0) {
        resolved->held = true;
        resolved_spell_out(resolved);
        temp_examine(call->inquiry.gate->files.temp, resolved, true);
        call->inquiry.record.path = resolved_text(resolved);
    }
    return result;
}

int call_resolve_object(struct call *call, enum kind kind)
{
    int flags = call_int(call, ROLE_FLAGS);

    if (call_has(call, ROLE_FD))
        return call_adopt(call, descriptor_pin_open(call->thread, call_int(call, ROLE_FD)));

    int result = call_resolve(call, 0,
                              (flags & AT_SYMLINK_NOFOLLOW ? 0 : WALK_FOLLOW) |
                                  (flags & AT_EMPTY_PATH ? WALK_EMPTY : 0),
                              kind);
    if (result == 0)
        result = resolved_pin(&call->resolved[0]);
    return result < 0 ? result : 0;
}

int call_lock_to_create(struct call *call, enum hold hold)
{
    mode_t mask = 0;
    int result = traits_umask(call->thread, &mask);

    if (result == 0)
        names_lock_with_umask(call->needs_lock_alone ? HOLD_ALONE : hold, mask);
    return result;
}
