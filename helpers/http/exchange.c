/* A request and its response. */
#include "helpers/http/exchange.h"

#include <ctype.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/string_list.h"
#include "base/text.h"
#include "helpers/http/reports.h"
#include "helpers/http/secrets/credentials.h"
#include "helpers/http/secrets/screen.h"
#include "helpers/http/secrets/upload.h"

enum {
    LONGEST_SHOWN = 1024 /* of the path of a request that is refused */
};

struct exchange *exchange_begin(struct link *link)
{
    struct exchange *exchange = must_allocate(1, sizeof *exchange), **last = &link->exchanges;

    exchange->link = link;
    exchange->id = ++link->requests;
    while (*last)
        last = &(*last)->next;
    *last = exchange;
    link->exchange_count++;
    return exchange;
}

/* What was refused can hold anything, and a report only what is printable. */
static void add_shown(struct buffer *texts, const char *text, size_t length)
{
    for (size_t i = 0; i < length && text[i]; i++)
        buffer_add_byte(texts, isgraph((unsigned char)text[i]) ? text[i] : '_');
    buffer_add_byte(texts, '\0');
}

static void describe(struct exchange *exchange, const char *host, struct buffer *texts)
{
    struct secret_table *secrets = exchange->link->secrets;
    struct head *head = &exchange->request.head;
    const char *target = head->target && *head->target == '/' ? head->target : "/";
    size_t length = strcspn(target, "?");

    add_shown(texts, head->method && *head->method ? head->method : "-", LONGEST_METHOD);
    string_list_add(texts, host);
    add_shown(texts, target, exchange->fault ? MIN(length, LONGEST_SHOWN) : length);
    string_list_add(texts, target[length] && !exchange->fault ? target + length + 1 : "");
    string_list_add(texts, exchange->fault ?: "");
    if (secrets && secrets->count > 0 && !exchange->fault)
        credentials_describe(secrets, head, texts);
    else
        buffer_add(texts, "\0", 2);
}

void exchange_submit(struct exchange *exchange)
{
    const struct link *link = exchange->link;
    struct http_origin origin = {.port = link->handover.port};
    AUTO_BUFFER struct buffer texts = {0};

    memcpy(origin.host, link->handover.host, sizeof origin.host);
    if (!exchange->fault)
        exchange->fault = request_make_canonical(&exchange->request.head, &link->handover, &origin);
    exchange->request.has_head = true;
    exchange->verdict = VERDICT_AWAITED;
    describe(exchange, origin.host, &texts);
    report_add(&(struct http_report){REPORT_REQUEST, link->id, exchange->id,
                                     .port = (uint16_t)origin.port},
               texts.data, texts.length);
}

void exchange_settle(struct link *link, const struct order *order, struct span text)
{
    struct exchange *exchange = link->exchanges;

    while (exchange && exchange->id != order->request)
        exchange = exchange->next;
    if (exchange && exchange->screen && order->kind == ORDER_TOKENS)
        screen_take_renewal(exchange->screen, order->status);
    if (!exchange || exchange->verdict != VERDICT_AWAITED || order->kind == ORDER_TOKENS)
        return;
    exchange->may_redial = order->kind == ORDER_ALLOW && order->status;
    if (order->kind == ORDER_ANSWER)
        exchange_answer(exchange, (int)order->status, text);
    else if (exchange->fault)
        exchange_explain(exchange, 400, "refused this request", exchange->fault);
    else
        exchange->verdict = VERDICT_PASSED;
    if (exchange->verdict != VERDICT_PASSED)
        return;
    exchange->upload = upload_create(link->secrets, text, &exchange->request);
    if (text.length > 0)
        exchange->screen = screen_create(exchange, text);
}

static bool search_body(struct exchange *exchange)
{
    const char *fault = exchange->forbidden ? NULL
                                            : upload_search(exchange->upload, &exchange->request,
                                                            &exchange->misdirected);

    if (fault) {
        exchange->fault = fault;
        exchange->forbidden = true;
        if (!exchange->response.started)
            exchange_explain(exchange, 403, "refused this request", fault);
    }
    return !exchange->forbidden &&
           (exchange->request.started || !upload_is_awaited(&exchange->request));
}

bool exchange_prepare_request(struct exchange *exchange)
{
    if (exchange->upload && !search_body(exchange))
        return false;

    bool ready = true;
    const char *fault = exchange->screen ? screen_prepare_request(exchange->screen, &ready) : NULL;

    if (fault)
        exchange_explain(exchange, 400, "refused this request", exchange->fault = fault);
    return ready && !fault;
}

