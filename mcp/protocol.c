/* The Model Context Protocol: its revisions, and each message from the client to its method. */
#include "mcp/protocol.h"

#include "base/text.h"
#include "mcp/calls.h"
#include "mcp/channel.h"
#include "mcp/tools.h"

#define META_VERSION "io.modelcontextprotocol/protocolVersion"
#define META_CAPABILITIES "io.modelcontextprotocol/clientCapabilities"

enum {
    LARGEST_BATCH = 64,
    CACHE_MS = 60 * 60 * 1000,
};

/* The newest first. */
static const struct revision revisions[] = {
    {"2026-07-28", .stateless = true, .structured = true, .elicitation = true},
    {"2025-11-25", .structured = true, .elicitation = true},
    {"2025-06-18", .structured = true, .elicitation = true},
    {"2025-03-26", .batches = true},
    {.name = "2024-11-05"},
};

/* What "initialize" settled, for requests that do not say it themselves. */
static struct {
    const struct revision *revision;
    bool elicits;
} handshake;

static json_t *revision_names(void)
{
    json_t *names = json_array();

    for (size_t i = 0; i < COUNT_OF(revisions); i++)
        json_array_append_new(names, json_string(revisions[i].name));
    return names;
}

static const struct revision *revision_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(revisions); i++)
        if (text_equal(revisions[i].name, name))
            return &revisions[i];
    return NULL;
}

/* One that names no mode offers forms. */
static bool offers_forms(const struct revision *revision, const json_t *capabilities)
{
    const json_t *modes = json_object_get(capabilities, "elicitation");

    return revision->elicitation && json_is_object(modes) &&
           (json_object_get(modes, "form") || !json_object_get(modes, "url"));
}

static json_t *introduction(void)
{
    return json_pack("{s{s{}} so}", "capabilities", "tools", "instructions", tools_instructions());
}

static void reply_cacheable(struct mcp_request *request, json_t *result)
{
    if (request->revision->stateless)
        json_object_update_new(result,
                               json_pack("{si ss}", "ttlMs", CACHE_MS, "cacheScope", "private"));
    request_reply(request, result);
}

/* A client that asks for an unknown revision is offered the newest that has a handshake. */
static void initialize(struct mcp_request *request, json_t *params)
{
    const char *wanted = value_text(params, "protocolVersion");

    if (handshake.revision) {
        request_fail(request, RPC_INVALID_REQUEST, "the server is initialized already");
        return;
    }
    if (!wanted) {
        request_fail(request, RPC_INVALID_PARAMS, "\"protocolVersion\" must be a string");
        return;
    }
    handshake.revision = revision_named(wanted) ?: revisions;
    while (handshake.revision->stateless)
        handshake.revision++;
    handshake.elicits = offers_forms(handshake.revision, json_object_get(params, "capabilities"));

    json_t *result = json_pack("{ss so}", "protocolVersion", handshake.revision->name, "serverInfo",
                               request_server_info());
    json_object_update_new(result, introduction());
    request_reply(request, result);
}

static void ping(struct mcp_request *request, json_t *params)
{
    (void)params;
    request_reply(request, json_object());
}

static void discover(struct mcp_request *request, json_t *params)
{
    json_t *result = introduction();

    (void)params;
    json_object_set_new(result, "supportedVersions", revision_names());
    reply_cacheable(request, result);
}

static void list_tools(struct mcp_request *request, json_t *params)
{
    if (value_text(params, "cursor"))
        request_fail(request, RPC_INVALID_PARAMS, "the list has one page, and so no cursor");
    else
        reply_cacheable(request, json_pack("{so}", "tools", tools_describe(request->revision)));
}

static const struct method {
    const char *name;
    void (*serve)(struct mcp_request *request, json_t *params);
    bool of_handshake; /* needs no revision, and is gone from the stateless ones */
} methods[] = {
    {"initialize", initialize, true},     {"ping", ping, true},
    {"server/discover", discover, false}, {"tools/list", list_tools, false},
    {"tools/call", calls_begin, false},
};

static bool is_id(const json_t *value)
{
    return json_is_string(value) || json_is_integer(value);
}

/* Returns false if that has failed the request. */
static bool read_meta(struct mcp_request *request, const json_t *meta)
{
    const char *wanted = value_text(meta, META_VERSION);
    const struct revision *named = wanted ? revision_named(wanted) : NULL;
    const json_t *capabilities = json_object_get(meta, META_CAPABILITIES);
    json_t *token = json_object_get(meta, "progressToken");

    request->progress_token = is_id(token) ? json_incref(token) : NULL;
    request->revision = handshake.revision;
    request->elicits = handshake.elicits;
    if (wanted && !named) {
        request_reply_error(
            request, RPC_UNSUPPORTED_VERSION, "Unsupported protocol version",
            json_pack("{so ss}", "supported", revision_names(), "requested", wanted));
    } else if (named && named->stateless && !json_is_object(capabilities)) {
        request_fail(request, RPC_INVALID_PARAMS, "_meta lacks the object " META_CAPABILITIES);
    } else if (named && named->stateless) {
        request->revision = named;
        request->elicits = offers_forms(named, capabilities);
    }
    return request->id != NULL;
}

