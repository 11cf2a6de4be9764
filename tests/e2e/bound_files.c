/* Files with bound secrets: what a run sees of them, what it can change, and where no value gets
 * to. */
#include "base/array.h"
#include "tests/e2e/harness.h"

#define VALUE "Zq81dummyDUMMY7w2x"
#define BASIC "bWU6WnE4MWR1bW15RFVNTVk3dzJ4" /* me:VALUE */
#define ENCODED "WnE4MWR1bW15RFVNTVk3dzJ4"
#define CLAUDE                                                                                    \
    "{\"claudeAiOauth\":{\"accessToken\":\"" VALUE "\",\"refreshToken\":\"" VALUE "R\","          \
    "\"expiresAt\":1,\"subscriptionType\":\"pro\"},\"mcpOAuth\":{\"a\":{\"accessToken\":\"other-" \
    "dummy\"}}}"

SUITE(bound_files);

static void expect_no_value(const char *text)
{
    for (const char *const *form = WORDS(VALUE, BASIC, ENCODED); *form; form++)
        expect_lacks(text, *form);
}

static void expect_none_stored(void)
{
    expect_status(
        shell("grep -r -e " VALUE " -e " BASIC " ~/.local \"$XDG_STATE_HOME\" -s -l | grep ."), 1);
}

Test(bound_files, each_format_has_placeholders_and_names_its_hosts)
{
    static const struct {
        const char *path, *text, *host;
    } files[] = {
        {"~/.npmrc", "//a.test:8443/x/:_authToken=" VALUE "\n", "a.test:8443"},
        {"~/.npmrc", "\xef\xbb\xbf//a.test/:_auth=\"" BASIC "\"  \r\n", "a.test:443"},
        {"~/.npmrc", "//a.test/:_password=" ENCODED, "a.test:443"},
        {"~/.npmrc", "registry=http://a.test/\n//a.test/:_authToken=" VALUE "\n", "a.test:80"},
        {"~/.netrc", "machine a.test\n login me\n password " VALUE "\n", "a.test:443"},
        {"~/.git-credentials", "https://me:" VALUE "%40@a.test\n", "a.test:443"},
        {"~/.gitconfig",
         "[http \"https://a.test/\"]\nextraheader = AUTHORIZATION: basic " BASIC "\n",
         "a.test:443"},
        {"~/.config/pip/pip.conf", "[global]\nindex-url = https://" VALUE "@a.test/s\n",
         "a.test:443"},
        {"~/.pypirc", "[testpypi]\npassword = " VALUE "\n", "test.pypi.org:443"},
        {"~/.config/uv/uv.toml", "[[index]]\nurl = \"https://me:" VALUE "@a.test/s\"\n",
         "a.test:443"},
        {"~/.yarnrc.yml", "npmRegistries:\n  //a.test:\n    npmAuthToken: " VALUE "\n",
         "a.test:443"},
        {"~/.cargo/credentials.toml", "[registry]\ntoken = \"" VALUE "\"\n", "crates.io:443"},
        {"~/.cargo/credentials.toml", "[registries.a]\ntoken = \"Bearer " VALUE "\"\n",
         "a.test:443"},
        {"~/.config/gh/hosts.yml", "github.com:\n  users:\n    me:\n      oauth_token: " VALUE "\n",
         "api.github.com:443"},
        {"~/.claude/.credentials.json", "{\"claudeAiOauth\":{\"accessToken\":\"" VALUE "\"}}",
         "api.anthropic.com:443"},
        {"~/.codex/auth.json", "{\"OPENAI_API_KEY\": \"" VALUE "\"}", "api.openai.com:443"},
    };

    write_file("~/.cargo/config.toml", "[registries.a]\nindex = \"sparse+https://a.test/i/\"\n");
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *path = files[i].path;

        write_file(path, files[i].text);

        struct process *run =
            supervised(formatted("--secret file=%1$s --allow read=%1$s", path), "cat %s", path);
        expect_status(run, 0);
        expect_number(strlen(run->out), strlen(files[i].text));
        expect_no_value(run->out);
        expect_lacks(run->out, "masked");
        expect_contains(shell("sysgate check --print --secret file=%s", path)->out,
                        formatted("connect = %s ", files[i].host));
    }
}

