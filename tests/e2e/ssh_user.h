/* A user with an ssh agent and a dummy key, for the tests of ssh secrets. */
#pragma once

#include "tests/e2e/harness.h"

#define LOGINS "--secret ssh=good.test"
#define COMMITS "--secret ssh=commits"
#define KEYGEN "ssh-keygen -q -N '' -C dummy"

/* Starts OpenSSH's agent, with no keys, and returns the path of its socket. */
const char *start_ssh_agent(const char *name);
/* Makes ~/.ssh/id_ed25519, which the agent at SSH_AUTH_SOCK holds, and its public half, user.pub.
 */
void give_user_a_key(void);
/* The run succeeded with no denial, no complaint from ssh and no finding in its report. */
void expect_quiet_success(const struct process *run);
