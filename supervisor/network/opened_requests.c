/*
 * The verdict and the record of each request on an opened connection. Most are judged on the thread
 * that hears the helper. One that needs a question gets a thread of its own, so that it alone
 * waits.
 */
#include "supervisor/network/opened_requests.h"

#include "base/detour.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "base/text.h"
#include "supervisor/gate/requests.h"
#include "supervisor/network/http_helper.h"
#include "supervisor/network/opened_secrets.h"
#include "supervisor/workers/task.h"

enum {
    MOST_UNDER_WAY = 16384,
    MOST_ASKED = 512,
    LONGEST_ANSWER = 8 << 10,
    STATUS_BUSY = 503,
};

struct pending {
    struct opened *opened;
    uint32_t id;
    int port;
    char *texts[REQUEST_TEXTS];
    struct connection_record logged;
    struct carried_secrets carried;
    bool asked;
    bool refreshes; /* it has been allowed, and may bring new tokens */
    bool judging;   /* whoever is judging it owns it */
    bool dropped;   /* the exchange ended meanwhile */
};

/* Over each connection's `requests`, and their two flags. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_uint under_way, questions, refreshes;

void opened_release(struct opened *opened)
{
    if (--opened->holders > 0)
        return;
    connection_clear(&opened->connection);
    buffer_free(&opened->tunnel);
    map_free(&opened->requests);
    free(opened);
}

/* Writes its record, and frees it. */
static void conclude(struct pending *pending, int result)
{
    connection_record_end(&pending->logged, result);

    refreshes -= pending->refreshes;
    carried_secrets_clear(&pending->carried);
    for (size_t i = 0; i < REQUEST_TEXTS; i++)
        free(pending->texts[i]);
    opened_release(pending->opened);
    free(pending);
    under_way--;
}

static struct request request_of(const struct pending *pending)
{
    char *const *texts = pending->texts;

    return (struct request){texts[TEXT_METHOD], texts[TEXT_PATH],
                            *texts[TEXT_QUERY] ? texts[TEXT_QUERY] : NULL};
}

static int refuse(struct pending *pending, int status, const char *reason, struct buffer *answer)
{
    const struct request request = request_of(pending);

    return gate_refuse_request(&pending->logged.inquiry, &request, status, reason, answer);
}

/* It comes before the rules, so that nobody is asked about a request that could not be sent. */
static int judge_secrets(struct pending *pending, struct buffer *answer)
{
    struct carried_secrets *carried = &pending->carried;

    carried_secrets_clear(carried);
    opened_secrets_judge(pending->opened, pending->texts, pending->port, carried);
    if (carried->misdirected.length > 0)
        pending->logged.inquiry.record.misdirected = &carried->misdirected;
    return carried->refusal ? refuse(pending, STATUS_DENIED, carried->refusal, answer) : 0;
}

static int judge(struct pending *pending, bool can_wait, struct buffer *answer)
{
    const struct opened *opened = pending->opened;
    const char *host = pending->texts[TEXT_HOST];
    const struct request request = request_of(pending);
    struct inquiry *inquiry = &pending->logged.inquiry;
    struct contact contact =
        inspect_contact(&opened->connection, opened->proxy, host, pending->port);

    inquiry_clear(inquiry);
    connection_record_begin(&pending->logged, opened->gate, &opened->connection, "request");
    inquiry->cannot_wait = !can_wait;
    if (opened->proxy)
        inquiry->record.proxy_port = stated(inquiry->record.port);
    inquiry->record.port = pending->port;
    if (*host)
        inquiry->record.host = host;

    if (*pending->texts[TEXT_FAULT])
        return refuse(pending, STATUS_AMBIGUOUS, pending->texts[TEXT_FAULT], answer);
    if (under_way > MOST_UNDER_WAY || inquiry->gate->failure)
        return refuse(pending, STATUS_BUSY, "the run has too many requests under way, or no log",
                      answer);
    if (!opened->rewritten && inspect_rewritten_by(opened->gate, &contact))
        return refuse(pending, STATUS_DENIED, REWRITTEN_REASON, answer);
    contact.endpoint.name = host;
    contact.rewritten = opened->rewritten;
    contact.granted_by = opened->rewritten ? opened->connection.rule : NULL;
    return judge_secrets(pending, answer) ?: gate_request(inquiry, &contact, &request, answer);
}

/* Returns whether it is to go out. If so, it belongs to the thread that hears the helper again. */
static bool hand_back(struct pending *pending, bool allowed)
{
    HOLD(&lock);

    pending->judging = false;
    if (!allowed && !pending->dropped)
        map_remove(&pending->opened->requests, &pending->id, sizeof pending->id);
    return allowed && !pending->dropped;
}

/* A denial is recorded and noticed before the client hears of it. */
static void pronounce(struct pending *pending, int result, const struct buffer *answer)
{
    struct order order = {result < 0 ? ORDER_ANSWER : ORDER_ALLOW, pending->opened->id, pending->id,
                          result < 0 ? (uint32_t)pending->logged.inquiry.record.status
                                     : pending->asked};
    size_t length = answer->length < LONGEST_ANSWER ? answer->length : LONGEST_ANSWER;

    /* Once it is handed back, another thread may free it. */
    AUTO_BUFFER struct buffer terms = pending->carried.terms;
    struct span bytes =
        result < 0 ? (struct span){answer->data, length} : (struct span){terms.data, terms.length};

    pending->carried.terms = (struct buffer){0};
    if (result == 0 && pending->carried.names.length > 0)
        pending->logged.inquiry.record.secrets = &pending->carried.names;
    pending->refreshes = result == 0 && carried_secrets_may_refresh(&pending->carried);
    refreshes += pending->refreshes;
    if (!hand_back(pending, result == 0)) {
        conclude(pending, result ?: -ECANCELED);
        if (result == 0)
            return;
    }
    http_helper_order(&order, (struct span[2]){bytes}, NULL, 0);
}