static void serve(struct mcp_request *request, const char *name, json_t *params)
{
    const struct method *method = NULL;

    if (!read_meta(request, json_object_get(params, "_meta")))
        return;
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if (text_equal(methods[i].name, name))
            method = &methods[i];
    if (!method || (method->of_handshake && request->revision && request->revision->stateless))
        request_fail(request, RPC_NO_SUCH_METHOD, "there is no method \"%.60s\"", name);
    else if (params && !json_is_object(params))
        request_fail(request, RPC_INVALID_PARAMS, "\"params\" must be an object");
    else if (!request->revision && !method->of_handshake)
        request_fail(request, RPC_INVALID_PARAMS,
                     "give " META_VERSION " %s in _meta, or send \"initialize\" first",
                     revisions->name);
    else
        method->serve(request, params);
}

/* NULL if the message is a request that can be served. */
static const char *fault_of(const json_t *message)
{
    const json_t *id = json_object_get(message, "id");

    if (!value_is(message, "jsonrpc", "2.0"))
        return "a message is an object with \"jsonrpc\":\"2.0\"";
    if (!value_text(message, "method"))
        return "\"method\" must be a string";
    if (!is_id(id))
        return "\"id\" must be a string or an integer";
    return calls_have(id) ? "a request with this id is under way" : NULL;
}

/* Responses and notifications get no response, whatever is wrong with them. */
static bool take_one_way(const json_t *message)
{
    const json_t *result = json_object_get(message, "result");
    const json_t *error = json_object_get(message, "error");

    if (!json_object_get(message, "method") && (result || error)) {
        jobs_answer(value_text(message, "id") ?: "", error ? NULL : result);
        return true;
    }
    if (!value_text(message, "method") || json_object_get(message, "id"))
        return false;
    if (value_is(message, "method", "notifications/cancelled"))
        calls_cancel(json_object_get(json_object_get(message, "params"), "requestId"));
    return true;
}

static void take_message(json_t *message, struct batch *batch)
{
    json_t *id = json_object_get(message, "id");

    if (take_one_way(message))
        return;

    /* A second response under one id would be taken for that of the first request. */
    struct mcp_request request = {is_id(id) && !calls_have(id) ? json_incref(id) : json_null(),
                                  .batch = batch};
    const char *fault = fault_of(message);
    if (batch)
        batch->holders++;
    if (fault)
        request_reply_error(&request, RPC_INVALID_REQUEST, fault, NULL);
    else
        serve(&request, value_text(message, "method"), json_object_get(message, "params"));
}

static void take_batch(json_t *messages)
{
    struct mcp_request whole = {.id = json_null()};
    size_t count = json_array_size(messages);

    if (!handshake.revision || !handshake.revision->batches) {
        request_fail(&whole, RPC_INVALID_REQUEST, "this revision of the protocol has no batches");
    } else if (!count || count > LARGEST_BATCH) {
        request_fail(&whole, RPC_INVALID_REQUEST, "a batch has 1 to %d messages", LARGEST_BATCH);
    } else {
        struct batch *batch = batch_create();

        for (size_t i = 0; i < count; i++)
            take_message(json_array_get(messages, i), batch);
        batch_release(batch);
    }
}

/* The id of a request that cannot be parsed, if it comes before the fault: its sender is waiting.
 */
static json_t *salvage_id(struct span line)
{
    struct cursor cursor = scan_members((struct span){line.start + 1, line.length - 1});
    struct span text = {0};
    bool is_request = false;

    for (struct member member; *line.start == '{' && scan_next_member(&cursor, &member);) {
        is_request |= span_equal(member.key, "method");
        if (span_equal(member.key, "id"))
            text = member.value;
    }

    AUTO_JSON json_t *id = json_loadb(text.start, text.length, JSON_DECODE_ANY, NULL);
    return is_request && is_id(id) && !calls_have(id) ? json_incref(id) : json_null();
}

void protocol_take_line(struct span line, bool whole)
{
    const size_t flags = JSON_DECODE_ANY | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL;
    json_error_t problem;
    AUTO_JSON json_t *message = whole ? json_loadb(line.start, line.length, flags, &problem) : NULL;

    if (json_is_array(message))
        take_batch(message);
    else if (message)
        take_message(message, NULL);
    else if (whole)
        request_fail(&(struct mcp_request){.id = salvage_id(line)}, RPC_PARSE_ERROR,
                     "not JSON, at byte %d: %s", problem.position, problem.text);
    else
        request_fail(&(struct mcp_request){.id = salvage_id(line)}, RPC_INVALID_REQUEST,
                     "a message may have at most %d bytes", MESSAGE_LIMIT);
}
