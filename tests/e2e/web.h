/* Real servers for the tests of opened connections, in the small internet of hosts.h. */
#pragma once

#include "tests/e2e/hosts.h"

/* Everything on good.test may be asked for, except what is under /admin. */
#define ALL_BUT_ADMIN "--allow 'request=* good.test' --deny 'request=* good.test/admin'"

/*
 * Makes the certificate, and starts nginx on every address: TLS with HTTP/2 and HTTP/1.1 on 443,
 * HTTP/1.1 on 80, and HTTP/2 with no TLS on 8080. It serves site(), answers 200 under /admin, and
 * passes /app to the backend.
 */
void start_nginx(void);
/* Ends all its connections, and forgets its log. */
void restart_nginx(void);
/* A line for each request that it has seen since the last call: "GET good.test /a 200 HTTP/2.0". */
const char *nginx_news(void);
/* "backend", "websocket" or "grpc", of tests/fixtures/web_servers.py. Returns its log's path. */
const char *start_web_server(const char *name);
/* A shell line that runs these statements, with the names of tests/fixtures/web_client.py. */
const char *web_client(const char *statements);
