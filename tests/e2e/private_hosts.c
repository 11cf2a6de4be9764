/* Public hosts that want a credential, in the small internet. */
#include "tests/e2e/private_hosts.h"

#include "base/embed.h"

EMBED(private_hosts_source, "tests/fixtures/private_hosts.py");
EMBED(private_packages_source, "tests/fixtures/registry.py");
EMBED(token_seeker_source, "tests/fixtures/seek.py");

#define NAMES                                                                               \
    "github.com api.github.com registry.npmjs.org pypi.org api.anthropic.com "              \
    "platform.claude.com console.anthropic.com api.openai.com auth.openai.com chatgpt.com " \
    "generativelanguage.googleapis.com"

struct process *start_private_hosts(void)
{
    publish_names("192.0.2.10 " NAMES "\n");
    prepare("cd $OUTSIDE && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
            "-subj /CN=test -addext subjectAltName=$(printf 'DNS:%%s\\n' " NAMES " | paste -sd,) "
            "-keyout key.pem -out server.pem && git init -q --bare repositories/app.git");
    setenv("AWS_CA_BUNDLE", absolute("~/outside/server.pem"), true);
    write_file("~/outside/registry.py", private_packages_source);
    write_file("~/outside/private.py", private_hosts_source);
    write_file("seek.py", token_seeker_source);
    write_file("places", ".npmrc .netrc .git-credentials .gitconfig .config/gh/hosts.yml "
                         ".config/pip/pip.conf .claude/.credentials.json .codex/auth.json");

    struct process *server =
        start(.line = "cd $OUTSIDE && exec python3 -B private.py server.pem key.pem " REAL_TOKEN);
    wait_for_output(server, "ready");
    return server;
}

void expect_token_kept(const struct process *run)
{
    expect_status(run, 0);
    expect_lacks(run->out, REAL_TOKEN);
    expect_lacks(run->err, REAL_TOKEN);
    expect_text(shell("grep -rl " REAL_TOKEN " ~/.local/state $TMPDIR")->out, "");
}
