/* Which calls get a stack trace, and which files may lend their names to one. */
#include "supervisor/gate/stacks.h"

#include <fcntl.h>
#include <linux/openat2.h>

#include "base/json.h"
#include "base/text.h"
#include "supervisor/gate/settle.h"
#include "supervisor/tracee/stack.h"

struct tracing {
    const struct inquiry *inquiry;
    struct buffer json;
};

static enum stacks mode;

int stacks_start(const char *value, struct error *error)
{
    if (!value)
        return 0;
    if (*value && !text_equal(value, "denied") && !text_equal(value, "all"))
        return error_set(error, EINVAL, "--stacks is \"denied\" or \"all\", not \"%s\"", value);
    mode = text_equal(value, "all") ? STACKS_ALL : STACKS_DENIED;

    int result = stack_prepare(error);
    return result < 0 ? error_wrap(error, result, "--stacks") : 0;
}

enum stacks stacks_mode(void)
{
    return mode;
}

static bool may_read(const struct inquiry *inquiry, const struct resolved_path *resolved)
{
    const struct gate *gate = inquiry->gate;

    if (resolved->nameless || resolved->elsewhere)
        return false;
    return gate->observing
               ? !self_protection_check(gate->guard, KIND_READ, resolved_text(resolved), false)
               : gate_plain_read(inquiry, resolved, &(bool){false}) != NULL;
}

/*
 * The program chose the path, and may have put anything there since. O_PATH opens no FIFO or
 * device. Devices are not compared, as some file systems show other numbers in a process's map.
 */
static int open_mapped(const struct mapping *mapping, void *context)
{
    const struct inquiry *inquiry = ((struct tracing *)context)->inquiry;
    AUTO_RESOLVED_PATH struct resolved_path resolved = RESOLVED_PATH_EMPTY;
    int fd = open_resolving(AT_FDCWD, mapping->path, O_PATH, 0, RESOLVE_NO_SYMLINKS);

    if (fd < 0 || resolved_adopt(inquiry->gate->files.caches, &resolved, fd) < 0 ||
        !resolved_is(&resolved, S_IFREG) || resolved.status.st_ino != mapping->inode ||
        !may_read(inquiry, &resolved))
        return -EACCES;
    identity_assume(&inquiry->thread->identity);
    fd = resolved_open(&resolved, O_RDONLY | O_NONBLOCK, 0);
    identity_assume(NULL);
    return fd;
}

static void add_frame(const struct frame *frame, void *context)
{
    struct tracing *tracing = context;
    AUTO_FREE char *function = gate_masked(tracing->inquiry->gate, frame->function);
    AUTO_FREE char *object = gate_masked(tracing->inquiry->gate, frame->object);

    /* The hooks of sysgate's own library only stand between the program and its C library. */
    if (text_after(frame->object, "/memfd:" PRELOAD_MEMFD_NAME))
        return;
    json_begin_object(&tracing->json, NULL);
    json_add_text(&tracing->json, "function", function);
    json_add_integer(&tracing->json, "offset", (int64_t)frame->offset);
    json_add_text(&tracing->json, "object", object);
    json_end_object(&tracing->json);
}

const char *stacks_trace_for_question(const struct inquiry *inquiry)
{
    struct thread *thread = inquiry->thread;
    struct tracing tracing = {.inquiry = inquiry};

    /* A look-up or a relay is judged outside any call. */
    if (mode == STACKS_OFF || !thread->tid || thread->stack)
        return thread->stack;
    json_begin_array(&tracing.json, NULL);
    if (thread_is_waiting(thread))
        stack_read(thread, &(struct stack_reader){open_mapped, add_frame, &tracing});
    json_end_array(&tracing.json);
    return thread->stack = buffer_take(&tracing.json);
}

const char *stacks_trace(const struct inquiry *inquiry)
{
    const struct record *record = &inquiry->record;

    if (mode == STACKS_OFF)
        return NULL;

    bool denied = record->verdict && text_equal(record->verdict, verdict_name(VERDICT_DENY));
    return mode == STACKS_ALL || denied || record->would || inquiry->approval.by
               ? stacks_trace_for_question(inquiry)
               : NULL;
}
