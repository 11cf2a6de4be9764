/* Keeps the list of drafts: opens each, watches for its close, and has later calls wait for it. */
#include "supervisor/calls/guarded/drafts.h"

#include <semaphore.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "base/path.h"
#include "base/reach.h"
#include "base/text.h"
#include "base/writers.h"
#include "supervisor/calls/guarded/draft_review.h"
#include "supervisor/calls/guarded/memory_file.h"
#include "supervisor/calls/masked/masking.h"
#include "supervisor/gate/denials.h"
#include "supervisor/gate/settle.h"
#include "supervisor/guarded/holding.h"
#include "supervisor/prompt/queue.h"
#include "supervisor/resolve/name.h"
#include "supervisor/resolve/view.h"
#include "supervisor/snapshot/saver.h"
#include "supervisor/tracee/descriptor.h"
#include "supervisor/tracee/lingering.h"
#include "supervisor/tracee/memory.h"
#include "supervisor/tracee/traits.h"
#include "supervisor/workers/pool.h"
#include "supervisor/workers/task.h"
#include "supervisor/workers/wait.h"

enum {
    MOST_DRAFTS = 256,
    WATCH_MILLISECONDS = 20,
};

/* A call that waits for an answer. Not on the condition, which would sleep through a signal. */
struct waiter {
    LIST_ENTRY(waiter) link;
    sem_t woken;
};

struct drafts {
    pthread_mutex_t lock;
    pthread_cond_t progress;
    LIST_HEAD(, draft) all;
    LIST_HEAD(, waiter) waiters;
    atomic_uint count;
    bool command_ended;
};

struct drafts *drafts_create(void)
{
    struct drafts *drafts = must_allocate(1, sizeof *drafts);

    *drafts =
        (struct drafts){.lock = PTHREAD_MUTEX_INITIALIZER, .progress = PTHREAD_COND_INITIALIZER};
    return drafts;
}

static void draft_free(struct draft *draft)
{
    close_descriptor(&draft->file);
    free((char *)draft->proposal.path);
    version_free(&draft->proposal.version);
    free(draft->writer.exe);
    free(draft->writer.identity.groups);
    question_free(draft->origin);
    free(draft);
}

static void announce(struct drafts *drafts)
{
    pthread_cond_broadcast(&drafts->progress);
    for (struct waiter *each = LIST_FIRST(&drafts->waiters); each; each = LIST_NEXT(each, link))
        sem_post(&each->woken);
}

/* Where the kernel cannot tell, the draft is reviewed when the command ends. */
static void check_closed(struct drafts *drafts, struct draft *draft)
{
    if (draft->stage == DRAFT_OPEN && !draft->in_use &&
        (drafts->command_ended || writers_find(draft->file) == WRITERS_NONE)) {
        draft->stage = DRAFT_IN_REVIEW;
        announce(drafts);
    }
}

static void await_close(struct drafts *drafts, struct draft *draft)
{
    HOLD(&drafts->lock);

    while (check_closed(drafts, draft), draft->stage == DRAFT_OPEN) {
        int64_t until = clock_milliseconds() + WATCH_MILLISECONDS;

        pthread_cond_clockwait(&drafts->progress, &drafts->lock, CLOCK_MONOTONIC,
                               &(struct timespec){until / 1000, until % 1000 * 1000000});
    }
}

static void note_question(void *context)
{
    struct draft *draft = context;
    struct drafts *drafts = draft->author.gate->drafts;
    HOLD(&drafts->lock);

    draft->stage = DRAFT_IN_QUESTION;
    announce(drafts);
}

static void tend(void *context)
{
    struct draft *draft = context;
    struct drafts *drafts = draft->author.gate->drafts;

    await_close(drafts, draft);

    int result = draft->is_removed ? 0 : draft_settle(draft, note_question);
    if (result < 0) {
        AUTO_FREE char *path = gate_masked(draft->author.gate, draft->proposal.path);
        AUTO_FREE char *shown = denials_shorten(path);

        say("a change to %s has not landed, and cannot be held: %s", shown, strerror(-result));
    }

    HOLD(&drafts->lock);
    LIST_REMOVE(draft, link);
    draft_free(draft);
    drafts->count--;
    announce(drafts);
}

/* What the caller would find in the real file, or in its own change that is held. */
static int find_start(struct call *call, int flags, mode_t mode, struct version *out)
{
    struct resolved_path *resolved = &call->resolved[0];
    mode_t mask = 0;

    if (holding_get(call->inquiry.gate->holding, resolved_text(resolved), out) &&
        S_ISREG(out->mode) && !(flags & O_EXCL))
        return 0;
    version_free(out);
    if (resolved->missing) {
        *out = (struct version){S_IFREG, (uid_t)-1, (gid_t)-1, {0}, {0}};
        int result = traits_umask(call->thread, &mask);
        out->mode |= mode & ACCESSPERMS & ~mask;
        return result;
    }

    int pin = resolved_pin(resolved);
    AS_SUPERVISOR;
    return pin < 0 ? pin : version_read(pin, out);
}

