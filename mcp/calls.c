/*
 * The tool calls that are under way. Where the server may send no requests, a question ends the
 * client's request with "input_required". The call is then parked, its run still waiting, until the
 * client repeats the request with the answers and the call's ticket.
 */
#include "mcp/calls.h"

#include <inttypes.h>
#include <sodium.h>
#include <sys/param.h>

#include "base/clock.h"
#include "mcp/channel.h"
#include "mcp/outcome.h"
#include "mcp/tools.h"

enum {
    MOST_CALLS = 64,
    SETTLE_MS = 100, /* for the rest of a burst of output, and for the other stream */
    PROGRESS_MS = 1000,
    PARKED_MS = 10 * 60 * 1000,
    TICKET_BYTES = 16,
};

struct tool_call {
    struct tool_call *next;
    struct mcp_request request; /* over while the call is parked */
    const struct tool *tool;
    json_t *arguments;
    struct tool_task task;
    bool satisfied; /* the output that it waits for has come */
    int64_t began;
    int64_t wake_at; /* for its next progress, or if it is parked for giving up */
    char ticket[TICKET_BYTES * 2 + 1];
};

static struct tool_call *calls;
static size_t call_count;

static bool is_parked(const struct tool_call *call)
{
    return !call->request.id;
}

static void end(struct tool_call *call)
{
    struct tool_call **link = &calls;

    while (*link != call)
        link = &(*link)->next;
    *link = call->next;
    call_count--;
    call->task.job->holders--;
    request_drop(&call->request);
    json_decref(call->arguments);
    free(call);
}

static void abandon(struct tool_call *call)
{
    if (call->task.owns_job) {
        call->task.job->listed = false;
        job_kill(call->task.job);
    }
    end(call);
}

static void take_request(struct tool_call *call, struct mcp_request *request)
{
    call->request = *request;
    call->wake_at = request->progress_token ? clock_milliseconds() + PROGRESS_MS : NEVER;
}

static struct tool_call *find_parked(const char *ticket)
{
    struct tool_call *call = ticket && strlen(ticket) == sizeof call->ticket - 1 ? calls : NULL;

    while (call && !(is_parked(call) && !sodium_memcmp(call->ticket, ticket, sizeof call->ticket)))
        call = call->next;
    return call;
}

/* A ticket works once, for the same tool and arguments, and for that run's questions alone. */
static void resume(struct mcp_request *request, const struct tool *tool, const json_t *arguments,
                   const json_t *params)
{
    struct tool_call *call = find_parked(value_text(params, "requestState"));
    json_t *responses = json_object_get(params, "inputResponses");

    if (!call || call->tool != tool || !json_equal(call->arguments, arguments)) {
        request_fail(request, RPC_INVALID_PARAMS,
                     "requestState is unknown, used, expired or for another call");
        return;
    }
    for (void *at = json_object_iter(responses); at; at = json_object_iter_next(responses, at))
        forms_answer(&call->task.job->forms, json_object_iter_key(at), json_object_iter_value(at));
    /* The time that the user took was not spent waiting for output. */
    if (call->task.deadline != NEVER)
        call->task.deadline += clock_milliseconds() - (call->wake_at - PARKED_MS);
    take_request(call, request);
}

static int begin(struct mcp_request *request, const struct tool *tool, json_t *arguments,
                 struct error *error)
{
    enum elicit_way way = !request->elicits              ? ELICIT_NEVER
                          : request->revision->stateless ? ELICIT_BY_RESULT
                                                         : ELICIT_BY_REQUEST;
    struct tool_task task = {.deadline = NEVER};

    if (call_count >= MOST_CALLS)
        return error_set(error, EAGAIN,
                         "%d calls are waiting, which is the limit; try again when one has ended",
                         MOST_CALLS);

    int result = tool->begin(arguments, way, &task, error);
    if (result < 0) {
        if (task.job)
            task.job->holders--;
        return result;
    }

    /* At the end of the list, so that of two calls that wait for output the older gets it. */
    struct tool_call **link = &calls;
    while (*link)
        link = &(*link)->next;
    *link = must_allocate(1, sizeof **link);
    **link = (struct tool_call){.tool = tool,
                                .arguments = json_incref(arguments),
                                .task = task,
                                .began = clock_milliseconds()};
    call_count++;
    take_request(*link, request);
    return 0;
}

