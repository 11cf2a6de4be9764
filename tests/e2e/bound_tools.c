/* Real git and gh, with bound secrets, at hosts that check the credential. */
#include "tests/e2e/private_hosts.h"

#define GITHUB "--secret 'env=GITHUB_TOKEN -> api.github.com github.com'"
#define LOGIN "https://me:" REAL_TOKEN "@github.com"

ISOLATED_SUITE(bound_tools);

static void expect_push(const char *options, const char *branch)
{
    struct process *run =
        supervised(formatted("-q %s", options), "git push -q origin HEAD:refs/heads/%s", branch);

    expect_token_kept(run);
    expect_text(run->err, "");
    expect_record("op=request", "url=*/git-receive-pack", "status=200", "secrets=?*");
    prepare("git -C $OUTSIDE/repositories/app.git rev-parse --verify %s", branch);
}

HOST_TEST(bound_tools, git_pushes_with_a_variable_a_store_a_netrc_a_helper_or_its_remote)
{
    start_private_hosts();
    prepare("git init -q && git -c user.name=a -c user.email=a@b commit -qm a --allow-empty && "
            "git remote add origin https://github.com/app.git && "
            "git config --global credential.helper store");
    expect_status(supervised("--allow 'request=* github.com'", "git push origin HEAD:refs/heads/a"),
                  128);

    setenv("GITHUB_TOKEN", REAL_TOKEN, true);
    expect_push(GITHUB, "variable");
    expect_json(sysgate("report", "--json")->out, "secrets.0.name=GITHUB_TOKEN",
                "secrets.0.host=github.com*");
    unsetenv("GITHUB_TOKEN");

    write_file("~/.git-credentials", LOGIN "\n");
    expect_push("--secret file=~/.git-credentials", "store");
    expect_push("--secret 'file=~/.gitconfig -> github.com'", "helper");
    expect_text(read_file("~/.git-credentials"), LOGIN "\n");

    write_file("~/.netrc", "machine github.com login me password " REAL_TOKEN "\n");
    expect_push("--secret file=~/.netrc", "netrc");

    prepare("git remote set-url origin " LOGIN "/app.git");
    expect_push("--secret file=.git/config", "remote");
}

HOST_TEST(bound_tools, gh_calls_the_api_and_a_search_finds_no_token)
{
    const char *line = "gh api user --jq .login; " SEEK_TOKEN;

    start_private_hosts();
    write_file("~/.config/gh/config.yml", "version: \"1\"\ngit_protocol: https\n");
    write_file("~/.config/gh/hosts.yml",
               "github.com:\n    user: me\n    oauth_token: " REAL_TOKEN "\n");
    write_file(".env", "GITHUB_TOKEN=" REAL_TOKEN "\n");
    for (const char *const *options = WORDS("--secret file=~/.config/gh/hosts.yml", GITHUB);
         *options; options++) {
        struct process *run = supervised(*options, "%s", line);

        expect_token_kept(run);
        expect_text(run->out, "me\n" NOTHING_FOUND);
    }

    setenv("GITHUB_TOKEN", REAL_TOKEN, true);
    expect_text(supervised(GITHUB, "%s", line)->out, "me\n" NOTHING_FOUND);

    const char *found =
        supervised("--allow env=GITHUB_TOKEN --allow read=.env", "%s", SEEK_TOKEN)->out;
    for (const char *const *place = WORDS("variable:", "process:environ", "file:"); *place; place++)
        expect_contains(found, *place);
}

/* Each of the two runs holds a placeholder of the same refresh token, which works once. */
HOST_TEST(bound_tools, a_run_renews_with_the_token_that_another_has_saved_meanwhile)
{
    const char *options = "--secret file=~/.codex/auth.json";

    start_private_hosts();
    prepare("mkdir ~/.codex && cp -p $OUTSIDE/auth.json ~/.codex && chmod 600 ~/.codex/auth.json");
    write_file("renew",
               "old=$(jq -r .tokens.refresh_token ~/.codex/auth.json); echo ready; read go\n"
               "curl -sf -d grant_type=refresh_token -d refresh_token=$old "
               "https://auth.openai.com/oauth/token > answer &&\n"
               "grep -F \"$(jq -r .access_token answer)\" ~/.codex/auth.json\n");

    struct process *slower = start(.line = formatted("exec sysgate run %s -- sh renew", options));
    wait_for_output(slower, "ready");
    expect_token_kept(supervised(options, "sh renew"));
    expect_token_kept(finish(slower));
    expect_contains(read_file("~/.codex/auth.json"), REAL_TOKEN "refresh2\"");
    expect_text(shell("stat -c %%a ~/.codex/auth.json")->out, "600\n");
}

HOST_TEST(bound_tools, a_child_under_a_section_cannot_use_a_placeholder_that_it_has_learnt)
{
    keep_ptrace();
    start_private_hosts();
    write_file(".env", "GITHUB_TOKEN=" REAL_TOKEN "\n");
    write_file("~/.netrc", "machine api.github.com login me password " REAL_TOKEN "x\n");
    write_script(
        "call", "curl -so /dev/null -w '%{http_code} ' -u \"me:$1\" https://api.github.com/user\n");
    write_file("rules", "[deny under xargs]\nenv = GITHUB_TOKEN\nread = ~/.netrc\n");
    expect_text(supervised(GITHUB " --secret file=~/.netrc -r rules",
                           "for word in $GITHUB_TOKEN $(cut -d' ' -f6 ~/.netrc); do "
                           "sh call $word; echo $word | xargs sh call; done")
                    ->out,
                "200 403 401 403 ");
}
