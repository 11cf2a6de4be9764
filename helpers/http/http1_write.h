/* Writes messages as HTTP/1.1. */
#pragma once

#include "helpers/http/message.h"

/* A proxy is given the whole URL. */
void http1_write_request(struct queue *out, const struct head *head, bool proxy);
void http1_write_response(struct queue *out, const struct head *head);
/* Moves what there is of the body, and sets `finished` after the last of it. */
void http1_write_body(struct queue *out, struct http_message *message, bool chunked);
