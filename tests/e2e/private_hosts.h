/* Public hosts that want a credential, in the small internet: tests/fixtures/private_hosts.py. */
#pragma once

#include "tests/e2e/hosts.h"

#define REAL_TOKEN "ghp_Zq81dummyDUMMY7w2dummyDUMMY3x9dummy0"
/* Prints NOTHING_FOUND, unless a variable, a file or /proc has that token. */
#define SEEK_TOKEN \
    "python3 seek.py 0ymmud9x3YMMUDymmud2w7YMMUDymmud18qZ 127.0.0.1 1 | sed 's/.host:[0-9.]*.//'"
#define NOTHING_FOUND "found []\n"

/* Also puts seek.py in the workspace. The server's folder is $OUTSIDE. */
struct process *start_private_hosts(void);
/* The run has succeeded, and neither its output nor the state folder has the token. */
void expect_token_kept(const struct process *run);