/* A mistake in the arguments is a result and not an error, so that the model gets to see it. */
void calls_begin(struct mcp_request *request, json_t *params)
{
    const char *name = value_text(params, "name");
    const struct tool *tool = name ? tool_find(name) : NULL;
    json_t *given = json_object_get(params, "arguments");
    AUTO_JSON json_t *arguments =
        given && !json_is_null(given) ? json_incref(given) : json_object();
    struct error error;

    if (!tool) {
        request_fail(request, RPC_INVALID_PARAMS, "there is no tool \"%.60s\"", name ?: "");
    } else if (!json_is_object(arguments)) {
        request_fail(request, RPC_INVALID_PARAMS, "\"arguments\" must be an object");
    } else {
        int result = arguments_check(tool->arguments, arguments, &error);

        if (result == 0 && json_object_get(params, "requestState"))
            resume(request, tool, arguments, params);
        else if (result < 0 || begin(request, tool, arguments, &error) < 0)
            request_reply(request, outcome_of_error(error.text));
    }
}

static struct tool_call *find(const json_t *id)
{
    struct tool_call *call = calls;

    while (call && !json_equal(call->request.id, id))
        call = call->next;
    return call;
}

bool calls_have(const json_t *id)
{
    return find(id) != NULL;
}

void calls_cancel(const json_t *id)
{
    struct tool_call *call = find(id);

    if (call)
        abandon(call);
}

static void park(struct tool_call *call)
{
    unsigned char random[TICKET_BYTES];

    randombytes_buf(random, sizeof random);
    sodium_bin2hex(call->ticket, sizeof call->ticket, random, sizeof random);
    request_reply(&call->request,
                  json_pack("{ss sO ss}", "resultType", "input_required", "inputRequests",
                            call->task.job->forms.waiting, "requestState", call->ticket));
    call->wake_at = clock_milliseconds() + PARKED_MS;
}

static void tell_progress(struct tool_call *call, int64_t now)
{
    const struct mcp_job *job = call->task.job;
    AUTO_FREE char *message =
        must_format("%s; %" PRIu64 " bytes of output",
                    json_object_size(job->forms.waiting) ? "waiting for an answer" : "running",
                    job->child.out.total + job->child.err.total);

    call->wake_at = now + PROGRESS_MS;
    if (!channel_is_congested())
        request_send(NULL, "notifications/progress",
                     json_pack("{sO sI ss}", "progressToken", call->request.progress_token,
                               "progress", (json_int_t)(now - call->began) / 1000, "message",
                               message));
}

/* A process has no id before it is ready, and one that has just ended is worth the last wait. */
static bool may_answer_early(const struct mcp_job *job)
{
    return job->child.pid && *job->id.text && !job->result && !job->other_rules;
}

static bool is_ready(struct tool_call *call, int64_t now)
{
    struct tool_task *task = &call->task;
    const struct child *child = &task->job->child;

    if (task->deadline != NEVER && !call->satisfied) {
        call->satisfied = task->until ? capture_holds(&child->out, task->until) ||
                                            capture_holds(&child->err, task->until)
                                      : child->out.kept.length || child->err.kept.length;
        if (call->satisfied)
            task->deadline = MIN(task->deadline, now + SETTLE_MS);
    }
    return job_is_over(task->job) || (now >= task->deadline && may_answer_early(task->job));
}

static void conclude(struct tool_call *call)
{
    struct mcp_job *job = call->task.job;
    json_t *result = outcome_of_job(job, call->task.until && !call->satisfied);

    if (!call->request.revision->structured)
        json_object_del(result, "structuredContent");
    if (job_is_over(job))
        job->listed = false;
    request_reply(&call->request, result);
    end(call);
}

static void tend(struct tool_call *call, int64_t now)
{
    struct mcp_job *job = call->task.job;
    bool has_forms =
        job->forms.way == ELICIT_BY_RESULT && json_object_size(job->forms.waiting) && !job->stopped;

    if (is_parked(call)) {
        if (now >= call->wake_at)
            abandon(call);
        return;
    }
    if (has_forms && call->request.elicits && call->request.revision->stateless) {
        park(call);
        return;
    }
    if (has_forms)
        forms_deny_all(&job->forms);
    if (is_ready(call, now))
        conclude(call);
    else if (now >= call->wake_at)
        tell_progress(call, now);
}

void calls_watch(struct watch *watch)
{
    for (const struct tool_call *call = calls; call; call = call->next) {
        watch_time(watch, call->wake_at);
        if (!is_parked(call) && may_answer_early(call->task.job))
            watch_time(watch, call->task.deadline);
    }
}

void calls_tend(void)
{
    for (struct tool_call *call = calls, *next; call; call = next) {
        next = call->next;
        tend(call, clock_milliseconds());
    }
}
