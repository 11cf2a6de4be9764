/* What the tests of requests from real clients share. They run in the small internet. */
#pragma once

#include "tests/e2e/hosts.h"

#define READ_GOOD "--allow 'request={GET,HEAD} good.test'"

/*
 * Leaves the servers' certificate named only by a variable that sysgate reads and no client does,
 * so that a client gets through only by what sysgate gives it.
 */
void hide_certificate(void);
/* Starts the servers, with TLS and that. */
void start_private_servers(void);
/* With READ_GOOD and the options, the line prints SERVED, and its request has been read. */
void expect_fetch(const char *options, const char *line);
/* No POST, PUT or DELETE has reached the servers. */
void expect_nothing_changed(void);