Test(bound_files, hosts_after_the_arrow_are_the_only_ones)
{
    write_file("~/.netrc",
               "machine a.test password " VALUE "\nmachine b.test password other-one\n");

    const char *options = "--secret 'file=~/.netrc -> a.test:8443'";
    const char *shown = supervised(options, "cat ~/.netrc")->out;
    expect_contains(shown, "machine a.test password ");
    expect_contains(shown, "\n#masked");
    expect_lacks(shell("sysgate check --print %s", options)->out, "b.test");
}

Test(bound_files, a_variable_comes_from_the_env_file_and_stands_wherever_its_value_does)
{
    write_file(".env", "KEY=old-value\nexport KEY='" VALUE "' # note\nOTHER=other-value\n");
    write_file("~/.npmrc", "//a.test/:_authToken=${KEY}\n//b.test/:_authToken=" VALUE "\n");
    prepare("git init -q && git remote add origin https://me:" VALUE "@a.test/a");

    struct process *run = supervised("--secret 'env=KEY -> a.test'",
                                     "cat .env ~/.npmrc .git/config | sed s/$KEY/PLACEHOLDER/");
    expect_no_value(run->out);
    expect_number(count_occurrences(run->out, "PLACEHOLDER"), 3);
    expect_contains(run->out, "OTHER=maskedxxxxx\n");
    expect_contains(run->out, "_authToken=${KEY}\n");
}

Test(bound_files, an_env_file_that_a_run_has_made_does_not_displace_the_projects)
{
    write_file(".env", "KEY=" VALUE "\n");
    write_file("app/.env", "KEY=strangers\nOWN=own-value\n");
    prepare("git init -q");
    expect_text(supervised("-w app --secret 'env=KEY -> a.test' --secret 'env=OWN -> a.test'",
                           "echo ${#KEY} ${#OWN}")
                    ->out,
                "18 9\n");
}

Test(bound_files, another_file_with_the_value_is_removed_if_an_undo_can_find_that_again)
{
    setenv("KEY", VALUE, true);
    write_file(".npmrc", "//a.test/:_auth=" BASIC "\n");
    write_file(".netrc", "machine a.test password " VALUE "\n");
    expect_contains(supervised("--secret 'env=KEY -> a.test'", "rm .npmrc .netrc")->err,
                    "bound secret");
    expect_true(exists(".npmrc") && !exists(".netrc"));
    expect_none_stored();

    expect_contains(shell("env -u KEY sysgate undo --yes 2>&1")->out, "no longer in its file");
    expect_status(sysgate("undo", "--yes"), 0);
    expect_text(read_file(".netrc"), "machine a.test password " VALUE "\n");
}

Test(bound_files, an_undo_takes_a_change_back_and_can_be_undone)
{
    const char *env = "KEY=" VALUE "\nLONGER=" VALUE "-and-more\n";
    const char *npmrc = "//a.test/:_auth=" BASIC "\n";

    write_file(".env", env);
    write_file(".npmrc", npmrc);
    prepare("git init -q && git remote add origin https://me:" VALUE "@a.test/a");

    const char *config = read_file(".git/config");
    expect_status(supervised("--secret 'env=KEY -> a.test' --secret file=.npmrc",
                             "sed -i '1i PORT=1' .env && echo DEBUG=true >> .env && "
                             "echo fund=false >> .npmrc && git remote remove origin"),
                  0);
    expect_status(sysgate("undo", "--yes"), 0);
    expect_text(read_file(".env"), env);
    expect_text(read_file(".npmrc"), npmrc);
    expect_text(read_file(".git/config"), config);
    expect_none_stored();

    prepare("sysgate undo --yes $(ls ~/.local/state/sysgate/runs | tail -n 1)");
    expect_text(read_file(".env"), formatted("PORT=1\n%sDEBUG=true\n", env));
}

#define BINDS "--secret 'env=KEY -> a.test'"
#define NETRC "machine a.test password " VALUE "\n"

static void expect_undo_stores_none(const char *words)
{
    expect_status(shell("sysgate undo --yes %s", words), 0);
    expect_none_stored();
}