static void ask(void *context)
{
    struct pending *pending = context;
    AUTO_BUFFER struct buffer answer = {0};
    int result = judge(pending, true, &answer);

    questions--;
    pending->asked = true;
    pending->opened->redials += result == 0;
    pronounce(pending, result, &answer);
}

static struct pending *admit(struct opened *opened, const struct checked_report *heard)
{
    HOLD(&lock);
    const struct http_report *report = &heard->report;

    if (opened->requests.count >= MOST_REQUESTS ||
        map_find(&opened->requests, &report->request, sizeof report->request))
        return NULL;

    struct pending *pending = must_allocate(1, sizeof *pending);
    *pending = (struct pending){opened, report->request, report->port, .judging = true};
    for (size_t i = 0; i < REQUEST_TEXTS; i++)
        pending->texts[i] = must_copy(heard->texts[i]);
    *(struct pending **)map_add(&opened->requests, &pending->id, sizeof pending->id) = pending;
    opened->holders++;
    under_way++;
    return pending;
}

static bool keeps_to(const struct handover *handover, const struct checked_report *heard)
{
    return (handover->proxy || heard->report.port == handover->port) &&
           (!*handover->host || text_equal(heard->texts[TEXT_HOST], handover->host));
}

bool opened_request_begin(struct opened *opened, const struct checked_report *heard)
{
    struct pending *pending = keeps_to(&opened->handover, heard) ? admit(opened, heard) : NULL;
    AUTO_BUFFER struct buffer answer = {0};

    if (!pending)
        return false;

    int result = judge(pending, false, &answer);
    if (result == DETOUR_ASK) {
        if (++questions <= MOST_ASKED && task_start_brief(ask, pending) == 0)
            return true;
        questions--;
        result =
            refuse(pending, STATUS_BUSY, "too many requests are waiting for an answer", &answer);
    }
    pronounce(pending, result, &answer);
    return true;
}

/* Takes it out of the table. NULL if it is not there, or is left to whoever is judging it. */
static struct pending *withdraw(struct opened *opened, uint32_t id)
{
    HOLD(&lock);
    struct pending **place = map_find(&opened->requests, &id, sizeof id);
    struct pending *pending = place ? *place : NULL;

    if (!pending)
        return NULL;
    map_remove(&opened->requests, &id, sizeof id);
    pending->dropped = true;
    return pending->judging ? NULL : pending;
}

void opened_request_end(struct opened *opened, const struct checked_report *heard)
{
    const struct http_report *report = &heard->report;
    struct pending *pending = withdraw(opened, report->request);
    AUTO_BUFFER struct buffer unused = {0};

    if (!pending)
        return;

    struct record *record = &pending->logged.inquiry.record;
    opened_secrets_note_misdirected(&pending->carried, opened->gate->vault, report->misdirected);
    if (pending->carried.misdirected.length > 0)
        record->misdirected = &pending->carried.misdirected;

    int status = report->forbidden ? STATUS_DENIED : STATUS_AMBIGUOUS;
    int result = **heard->texts ? refuse(pending, status, *heard->texts, &unused) : 0;
    if (opened_secrets_note_refresh(&pending->carried, opened->gate->vault, report->refreshed))
        record->secrets = &pending->carried.names;
    record->status = report->status ?: record->status;
    record->sent = stated((int64_t)report->sent);
    record->received = stated((int64_t)report->received);
    conclude(pending, result ?: report->status ? 0 : -ECONNABORTED);
}

/* Only the thread that hears the helper frees a request that is not being judged. */
static struct pending *find_allowed(struct opened *opened, uint32_t id)
{
    HOLD(&lock);
    struct pending **place = map_find(&opened->requests, &id, sizeof id);

    return place && !(*place)->judging ? *place : NULL;
}

bool opened_request_renew(struct opened *opened, const struct checked_report *heard)
{
    struct pending *pending = find_allowed(opened, heard->report.request);
    int result =
        pending ? opened_secrets_renew(&pending->carried, opened->gate->vault, heard) : -EBADMSG;

    if (result != -EBADMSG)
        http_helper_order(&(struct order){ORDER_TOKENS, opened->id, pending->id, result == 0},
                          (struct span[2]){0}, NULL, 0);
    return result != -EBADMSG;
}

static bool add_number(void *value, void *numbers)
{
    buffer_add(numbers, &(*(struct pending **)value)->id, sizeof(uint32_t));
    return true;
}

static void list_numbers(struct opened *opened, struct buffer *numbers)
{
    HOLD(&lock);

    map_sweep(&opened->requests, add_number, numbers);
}

void opened_requests_abandon(struct opened *opened)
{
    AUTO_BUFFER struct buffer numbers = {0};
    uint32_t id;

    list_numbers(opened, &numbers);
    for (size_t at = 0; at < numbers.length; at += sizeof id) {
        memcpy(&id, numbers.data + at, sizeof id);

        struct pending *pending = withdraw(opened, id);
        if (pending)
            conclude(pending, -ECONNABORTED);
    }
}

unsigned opened_requests_count(void)
{
    return under_way;
}

bool opened_requests_are_refreshing(void)
{
    return refreshes > 0;
}
