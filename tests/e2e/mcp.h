/* A client of `sysgate mcp`. In the JSON that these functions take, ' stands for ". */
#pragma once

#include "tests/e2e/harness.h"

#define WITH_FORMS "{'elicitation':{}}"
/* Matches a glob in a term such as TEXT("*denied*"). */
#define TEXT(glob) "result.content.0.text=" glob
#define DATA(term) "result.structuredContent." term

/* The server that the other functions talk to: the last one started. */
extern struct process *server;

/* `options` are shell words. */
void mcp_start(const char *options);
/* Starts a server and shakes hands with it. Returns the response. */
const char *mcp_open_as(const char *options, const char *revision, const char *capabilities);
void mcp_open(const char *options);
/* From now on, each request names the stateless revision and these capabilities. */
void mcp_use_meta(const char *capabilities);

PRINTF_LIKE(1) void mcp_send(const char *format, ...);
/* `members` are those of "params". Returns the request's id. */
int mcp_request(const char *method, const char *members);
/* Waits for the oldest message with that text which has not been returned yet. */
const char *mcp_await(const char *text);
const char *mcp_response(int id);

/* The format gives the members of "arguments". */
PRINTF_LIKE(2) int mcp_begin(const char *tool, const char *format, ...);
#define mcp_call(...) mcp_response(mcp_begin(__VA_ARGS__))
/* A member of a message, named as in a term. */
const char *mcp_member(const char *message, const char *key);
#define run_of(message) mcp_member(message, DATA("run"))