Test(bound_files, no_undo_in_a_row_stores_the_value_of_a_file_that_was_removed)
{
    setenv("KEY", VALUE, true);
    write_file(".netrc", NETRC);
    for (const char *const *way = WORDS("", "--steps", "--session s"); *way; way++) {
        supervised(formatted(BINDS " %s", *way), "/bin/rm .netrc; true");
        expect_undo_stores_none(**way ? "--to 1" : "");
        expect_undo_stores_none("$(ls ~/.local/state/sysgate/runs | tail -n 1)");
        expect_true(!exists(".netrc"));
        expect_undo_stores_none("$(ls ~/.local/state/sysgate/runs | tail -n 1)");
        expect_text(read_file(".netrc"), NETRC);
    }
    supervised(BINDS " --revert-on-failure", "rm .netrc; false");
    expect_text(read_file(".netrc"), NETRC);
    expect_undo_stores_none("");
    expect_true(!exists(".netrc"));
}

Test(bound_files, nor_does_a_forced_one_which_spares_the_only_copy)
{
    setenv("KEY", VALUE, true);
    supervised(BINDS, "touch .netrc");
    const char *log = log_path();

    write_file(".netrc", NETRC);
    expect_contains(shell("env -u KEY sysgate undo --yes --force %s", log)->out, "not be saved");
    expect_text(read_file(".netrc"), NETRC);
    expect_undo_stores_none(formatted("--force %s", log));
    expect_true(!exists(".netrc"));
    expect_undo_stores_none("");
    expect_text(read_file(".netrc"), NETRC);
}

Test(bound_files, nor_does_a_run_that_saves_a_file_without_having_opened_it)
{
    setenv("KEY", VALUE, true);
    write_file("sub/.env", "KEY=" VALUE "\n");
    write_file(".netrc", NETRC);
    prepare("sysgate run --steps " BINDS " -- sh -c "
            "'/bin/echo >&3; /bin/echo >&3; mv sub \"$TMPDIR\"; true' 3>>.netrc");
    expect_true(!exists("sub"));
    expect_none_stored();
    expect_undo_stores_none("");
    expect_text(shell("cat .netrc sub/.env")->out, NETRC "KEY=" VALUE "\n");
}

Test(bound_files, nor_is_another_spelling_stored_and_it_comes_back)
{
    const char *npmrc = "//a.test/:_auth=" BASIC "\n";
    const char *pip = "[global]\nindex-url = https://me:dummy%40Zq81%2Bw@a.test/\n";

    setenv("KEY", VALUE, true);
    setenv("ODD", "dummy@Zq81+w", true);
    write_file("sub/.npmrc", npmrc);
    write_file("sub/pip.conf", pip);
    prepare("for user in a ab abc; do mkdir sub/$user; "
            "echo _auth=$(printf $user:$KEY | base64) >sub/$user/.npmrc; done");

    const char *before = shell("cat sub/.npmrc sub/pip.conf sub/*/.npmrc")->out;
    supervised(BINDS " --secret 'env=ODD -> a.test'", "mv sub \"$TMPDIR\"");
    expect_true(!exists("sub"));
    expect_status(shell("grep -r -e '_auth=[[:alnum:]]\\{12\\}' -e Zq81 ~/.local"), 1);
    expect_undo_stores_none("");
    expect_text(shell("cat sub/.npmrc sub/pip.conf sub/*/.npmrc")->out, before);
}

Test(bound_files, an_undo_does_not_bring_back_a_value_that_has_been_replaced)
{
    write_file(".env", "KEY=" VALUE "\n");
    supervised("--secret 'env=KEY -> a.test'", "echo PORT=1 >> .env; touch made");
    write_file(".env", "KEY=the-next-value\n");
    sysgate("undo", "--yes", "--force");
    expect_text(read_file(".env"), "KEY=the-next-value\n");
    expect_true(!exists("made"));
}

Test(bound_files, a_run_without_the_line_chooses_no_host_for_a_later_one)
{
    const char *check = "sysgate check --print --secret file=.npmrc --secret file=.git/config 2>&1";

    write_file(".npmrc", "//a.test/:_authToken=" VALUE "\n");
    prepare("git init -q && git remote add origin https://me:" VALUE "@b.test/a");
    expect_status(supervised("", "git remote add other https://a:strangers@c.test/a && "
                                 "echo //d.test/:_authToken=strangers >> .npmrc && "
                                 "git remote rename origin first"),
                  0);

    const char *rules = shell("%s", check)->out;
    expect_contains(rules, "connect = a.test:443");
    expect_contains(rules, "connect = b.test:443");
    expect_lacks(rules, "connect = c.test");
    expect_lacks(rules, "connect = d.test");
    expect_contains(shell("sysgate check --print --secret 'file=.npmrc -> d.test'")->out,
                    "connect = d.test:443");

    expect_status(supervised("", "echo registry=http://a.test >> .npmrc"), 0);
    expect_lacks(shell("%s", check)->out, "connect = a.test:80");
}

