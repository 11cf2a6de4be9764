/* A client's request until it has had its one response, and the other messages of JSON-RPC. */
#include "mcp/request.h"

#include <stdarg.h>

#include "mcp/channel.h"
#include "mcp/settings.h"

enum {
    LONGEST_MESSAGE = 512
};

static void respond(struct mcp_request *request, const char *key, json_t *value)
{
    /* Unlike JSON-RPC, MCP allows no null for an id that could not be told. */
    json_t *id = json_is_null(request->id) ? NULL : request->id;
    json_t *response = json_pack("{ss sO* so}", "jsonrpc", "2.0", "id", id, key, value);

    if (request->batch)
        json_array_append_new(request->batch->responses, response);
    else
        channel_send(response);
    request_drop(request);
}

json_t *request_server_info(void)
{
    return json_pack("{ss ss}", "name", "sysgate", "version", mcp_settings.version);
}

void request_reply(struct mcp_request *request, json_t *result)
{
    if (request->revision && request->revision->stateless)
        json_object_update_missing_new(
            result, json_pack("{ss s{so}}", "resultType", "complete", "_meta",
                              "io.modelcontextprotocol/serverInfo", request_server_info()));
    respond(request, "result", result);
}

void request_reply_error(struct mcp_request *request, int code, const char *message, json_t *data)
{
    respond(
        request, "error",
        json_pack("{si so so*}", "code", code, "message", value_of_text(message), "data", data));
}

void request_fail(struct mcp_request *request, int code, const char *format, ...)
{
    char message[LONGEST_MESSAGE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    request_reply_error(request, code, message, NULL);
}

void request_drop(struct mcp_request *request)
{
    json_decref(take_pointer(&request->id));
    json_decref(take_pointer(&request->progress_token));
    if (request->batch)
        batch_release(take_pointer(&request->batch));
}

void request_send(const char *id, const char *method, json_t *params)
{
    channel_send(json_pack("{ss ss* ss so}", "jsonrpc", "2.0", "id", id, "method", method, "params",
                           params));
}

struct batch *batch_create(void)
{
    struct batch *batch = must_allocate(1, sizeof *batch);

    *batch = (struct batch){json_array(), 1};
    return batch;
}

void batch_release(struct batch *batch)
{
    if (--batch->holders)
        return;
    if (json_array_size(batch->responses))
        channel_send(json_incref(batch->responses));
    json_decref(batch->responses);
    free(batch);
}