static int check_rights(struct resolved_path *resolved, int flags)
{
    int wanted = W_OK | ((flags & O_ACCMODE) == O_WRONLY ? 0 : R_OK);
    int pin = resolved->missing ? resolved->parent : resolved_pin(resolved);

    return pin < 0 ? pin
                   : or_errno(faccessat(AT_FDCWD, handle_of(pin).path,
                                        resolved->missing ? W_OK | X_OK : wanted, AT_EACCESS));
}

static struct draft *draft_for(struct call *call, const struct guarded *guarded)
{
    const struct thread *thread = call->thread;
    struct draft *draft = must_allocate(1, sizeof *draft);
    struct identity *identity = &draft->writer.identity;

    draft->file = -1;
    draft->writer = (struct thread){.pid = thread->pid,
                                    .proc = -1,
                                    .exe = must_copy(thread->exe),
                                    .label = thread->label,
                                    .job = thread->job,
                                    .identity = thread->identity};
    identity->groups = (gid_t *)must_copy_bytes(identity->groups ?: (gid_t[]){0},
                                                identity->group_count * sizeof(gid_t));
    draft->proposal = (struct proposal){must_copy(resolved_text(&call->resolved[0])), *guarded,
                                        .exe = draft->writer.exe};
    draft->author = (struct author){call->inquiry.gate, &draft->writer};
    draft->origin = prompt_queue_is_attended() ? ask_describe_caller(&call->inquiry) : NULL;
    return draft;
}

static bool is_free(const struct thread *thread, int number)
{
    AUTO_FREE char *name = must_format("fd/%d", number);
    struct stat status;
    AS_SUPERVISOR;

    return fstatat(thread->proc, name, &status, AT_SYMLINK_NOFOLLOW) < 0 && errno == ENOENT;
}

void drafts_take_descriptor(struct call *call)
{
    if (is_free(call->thread, DRAFT_DESCRIPTOR))
        call->descriptor_number = DRAFT_DESCRIPTOR;
}

/* `test -f` is not trapped, and must find the file that was just written. */
static int make_empty(struct call *call, struct version start)
{
    start.modified.tv_nsec = UTIME_NOW;
    call->inquiry.record.created = true;
    return landing_put(&(struct author){call->inquiry.gate, call->thread},
                       resolved_text(&call->resolved[0]), &start);
}

static bool is_open_at(const struct draft *draft, const char *path)
{
    return draft->stage == DRAFT_OPEN && !draft->is_removed &&
           text_equal(draft->proposal.path, path);
}

int draft_open(struct call *call, const struct guarded *guarded, int flags, mode_t mode)
{
    struct drafts *drafts = call->inquiry.gate->drafts;
    AUTO_VERSION struct version start = {0};
    int result = check_rights(&call->resolved[0], flags);
    HOLD(&drafts->lock);

    if (result < 0)
        return result;
    for (struct draft *draft = LIST_FIRST(&drafts->all); draft; draft = LIST_NEXT(draft, link))
        if (is_open_at(draft, resolved_text(&call->resolved[0])))
            return flags & O_EXCL ? -EEXIST : memory_file_reopen(draft->file, flags);
    if (drafts->count >= MOST_DRAFTS)
        return -ENFILE;
    result = find_start(call, flags, mode, &start) ?: masking_start_draft(call, &start);
    if (result == 0 && guarded->kind == GUARDED_MASKED && call->resolved[0].missing)
        result = make_empty(call, start);
    if (result < 0)
        return result;

    struct draft *draft = draft_for(call, guarded);
    AUTO_CLOSE int given = memory_file_make(&start, flags, &draft->file);
    result = given < 0 ? given : task_start_brief(tend, draft);
    if (result < 0) {
        draft_free(draft);
        return result;
    }
    LIST_INSERT_HEAD(&drafts->all, draft, link);
    drafts->count++;
    if (flags & O_EXCL)
        drafts_take_descriptor(call);
    return take_descriptor(&given);
}

bool drafts_include(struct drafts *drafts, const char *path)
{
    HOLD(&drafts->lock);

    for (const struct draft *draft = LIST_FIRST(&drafts->all); draft;
         draft = LIST_NEXT(draft, link))
        if (is_open_at(draft, path))
            return true;
    return false;
}

void drafts_follow(struct drafts *drafts, const char *from, const char *to)
{
    HOLD(&drafts->lock);

    for (struct draft *draft = LIST_FIRST(&drafts->all); draft; draft = LIST_NEXT(draft, link)) {
        char *path = (char *)draft->proposal.path;
        const char *rest = path_beneath(path, from);

        if (draft->stage != DRAFT_OPEN || draft->in_use || !rest)
            continue;
        draft->is_removed |= !to;
        if (!to)
            continue;
        draft->proposal.path = *rest ? path_join(to, rest) : must_copy(to);
        draft->has_moved = true;
        draft->has_landed = false;
        free(path);
    }
}

