/* A client's request until it has had its one response, and the other messages of JSON-RPC. */
#pragma once

#include "mcp/value.h"

enum {
    RPC_PARSE_ERROR = -32700,
    RPC_INVALID_REQUEST = -32600,
    RPC_NO_SUCH_METHOD = -32601,
    RPC_INVALID_PARAMS = -32602,
    RPC_UNSUPPORTED_VERSION = -32022,
};

/* What a revision of the protocol has. */
struct revision {
    const char *name;
    bool stateless; /* no handshake, and no requests from the server */
    bool structured;
    bool elicitation;
    bool batches;
};

/* The responses to the requests of one array, which are sent together. */
struct batch {
    json_t *responses;
    size_t holders;
};

struct mcp_request {
    json_t *id; /* NULL once it is over */
    json_t *progress_token;
    const struct revision *revision; /* NULL before the handshake */
    bool elicits;                    /* the client can put a form before its user */
    struct batch *batch;             /* or NULL */
};

/* Each of these four ends the request, and takes over the value that it is given. */
void request_reply(struct mcp_request *request, json_t *result);
void request_reply_error(struct mcp_request *request, int code, const char *message, json_t *data);
__attribute__((format(printf, 3, 4))) void request_fail(struct mcp_request *request, int code,
                                                        const char *format, ...);
void request_drop(struct mcp_request *request);

/* Sends a request of the server's own, or a notification if `id` is NULL. Takes over `params`. */
void request_send(const char *id, const char *method, json_t *params);
json_t *request_server_info(void);

/* The caller is its first holder. */
struct batch *batch_create(void);
/* Sends the responses once the last holder has let go. */
void batch_release(struct batch *batch);
