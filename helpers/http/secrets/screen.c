/* What stands between a bound host and the client. */
#include "helpers/http/secrets/screen.h"

#include <sys/param.h>

#include "base/memory.h"
#include "base/string_list.h"
#include "base/text.h"
#include "helpers/http/reports.h"
#include "helpers/http/secrets/coding.h"
#include "helpers/http/secrets/credentials.h"
#include "helpers/http/secrets/frames.h"
#include "helpers/http/secrets/issued.h"
#include "helpers/http/secrets/range.h"
#include "helpers/http/secrets/refresh.h"

enum {
    LONGEST_NOTED = 256 << 10, /* of a JSON body in which a host may issue a token */
    LONGEST_KEPT = 64 << 20,
    MOST_EXPANDED = 1 << 30, /* of a body that is kept */
};

enum manner {
    MANNER_UNCHOSEN,
    MANNER_STREAM,
    MANNER_GRPC,
    /*
     * It is compressed unasked, so the client may want those very bytes, for a checksum. They are
     * kept until all have been found clean. If they are not, it starts again as a stream.
     */
    MANNER_KEPT,
    MANNER_TOKENS,   /* it answers a refresh, and is gathered */
    MANNER_RENEWING, /* the supervisor has its tokens */
    MANNER_REFUSED,  /* and could not take them */
};

struct response_screen {
    struct exchange *exchange;
    struct secret_table *table;
    struct terms terms;
    struct scrubber scrubber;
    struct issuer issuer; /* with no table, what the host issues is not to be trusted */
    bool holds_request, takes_gzip;

    enum manner manner;
    bool is_released; /* the head is as it will be sent */
    struct http_message heard;
    struct queue raw, plain, kept;
    uint64_t expanded;
    struct coding coding;
    struct asked_range range;
    struct buffer noted;  /* with no limit, the body is not looked into for tokens */
    struct buffer tokens; /* that a refresh has given: a string list */
    struct websocket websocket;
};

/* What a host issues for a body that came with no secret may be a stranger's session. */
static void take_terms(struct response_screen *screen, const struct head *head)
{
    const struct term *carried = NULL;

    for (size_t i = 0; i < screen->terms.count; i++) {
        const struct term *term = &screen->terms.items[i];

        scrubber_add(&screen->scrubber, &screen->table->items[term->secret]->forms);
        screen->holds_request |= term->places & PLACE_BODY;
        if (term->places & (PLACE_HEADER | PLACE_NAMED | PLACE_ISSUED))
            carried = term;
    }
    if (carried || text_equal(head->method, "GET") || text_equal(head->method, "HEAD"))
        screen->issuer =
            (struct issuer){screen->table, (carried ?: screen->terms.items)->secret, head->target};
}

struct response_screen *screen_create(struct exchange *exchange, struct span terms)
{
    struct response_screen *screen = must_allocate(1, sizeof *screen);
    struct head *head = &exchange->request.head;

    screen->exchange = exchange;
    screen->table = exchange->link->secrets;
    screen->terms = terms_read(terms);
    credentials_put_in(screen->table, head, &screen->terms);
    take_terms(screen, head);
    /* Each of these asks for the response in a form that could not be read. */
    fields_remove(&head->fields, FIELD_NAMES("sec-websocket-extensions", "grpc-accept-encoding",
                                             "connect-accept-encoding", "accept-charset", "a-im"));
    range_widen(&screen->range, head, scrubber_reach(&screen->scrubber));
    screen->takes_gzip = coding_limit_offer(&head->fields, screen->range.asked);
    return screen;
}

void screen_free(struct response_screen *screen)
{
    if (!screen)
        return;
    free(screen->terms.items);
    scrubber_free(&screen->scrubber);
    http_message_clear(&screen->heard);
    queue_free(&screen->raw);
    queue_free(&screen->plain);
    queue_free(&screen->kept);
    queue_free(&screen->websocket.message);
    coding_clear(&screen->coding);
    buffer_free(&screen->noted);
    buffer_free(&screen->tokens);
    free(screen);
}