/* The open draft that the descriptor is for, which stays open until it is let go; or NULL. */
static struct draft *take_hold(struct drafts *drafts, int fd)
{
    struct stat wanted, status;
    HOLD(&drafts->lock);

    for (struct draft *draft = LIST_FIRST(&drafts->all); draft; draft = LIST_NEXT(draft, link)) {
        if (draft->stage == DRAFT_OPEN && !draft->in_use && !draft->has_moved &&
            !draft->is_removed && fstat(fd, &wanted) == 0 && fstat(draft->file, &status) == 0 &&
            same_file(&wanted, &status)) {
            draft->in_use = true;
            return draft;
        }
    }
    return NULL;
}

static void let_go(struct drafts *drafts, struct draft *draft)
{
    HOLD(&drafts->lock);

    draft->in_use = false;
}

struct outcome handle_draft_stat(struct call *call)
{
    bool has_path = call_has(call, ROLE_PATH);
    bool is_of_descriptor =
        !has_path || (call_int(call, ROLE_FLAGS) & AT_EMPTY_PATH && !call->paths[0].length);
    AUTO_CLOSE int fd = is_of_descriptor ? descriptor_pin(call->thread, DRAFT_DESCRIPTOR) : -1;
    struct draft *draft = fd < 0 ? NULL : take_hold(call->inquiry.gate->drafts, fd);
    struct stat status;
    bool landed = draft && draft_land_early(draft, &status);

    if (draft)
        let_go(call->inquiry.gate->drafts, draft);
    if (landed || (fd >= 0 && masking_stat(call->inquiry.gate, fd, &status)))
        return outcome_of(
            memory_write(call->thread, call_word(call, ROLE_DATA), &status, sizeof status));
    /* An empty path can be swapped for another, so only the registers may let the call continue. */
    if (has_path && call_word(call, ROLE_PATH) && views_exist(call->inquiry.gate->files.views))
        return handle_stat(call);
    return outcome_continue();
}

/* The writer's own calls, a new program, and whatever names the file or could move its folder. */
static bool could_notice(const struct call *call, const struct draft *draft)
{
    const char *name = path_base_name(draft->proposal.path);

    return call->thread->pid == draft->writer.pid || call->row->handle == handle_exec ||
           call->row->handle == handle_rename || call->row->handle == handle_unlink ||
           text_equal(path_base_name(buffer_text(&call->paths[0])), name);
}

/* The furthest stage of any draft that the call must wait for; DRAFT_OPEN if there is none. */
static int stage_ahead(struct drafts *drafts, const struct call *call)
{
    int furthest = DRAFT_OPEN;

    for (struct draft *draft = LIST_FIRST(&drafts->all); draft; draft = LIST_NEXT(draft, link)) {
        if (!could_notice(call, draft))
            continue;
        check_closed(drafts, draft);
        if ((int)draft->stage > furthest)
            furthest = (int)draft->stage;
    }
    return furthest;
}

static long sleep_on(void *woken)
{
    return or_errno(sem_wait(woken));
}

static int await_answer(struct drafts *drafts, struct call *call)
{
    struct waiter waiter;

    sem_init(&waiter.woken, 0, 0);
    LIST_INSERT_HEAD(&drafts->waiters, &waiter, link);
    pthread_mutex_unlock(&drafts->lock);
    long result = wait_for(call->thread, sleep_on, &waiter.woken);
    pthread_mutex_lock(&drafts->lock);
    LIST_REMOVE(&waiter, link);
    sem_destroy(&waiter.woken);
    return (int)result;
}

int drafts_await(struct call *call)
{
    struct drafts *drafts = call->inquiry.gate->drafts;

    if (drafts->count == 0 || !call_has(call, ROLE_PATH))
        return 0;
    lingering_await();

    AS_SUPERVISOR;
    HOLD(&drafts->lock);
    int result = 0;

    /* A review is brief, and a call that natively never fails with EINTR must not do so for it. */
    for (int stage; result == 0 && (stage = stage_ahead(drafts, call)) != DRAFT_OPEN;) {
        if (stage == DRAFT_IN_QUESTION && prompt_queue_is_attended())
            result = await_answer(drafts, call);
        else if ((result = pool_step_aside()) == 0)
            pthread_cond_wait(&drafts->progress, &drafts->lock);
    }
    return result;
}

void drafts_close(struct drafts *drafts)
{
    HOLD(&drafts->lock);

    drafts->command_ended = true;
    announce(drafts);
}

bool drafts_are_settled(const struct drafts *drafts)
{
    return drafts->count == 0;
}