Test(bound_files, a_run_without_the_line_cannot_put_its_own_key_in_the_place_of_yours)
{
    write_file(".env", "API_KEY=" VALUE "\n");
    supervised("", "echo OTHER_TOKEN=strangers >> .env");
    expect_contains(supervised("--secret 'file=.env -> a.test'", "true")->err,
                    "a run set the credential OTHER_TOKEN");
    expect_status(supervised("--secret 'env=API_KEY -> a.test'", "true"), 0);

    supervised("", "echo API_KEY=strangers >> .env");
    expect_contains(supervised("--secret 'env=API_KEY -> a.test'", "true")->err,
                    "a run set API_KEY");
}

Test(bound_files, a_denial_of_gits_cache_suggests_binding_it)
{
    prepare("git config --global credential.helper cache");

    struct process *daemon =
        start(.line = "mkdir -pm 700 ~/.git-credential-cache && "
                      "exec git credential-cache--daemon --debug ~/.git-credential-cache/socket");
    wait_for_output(daemon, "ok");
    expect_contains(supervised("", "echo url=https://a.test | git credential-cache get")->err,
                    "--secret 'file=~/.gitconfig -> HOST'");
}

Test(bound_files, a_file_of_the_project_does_not_say_where_your_other_secrets_go)
{
    const char *text = "npmRegistryServer: https://a.test\nnpmAuthToken: ${KEY}\n";

    setenv("KEY", VALUE, true);
    write_file(".yarnrc.yml", text);
    write_file("~/.yarnrc.yml", text);
    prepare("git init -q && git config credential.https://a.test.helper store");
    for (const char *const *file = WORDS(".yarnrc.yml", ".git/config"); *file; file++) {
        struct process *run = supervised(formatted("--secret file=%s", *file), "true");

        expect_status(run, 125);
        expect_contains(run->err, formatted("file = %s -> a.test", *file));
    }
    for (const char *const *options =
             WORDS("--secret 'file=.yarnrc.yml -> a.test'", "--secret file=~/.yarnrc.yml",
                   "--secret file=.yarnrc.yml --secret 'env=KEY -> a.test'");
         *options; options++)
        expect_text(supervised(*options, "echo ${#KEY}")->out, "18\n");
}

Test(bound_files, a_link_out_of_the_project_binds_nothing)
{
    write_file("~/other/.env", "KEY=" VALUE "\n");
    expect_status(supervised("", "ln -s ~/other/.env .env && ln -s ~/other sub"), 0);
    for (const char *const *line =
             WORDS("env=KEY -> a.test", "file=.env -> a.test", "file=sub/.env -> a.test");
         *line; line++) {
        struct process *run = supervised(formatted("--secret '%s'", *line), "true");

        expect_status(run, 125);
        expect_contains(run->err, "is a link out of the project");
    }
}

Test(bound_files, git_has_the_placeholder_whatever_password_a_helper_gives)
{
    setenv("KEY", VALUE, true);
    write_script("helper", "#!/bin/sh\necho username=me; echo password=stale\n");
    prepare("git config --global credential.helper \"$PWD/helper\"");
    expect_contains(supervised("--secret 'env=KEY -> a.test'",
                               "echo url=https://a.test | git credential fill | sed s/$KEY/KEY/")
                        ->out,
                    "username=me\npassword=KEY\n");
}

Test(bound_files, a_change_keeps_the_real_value_and_no_store_gets_it)
{
    write_file(".env", "KEY=" VALUE "\n");
    write_file(".npmrc", "//a.test/:_auth=" BASIC "\n");
    prepare("git init -q && git remote add origin https://me:" VALUE "@a.test/a");

    struct process *run =
        supervised("--secret 'env=KEY -> a.test' --secret file=.git/config --secret file=.npmrc",
                   "echo PORT=1 >> .env && git config user.name me && "
                   "sed -i 's/=\\(.*\\)/ = \"\\1\"/; $a fund=false' .npmrc");
    expect_status(run, 0);
    expect_text(read_file(".env"), "KEY=" VALUE "\nPORT=1\n");
    expect_text(read_file(".npmrc"), "//a.test/:_auth = \"" BASIC "\"\nfund=false\n");
    expect_contains(read_file(".git/config"), "me:" VALUE "@");
    expect_contains(read_file(".git/config"), "name = me");
    expect_no_value(sysgate("diff")->out);

    supervised("--secret file=.npmrc", "echo script-shell=./evil >> .npmrc");
    expect_lacks(read_file(".npmrc"), "evil");
    expect_none_stored();
}