size_t screen_size(const struct response_screen *screen)
{
    return http_message_size(&screen->heard) + screen->raw.capacity + screen->plain.capacity +
           screen->kept.capacity + screen->websocket.message.capacity + screen->noted.capacity +
           (screen->coding.kind ? CODING_MEMORY : 0);
}

const char *screen_prepare_request(struct response_screen *screen, bool *ready)
{
    struct exchange *exchange = screen->exchange;
    const struct term *used = NULL;

    *ready = !screen->holds_request || exchange->request.ended;
    if (screen->holds_request && exchange->request.body.length > LONGEST_REFRESH)
        return "its body is longer than 64 KiB, which no refresh is";
    if (!screen->holds_request || !*ready)
        return NULL;
    screen->holds_request = false;

    const char *fault = refresh_put_in(screen->table, &screen->terms, &exchange->request, &used);
    exchange->refreshed = used ? used->secret + 1U : 0;
    return fault;
}

static void scrub_fields(struct response_screen *screen, struct fields *fields)
{
    scrub(&screen->scrubber, fields->text.data, fields->text.length, false);
}

void screen_take_head(struct response_screen *screen)
{
    struct head *head = &screen->exchange->response.head;

    scrub_fields(screen, &head->fields);
    if (head->phrase)
        scrub(&screen->scrubber, head->phrase, strlen(head->phrase), false);
    if (screen->issuer.table)
        issued_note_head(&screen->issuer, head);
}

struct http_message *screen_heard(struct response_screen *screen)
{
    return &screen->heard;
}

static bool is_grpc(const struct fields *fields)
{
    const char *type = fields_find(fields, "content-type") ?: "";

    return fields_have_type(fields, "application/grpc") || text_after(type, "application/grpc+") ||
           text_after(type, "application/grpc-web+") || text_after(type, "application/connect+");
}

static bool is_lfs(const struct fields *fields)
{
    return fields_have_type(fields, "application/vnd.git-lfs+json");
}

/* Text of no stated length may come bit by bit, and is no file with a checksum. */
static bool may_be_stream(const struct head *head)
{
    const char *type = fields_find(&head->fields, "content-type") ?: "";

    return !head->has_length && (strcasestr(type, "text/") || strcasestr(type, "json"));
}

static const char *choose_manner(struct response_screen *screen)
{
    const struct exchange *exchange = screen->exchange;
    struct head *head = &screen->exchange->response.head;
    const struct fields *fields = &head->fields;
    enum coding_kind coding = coding_of(fields);
    const char *fault = range_narrow(&screen->range, head);

    screen->manner = is_grpc(fields) ? MANNER_GRPC : MANNER_STREAM;
    if (exchange_has_no_body(exchange)) {
        /* How well a guess compresses beside a value tells how much they share. */
        head->has_length &= coding == CODING_NONE;
        return fault;
    }
    if (coding == CODING_UNKNOWN || (coding && screen->range.cuts))
        return coding_objection(fields);
    if (strcasestr(fields_find(fields, "content-type") ?: "", "charset=utf-16"))
        return "it is in UTF-16, which is not searched for secrets";
    screen->coding.kind = coding;
    screen->scrubber.joins_lines = head->has_length;
    if (exchange->refreshed && head->status / 100 == 2)
        screen->manner = MANNER_TOKENS;
    else if (coding && !screen->takes_gzip && !may_be_stream(head))
        screen->manner = MANNER_KEPT;
    if (screen->issuer.table && (fields_have_type(fields, "application/json") || is_lfs(fields)))
        screen->noted.limit = LONGEST_NOTED;
    return fault;
}

