/* Gives a test's user an ssh agent and a dummy key. */
#include "tests/e2e/ssh_user.h"

#include "tests/e2e/hosts.h"

const char *start_ssh_agent(const char *name)
{
    const char *path = formatted("%s/%s.sock", folders.root, name);

    start_logged(formatted("ssh-agent -D -a %s", path), formatted("%s.log", path), "Agent pid");
    return path;
}

void give_user_a_key(void)
{
    setenv("SSH_AUTH_SOCK", start_ssh_agent("user"), true);
    prepare("rm ~/.ssh/id_ed25519 && " KEYGEN " -t ed25519 -f ~/.ssh/id_ed25519 && "
            "ssh-add -q ~/.ssh/id_ed25519 && cp ~/.ssh/id_ed25519.pub user.pub");
}

void expect_quiet_success(const struct process *run)
{
    expect_status(run, 0);
    expect_lacks(run->err, "denied");
    expect_lacks(run->err, "ailed");
    expect_no_record("verdict=deny", "!probe");
    expect_json(sysgate("report", "--json")->out, "findings=*", "!findings.0");
}