bool exchange_awaits_tokens(const struct exchange *exchange)
{
    return exchange->screen && screen_awaits_tokens(exchange->screen) &&
           exchange->request.started &&
           !(exchange->server.closed && !screen_heard(exchange->screen)->ended);
}

const char *exchange_take_response(struct exchange *exchange)
{
    struct head *head = &exchange->response.head;

    exchange->link->has_answered = true;
    /* It would send the client to QUIC or to another port, where it would be refused. */
    fields_remove(&head->fields, FIELD_NAMES("alt-svc"));
    head->websocket = head->status == 101 && fields_list(&head->fields, "upgrade", "websocket");
    if (head->status == 101 && !(head->websocket && exchange->request.head.websocket))
        return "it switches to a protocol that was not asked for";

    const char *fault = head_take_framing(head);
    if (exchange->screen)
        screen_take_head(exchange->screen);
    return fault;
}

bool exchange_has_no_body(const struct exchange *exchange)
{
    int status = exchange->response.head.status;

    return status < 200 || status == 204 || status == 304 ||
           text_equal(exchange->request.head.method ?: "", "HEAD");
}

struct http_message *exchange_heard(struct exchange *exchange)
{
    return exchange->screen ? screen_heard(exchange->screen) : &exchange->response;
}

enum response_state exchange_prepare_response(struct exchange *exchange)
{
    bool ready = exchange->response.has_head;
    const char *fault = ready && exchange->screen ? screen_advance(exchange->screen, &ready) : NULL;

    if (!fault)
        return ready ? RESPONSE_READY : RESPONSE_AWAITED;

    /* Few clients show the body of a 502. */
    bool started = exchange->response.started;
    AUTO_FREE char *cause =
        must_format("a response was %s: %s", started ? "broken off" : "withheld", fault);
    link_report_failure(exchange->link, FAILURE_SERVER, cause);
    if (started)
        return RESPONSE_BROKEN;
    exchange_explain(exchange, 502, "cannot pass on the server's response", fault);
    return RESPONSE_READY;
}

static const char *phrase_of(int status)
{
    switch (status) {
    case 400:
        return "Bad Request";
    case 403:
        return "Forbidden";
    case 502:
        return "Bad Gateway";
    default:
        return "Service Unavailable";
    }
}

void exchange_answer(struct exchange *exchange, int status, struct span text)
{
    struct http_message *response = &exchange->response;

    screen_free(take_pointer(&exchange->screen));
    http_message_clear(response);
    response->head = (struct head){.status = status,
                                   .phrase = must_copy(phrase_of(status)),
                                   .has_length = true,
                                   .length = text.length};
    fields_add(&response->head.fields, span_of("content-type"),
               span_of("text/plain; charset=utf-8"));
    if (!text_equal(exchange->request.head.method ?: "", "HEAD"))
        queue_add(&response->body, text.start, text.length);
    response->has_head = response->ended = true;
    exchange->verdict = VERDICT_ANSWERED;
}

void exchange_explain(struct exchange *exchange, int status, const char *words, const char *cause)
{
    AUTO_FREE char *text = must_format("sysgate: %s: %s\n", words, cause);

    exchange_answer(exchange, status, span_of(text));
}

size_t exchange_size(const struct exchange *exchange)
{
    return http_message_size(&exchange->request) + http_message_size(&exchange->response) +
           (exchange->screen ? screen_size(exchange->screen) : 0);
}

void exchange_end(struct exchange *exchange)
{
    struct link *link = exchange->link;
    struct exchange **place = &link->exchanges;
    const struct http_message *response = &exchange->response;
    const struct http_report report = {
        REPORT_DONE,
        link->id,
        exchange->id,
        .status = (uint16_t)(response->has_head ? response->head.status : 0),
        .sent = exchange->request.moved,
        .received = exchange->verdict == VERDICT_PASSED ? response->moved : 0,
        .refreshed = exchange->refreshed,
        .misdirected = exchange->misdirected,
        .forbidden = exchange->forbidden,
    };
    const char *fault = exchange->fault ?: "";

    if (exchange->verdict != VERDICT_UNSOUGHT)
        report_add(&report, fault, strlen(fault) + 1);
    while (*place != exchange)
        place = &(*place)->next;
    *place = exchange->next;
    link->exchange_count--;
    screen_free(exchange->screen);
    upload_free(exchange->upload);
    http_message_clear(&exchange->request);
    http_message_clear(&exchange->response);
    free(exchange);
}