static void release_head(struct response_screen *screen, bool keeps_length)
{
    struct head *head = &screen->exchange->response.head;

    if (!screen->is_released && !keeps_length) {
        head->has_length = false;
        head->chunked = !head->old && !screen->exchange->request.head.old;
        head->closes |= !head->chunked;
        if (!head->chunked)
            fields_set(&head->fields, "Connection", "close");
    }
    screen->is_released = true;
}

static void finish(struct response_screen *screen)
{
    struct http_message *response = &screen->exchange->response;
    const struct buffer *noted = &screen->noted;

    if (noted->length > 0 && !noted->overflowed)
        issued_note_json(&screen->issuer, trimmed((struct span){noted->data, noted->length}),
                         is_lfs(&response->head.fields));
    scrub_fields(screen, &screen->heard.trailers);
    response->trailers = screen->heard.trailers;
    screen->heard.trailers = (struct fields){0};
    response->ended = true;
}

static void note(struct response_screen *screen, size_t cleared)
{
    if (screen->noted.limit && !screen->noted.overflowed)
        buffer_add(&screen->noted, queue_front(&screen->plain), cleared);
}

static void deliver(struct response_screen *screen, size_t cleared, bool is_last)
{
    struct queue *plain = &screen->plain, *body = &screen->exchange->response.body;
    struct span wanted = range_cut(&screen->range, (struct span){queue_front(plain), cleared});

    note(screen, cleared);
    release_head(screen, !screen->coding.kind);
    if (screen->coding.kind)
        coding_encode(&screen->coding, wanted, is_last, body);
    else if (wanted.length < cleared)
        queue_add(body, wanted.start, wanted.length);
    if (screen->coding.kind || wanted.length < cleared)
        queue_drop(plain, cleared);
    else
        queue_move(body, plain, cleared);
    if (is_last)
        finish(screen);
}

static const char *pass_stream(struct response_screen *screen, bool is_last)
{
    struct queue *plain = &screen->plain;
    size_t cleared = 0;
    const char *fault =
        screen->manner == MANNER_GRPC ? grpc_scrub(&screen->scrubber, plain, &cleared) : NULL;

    if (fault)
        return fault;
    /* With a length it is no stream, so its head can wait, and a fault be told as a 502. */
    if (screen->manner == MANNER_GRPC && screen->exchange->response.head.has_length &&
        cleared == 0 && !is_last)
        return NULL;
    if (screen->manner != MANNER_GRPC || is_last)
        cleared = scrub(&screen->scrubber, queue_bytes(plain), plain->length, !is_last);
    deliver(screen, cleared, is_last);
    return NULL;
}

static void start_again_as_stream(struct response_screen *screen)
{
    queue_free(&screen->raw);
    queue_free(&screen->plain);
    queue_move(&screen->raw, &screen->kept, screen->kept.length);
    buffer_truncate(&screen->noted, 0);
    coding_clear(&screen->coding);
    screen->manner = MANNER_STREAM;
}

static const char *pass_kept(struct response_screen *screen, bool is_last)
{
    struct queue *plain = &screen->plain, *kept = &screen->kept;

    screen->scrubber.found = false;

    size_t cleared = scrub(&screen->scrubber, queue_bytes(plain), plain->length, !is_last);
    note(screen, cleared);
    queue_drop(plain, cleared);
    screen->expanded += cleared;
    if (screen->scrubber.found) {
        start_again_as_stream(screen);
        return NULL;
    }
    if (kept->length > LONGEST_KEPT || screen->expanded > MOST_EXPANDED)
        return "it is compressed unasked, and has more than 64 MiB, or 1 GiB when expanded";
    if (is_last) {
        /* A header of gzip has room for a name and a comment. */
        scrub(&screen->scrubber, queue_bytes(kept), kept->length, false);
        queue_move(&screen->exchange->response.body, kept, kept->length);
        release_head(screen, true);
        finish(screen);
    }
    return NULL;
}