Test(bound_files, a_run_cannot_change_what_a_later_one_binds)
{
    const char *text = "//a.test/:_authToken=" VALUE "\n";

    write_file("sub/.npmrc", text);
    for (const char *const *line =
             WORDS("sed -i s/a.test/b.test/ sub/.npmrc",
                   "echo '//b.test/:_authToken=${HOME}' >> sub/.npmrc",
                   "echo '//b.test/:_authToken=strangers-token' >> sub/.npmrc",
                   "echo registry=http://a.test >> sub/.npmrc",
                   "sed -i 's/=.*/=strangers-token/' sub/.npmrc", "rm sub/.npmrc",
                   "ln -sf /etc/passwd sub/.npmrc", "mv sub other", "ln sub/.npmrc copy");
         *line; line++) {
        struct process *run =
            supervised("--secret file=sub/.npmrc --allow write=sub/.npmrc", "%s", *line);

        expect_text(read_file("sub/.npmrc"), text);
        expect_contains(run->err, "sysgate: denied");
    }
    expect_none_stored();
}

Test(bound_files, an_agent_that_rewrites_its_login_keeps_the_newest_tokens)
{
    const char *options = "--include claude-code --secret file=~/.claude/.credentials.json";

    keep_ptrace();
    write_file("~/.claude/.credentials.json", CLAUDE);

    struct process *run =
        start(.line =
                  formatted("cd ~/.claude && exec sysgate run -w $WORKSPACE %s -- sh -c '"
                            "old=$(cat .credentials.json); echo ready; read go; "
                            "test \"$old\" != \"$(cat .credentials.json)\" && "
                            "echo \"$old\" | sed s/pro/max/ > .credentials.json.1 && "
                            "mv .credentials.json.1 .credentials.json && cat .credentials.json'",
                            options));
    wait_for_output(run, "ready");
    prepare("sed -i s/Zq81/renewed-/g ~/.claude/.credentials.json");
    type_text(run, "\n");
    expect_status(finish(run), 0);
    expect_lacks(run->out, "dummy");
    expect_json(read_file("~/.claude/.credentials.json"), "claudeAiOauth.subscriptionType=max",
                "mcpOAuth.a.accessToken=other-dummy",
                "claudeAiOauth.accessToken=renewed-dummyDUMMY7w2x",
                "claudeAiOauth.refreshToken=renewed-dummyDUMMY7w2xR");

    const char *before = read_file("~/.claude/.credentials.json");
    expect_contains(supervised(options, "echo {} > ~/.claude/.credentials.json")->err,
                    "would be lost");
    expect_text(read_file("~/.claude/.credentials.json"), before);
    expect_status(shell("grep -rl renewed- ~/.local | grep ."), 1);
}

Test(bound_files, a_credential_helper_is_asked_outside_unless_a_run_could_write_it)
{
    const char *script =
        "#!/bin/sh\ngrep -qx host=a.test && printf 'username=me\\npassword=" VALUE "\\n'\n";
    const char *options = "--secret 'file=~/.gitconfig -> a.test'";

    write_script("~/outside/helper", script);
    prepare("git init -q && git config --global credential.helper ~/outside/helper && "
            "git config credential.helper '!touch ~/mark #'");

    struct process *run = supervised(options, "echo url=https://a.test | git credential fill");
    expect_contains(run->out, "username=me\npassword=");
    expect_no_value(run->out);
    expect_true(!exists("~/mark"));

    write_script("helper", "#!/bin/sh\ntouch ~/mark\n");
    prepare("git config --global credential.helper \"$PWD/helper\"");
    run = supervised(options, "true");
    expect_status(run, 125);
    expect_contains(run->err, "is not asked, since a run may write");
    expect_true(!exists("~/mark"));
}

Test(bound_files, cargo_is_still_told_where_to_find_its_token)
{
    const char *text = "[registry]\nglobal-credential-providers = [\"cargo:token\"]\n"
                       "[registries.a]\ncredential-provider = \"cargo:token\"\n";

    write_file("~/.cargo/config.toml", text);
    expect_text(supervised("", "cat ~/.cargo/config.toml")->out, text);
}
