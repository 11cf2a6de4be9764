/* A bound host that gives back what it is sent: tests/fixtures/web_mirror.py. */
#pragma once

#include "tests/e2e/web.h"

#define MIRROR_TOKEN "tok_4f1cQm8Zr+Lx/2Vb7Nw9Ks3Hd6Ty0Pa5Ge"
#define BOUND "--secret 'env=TOKEN -> good.test good.test:9443'"
/* Over HTTP/1.1 directly, and over HTTP/2 through nginx. */
#define MIRROR_1 "https://good.test:9443/app"
#define MIRROR_2 "https://good.test/app"

/* Starts it behind nginx, and sets $TOKEN, and $U to MIRROR_1. */
void start_mirror(void);
/* A line for each request since the last call, with its headers, decoded login and body. */
const char *mirror_news(void);
/*
 * A shell line that runs `script`, in which `c` is curl, `a` is curl with $TOKEN as a bearer, and
 * `s` is curl that prints only the status.
 */
const char *with_curl(const char *script);
/* Whether the text has any 12 bytes in a row of what is secret in MIRROR_TOKEN. */
bool holds_piece(const char *text);