static const char *pass_tokens(struct response_screen *screen, bool is_last)
{
    const struct exchange *exchange = screen->exchange;
    struct span body = {queue_front(&screen->plain), screen->plain.length};
    struct http_report report = {REPORT_TOKENS, exchange->link->id, exchange->id,
                                 .refreshed = exchange->refreshed};

    if (body.length > LONGEST_REFRESH)
        return "it grants a refresh, and is longer than 64 KiB";
    if (!is_last)
        return NULL;

    const char *fault = refresh_read_tokens(body, &screen->tokens, &report.lifetime);
    if (!fault)
        report_add(&report, screen->tokens.data, screen->tokens.length);
    screen->manner = MANNER_RENEWING;
    return fault;
}

bool screen_awaits_tokens(const struct response_screen *screen)
{
    return screen->exchange->refreshed &&
           (screen->manner == MANNER_UNCHOSEN || screen->manner == MANNER_TOKENS);
}

/* The new tokens are in the table by now, so scrubbing puts their placeholders in. */
void screen_take_renewal(struct response_screen *screen, bool succeeded)
{
    if (screen->manner != MANNER_RENEWING)
        return;
    for (size_t i = 0; i < screen->table->count; i++)
        scrubber_add(&screen->scrubber, &screen->table->items[i]->forms);
    FOR_EACH_STRING(token, &screen->tokens) {
        AUTO_FREE char *copy = must_copy(token);

        scrub(&screen->scrubber, copy, strlen(copy), false);
        succeeded &= !*token || !text_equal(copy, token);
    }
    screen->manner = succeeded ? MANNER_STREAM : MANNER_REFUSED;
    screen_take_head(screen);
}

/* Brings the next bytes into `plain`. */
static const char *take_in(struct response_screen *screen)
{
    struct queue *heard = &screen->heard.body, *raw = &screen->raw;
    size_t length = MIN(heard->length, WIRE_ROOM);

    if (!screen->coding.kind) {
        queue_move(&screen->plain, heard, length);
        return NULL;
    }
    if (raw->length == 0) {
        if (screen->manner == MANNER_KEPT)
            queue_add(&screen->kept, queue_front(heard), length);
        queue_move(raw, heard, length);
    }
    return coding_decode(&screen->coding, raw, &screen->plain, WIRE_ROOM);
}

static bool has_input(const struct response_screen *screen)
{
    return screen->heard.body.length > 0 || screen->raw.length > 0 || screen->coding.has_more;
}

static const char *step(struct response_screen *screen)
{
    const char *fault = take_in(screen);
    bool is_last = screen->heard.ended && !has_input(screen);

    if (fault || (is_last && screen->coding.midway))
        return fault ?: "its compressed body is cut short";
    if (screen->manner == MANNER_TOKENS)
        return pass_tokens(screen, is_last);
    return screen->manner == MANNER_KEPT ? pass_kept(screen, is_last)
                                         : pass_stream(screen, is_last);
}

const char *screen_advance(struct response_screen *screen, bool *ready)
{
    const struct http_message *response = &screen->exchange->response;
    bool is_first = screen->manner == MANNER_UNCHOSEN;
    const char *fault = is_first ? choose_manner(screen) : NULL;

    if (screen->manner == MANNER_REFUSED)
        return "its new tokens could not be kept from the run";
    if (!fault && screen->manner != MANNER_RENEWING && !response->ended &&
        response->body.length < WIRE_ROOM &&
        (is_first || has_input(screen) || screen->heard.ended)) {
        fault = step(screen);
        screen->exchange->link->stirred = true;
    }
    queue_rest(&screen->heard.body);
    queue_rest(&screen->raw);
    queue_rest(&screen->plain);
    *ready = screen->is_released;
    return fault;
}

const char *screen_carry(struct response_screen *screen, struct queue *in, struct queue *out)
{
    return websocket_scrub(&screen->websocket, &screen->scrubber, in, out);
}
