/* What the default profile decides. Everything here is asked of `explain`, which acts on nothing.
 */
#include <unistd.h>

#include "tests/e2e/harness.h"

SUITE(rules_default);

static void expect_verdicts(const char *verdict, const char *kind, const char *const *subjects)
{
    for (; *subjects; subjects++)
        expect_json(sysgate("explain", "--json", kind, *subjects)->out,
                    formatted("verdict=%s", verdict));
}

#define expect_all(verdict, kind, ...) expect_verdicts(verdict, kind, WORDS(__VA_ARGS__))

Test(rules_default, it_has_no_useless_rule)
{
    expect_text(sysgate("check")->err, "");
}

Test(rules_default, env_files_are_masked_but_not_examples_virtualenvs_or_packages)
{
    expect_all("rewrite", "read", ".env", "a/b/.env", ".env.local", "a/.env.production.local",
               ".env~");
    expect_all("allow", "read", ".env.example", "a/.env.local.sample", ".env.template", "a/.env/",
               "a/.env/bin/python", "node_modules/a/.env", "v/lib/site-packages/a/.env.test",
               "v/lib/site-packages/certifi/cacert.pem", ".environment");
}

Test(rules_default, secrets_are_denied_and_needed_settings_are_not)
{
    expect_all("deny", "read", "~/.ssh/id_ed25519", "~/.aws/credentials",
               "~/.config/git/credentials", "~/.mozilla/firefox", "/etc/shadow",
               "~/.ssh/node_modules/key");
    expect_all("rewrite", "read", "~/.npmrc", "~/.cargo/credentials.toml", "~/.cargo/config.toml");
    write_file("~/.gitconfig", "[user]\nname = a\n");
    expect_all("allow", "read", "~/.gitconfig", "/etc/passwd");
    expect_all("ask", "read", "~/outside/file", "~", "/dev/pts/250");
}

Test(rules_default, hooks_are_guarded_but_samples_the_folder_and_removal_are_not)
{
    prepare("mkdir -p .git/modules/a && git init -q --bare .git/modules/a/b");

    expect_all("ask", "write", ".git/hooks/pre-commit", "a/.git/hooks/update", "a/.git/hooks",
               ".git/config", ".git/modules/a/b/hooks/pre-push", ".git/hooks/x.sample/pre-commit");
    expect_all("allow", "write", ".git/hooks/", ".git/hooks/pre-commit.sample",
               ".git/modules/a/hooks/update.sample", ".git/modules/hooks/HEAD", "src/hooks/a.js");
    expect_all("allow", "delete", ".git/hooks/pre-commit", ".git/hooks");
}

Test(rules_default, the_file_behind_a_guarded_link_is_guarded)
{
    prepare("mkdir .git h && ln -s ../h .git/hooks && ln -s settings .env");

    expect_all("ask", "write", "h/post-rewrite");
    expect_all("rewrite", "read", "settings");
}

Test(rules_default, toolchains_run_and_caches_fill_but_nothing_that_runs_later_changes)
{
    expect_all("allow", "exec", "~/.cargo/bin/cargo", "~/.nvm/versions/node/bin/node", "/bin/sh");
    expect_all("allow", "write", "~/.npm/_cacache/a", "~/.cache/pip/a", "~/.cargo/registry/a");
    expect_all("deny", "write", "~/.cargo/bin/cargo", "~/.cargo/config.toml", "~/.rustup/a",
               "~/.bashrc", "~/.gitconfig", "~/.local/bin/a");
    expect_all("ask", "write", "~/.cache/other");
}

Test(rules_default, temp_folders_are_open_but_not_a_home_in_one)
{
    setenv("TMPDIR", "/scratch-for-tests", 1);

    expect_all("allow", "write", "/tmp/a", "/var/tmp/a", "/dev/shm/a", "/scratch-for-tests/a");
    expect_all("ask", "write", "~/outside/file");
    expect_all("ask", "connect", "unix:/tmp/agent-for-tests");
}

Test(rules_default, servers_may_listen_only_locally)
{
    expect_all("allow", "listen", "localhost:3000", "[::1]:80", "unix:a.sock", "unix:/tmp/a.sock",
               "unix:@a");
    expect_all("ask", "listen", "0.0.0.0:3000", "unix:~/outside/a.sock");
    expect_all("ask", "connect", "example.com:443", "127.0.0.1:80");
    expect_all("deny", "connect", "169.254.7.7:80", "[fe80::7]:80");
}

static void enter_worktree(void)
{
    prepare("git init -q ~/main && cd ~/main && "
            "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m first && "
            "git worktree add -q ~/linked");
    expect_number(chdir(absolute("~/linked")), 0);
}

Test(rules_default, a_linked_worktree_gets_what_committing_needs)
{
    enter_worktree();

    expect_all("allow", "write", "~/main/.git/objects/ab/c", "~/main/.git/refs/heads/linked.lock",
               "~/main/.git/worktrees/linked/index.lock");
    expect_all("deny", "write", "~/main/.git/config", "~/main/.git/hooks/pre-commit",
               "~/main/.git/worktrees/linked/commondir");
    expect_all("ask", "write", "~/main/.git/HEAD", "~/main/source");
}

Test(rules_default, a_git_file_cannot_choose_what_is_granted)
{
    enter_worktree();
    prepare("cp ~/linked/.git ~/project/.git");
    expect_number(chdir(folders.workspace), 0);
    expect_all("ask", "write", "~/main/.git/objects/a");

    prepare("mkdir -p own.git/worktrees/a && cd own.git/worktrees/a && "
            "echo ~/main/.git > commondir && echo ~/project/.git > gitdir && "
            "echo \"gitdir: $PWD\" > ~/project/.git");
    expect_all("ask", "write", "~/main/.git/objects/a");
}
