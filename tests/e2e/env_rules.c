/* Which variables the command gets, and where the values of the others must never show. */
#include <sys/socket.h>

#include "base/array.h"
#include "tests/e2e/harness.h"

SUITE(env_rules);

Test(env_rules, credentials_are_withheld_and_what_tools_need_is_not)
{
    static const char *const withheld[] = {
        "GITHUB_TOKEN",      "APP_SECRET",    "OPENAI_API_KEY",
        "MY_PASSWORD_2",     "PGPASSWORD",    "AWS_SECRET_ACCESS_KEY",
        "AWS_ACCESS_KEY_ID", "SSH_AUTH_SOCK", "npm_config__authToken"};
    static const char *const kept[] = {"GIT_AUTHOR_NAME", "XDG_SESSION_COOKIE", "KEYBOARD",
                                       "TOKENIZERS_PARALLELISM", "MAX_TOKENS"};

    for (size_t i = 0; i < COUNT_OF(withheld); i++)
        setenv(withheld[i], SECRET, true);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        setenv(kept[i], "plain", true);
    struct process *run = supervised("", "env; false");

    expect_lacks(run->out, SECRET);
    expect_number(count_occurrences(run->out, "=plain\n"), COUNT_OF(kept));
    expect_contains(run->err, "GITHUB_TOKEN");
    expect_contains(run->err, " and 1 more (");
    expect_contains(run->err, "; to pass one: --allow env=");
    expect_number(count_occurrences(run->err, "\n"), 1);
    expect_record("op=start", "withheld=*SSH_AUTH_SOCK*");
}

Test(env_rules, the_manuals_example)
{
    setenv("GITHUB_TOKEN", SECRET, true);
    setenv("NPM_TOKEN", "passed", true);
    setenv("AWS_PROFILE", "work", true);
    setenv("AWS_REGION", "north", true);
    write_file("rules.ini", "[allow]\nenv = NPM_TOKEN\n\n[deny]\nenv = AWS_*\nenv = !AWS_REGION\n\n"
                            "[env]\nCI = true\nNO_PROXY = localhost,127.0.0.1\n"
                            "PATH = ${HOME}/tools:${PATH}\n");
    write_script("~/tools/show", "#!/bin/sh\necho \"$GITHUB_TOKEN|$NPM_TOKEN|$AWS_PROFILE|"
                                 "$AWS_REGION|$CI|$NO_PROXY\"\n");

    expect_text(shell("sysgate run -r rules.ini --allow exec=~/tools -- show")->out,
                "|passed||north|true|localhost,127.0.0.1\n");
    expect_contains(shell("sysgate explain -r rules.ini exec show")->out, "/tools/show");
    expect_contains(sysgate("run", "--allow", "env=NPM_TOKEN", "--", "false")->err,
                    "withheld GITHUB_TOKEN (to use it unread: --secret 'env=GITHUB_TOKEN -> "
                    "api.github.com github.com'; to pass it: --allow env=GITHUB_TOKEN)");
}

Test(env_rules, only_a_name_or_an_exception_lifts_the_built_in_deny)
{
    setenv("A_TOKEN", "x", true);

    expect_text(supervised("--allow 'env=*_TOKEN'", "echo $A_TOKEN")->out, "\n");
    expect_text(supervised("--allow env=@credentials", "echo $A_TOKEN")->out, "\n");
    expect_text(supervised("--deny 'env=!*_TOKEN'", "echo $A_TOKEN")->out, "x\n");
    expect_text(supervised("--allow env=A_TOKEN --deny 'env=A_*'", "echo $A_TOKEN")->out, "\n");
    expect_contains(shell("sysgate check --allow 'env=*_TOKEN'")->err, "never takes effect");
    expect_text(shell("sysgate check --allow env=A_TOKEN --deny 'env=!B_TOKEN'")->err, "");
}

Test(env_rules, a_glob_does_not_match_a_groups_name)
{
    expect_status(shell("sysgate explain --base none --deny 'env=*s' env A_TOKEN"), 0);
    expect_status(shell("sysgate explain --base none --deny env=@credentials env A_TOKEN"), 1);
}

Test(env_rules, values_are_set_as_written_and_the_later_wins)
{
    write_file("rules.ini", "[env]\nname = lower\nNAME = early\nINCLUDE = !a \"b\" \\$c\n"
                            "EMPTY = \"\"\nLD_PRELOAD = libm.so.6\n");
    const char *out = shell("sysgate run -r rules.ini --env NAME=late -- env")->out;

    expect_contains(out, "\nname=lower\nNAME=late\nINCLUDE=!a \"b\" $c\nEMPTY=\n");
    expect_contains(out, "LD_PRELOAD=libm.so.6:/dev/sysgate/preload.so\n");
}

Test(env_rules, no_record_or_listing_holds_a_value)
{
    const char *options = "--deny env=PLAIN --env 'SET=set{value}' --allow 'read=/x/${PLAIN}'";

    setenv("PLAIN", "with space", true);
    expect_text(supervised(options, "/bin/echo with space 'with space' $SET")->out,
                "with space with space set{value}\n");
    expect_record("op=exec", "argv=/bin/echo with space ?masked? ?masked?");

    const char *const texts[] = {read_file(log_path()),
                                 shell("sysgate check --print %s", options)->out,
                                 shell("sysgate check --print --json %s", options)->out};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        expect_contains(texts[i], "SET = [masked]");
        expect_contains(texts[i], "read = /x/[masked]");
        expect_lacks(texts[i], "value}");
    }
}

Test(env_rules, withholding_a_real_path_leaves_the_log_readable)
{
    write_file("notes", "");
    setenv("PROFILE", "default", true);
    supervised("--deny env=WORKSPACE --deny env=PROFILE", "cat notes");

    expect_record("op=open", "path=./notes", "rule=default:*");
}

Test(env_rules, proc_shows_them_for_no_process)
{
    setenv("A_TOKEN", SECRET, true);
    const char *line = "read -r _ _ _ supervisor _ < /proc/$PPID/stat; for p in $$ $PPID "
                       "$supervisor $(cat ~/pid); do cat /proc/$p/environ /proc/$p/task/*/environ;"
                       "done | tr '\\0' '\\n'; ulimit -Hc";
    write_script("show", formatted("#!/bin/sh\n%s\n", line));
#define SHOW "echo $$ > ~/pid; exec sysgate run --allow read=~/pid %s -- ./show"
    const char *out = shell(SHOW, "")->out;

    expect_contains(out, "WORKSPACE=");
    expect_lacks(out, SECRET);
    expect_contains(out, "\n0\n");
    expect_contains(shell(SHOW, "--allow env=A_TOKEN")->out, SECRET);
}

Test(env_rules, the_decider_keeps_the_whole_environment)
{
    setenv("A_TOKEN", SECRET, true);
    write_script("~/decide", "#!/bin/sh\necho $A_TOKEN $SET > ~/seen\nread -r question\n"
                             "echo '{\"id\":1,\"answer\":\"allow\"}'\ncat > /dev/null\n");

    expect_status(supervised("--env SET=1 --ask command=echo --decider ~/decide", "/bin/echo"), 0);
    expect_text(read_file("~/seen"), SECRET "\n");
}

Test(env_rules, the_proxy_is_the_one_that_the_command_is_told_of)
{
    struct server *proxy = serve(SOCK_STREAM, "127.0.0.1");
    const char *line =
        formatted("call socket AF_INET SOCK_STREAM 0 , connect %%1 address:%s", proxy->address);

    expect_status(supervised(formatted("--env http_proxy=%s", proxy->address), "%s", line), 0);
    setenv("http_proxy", proxy->address, true);
    expect_contains(supervised("--deny env=http_proxy", "%s", line)->out, "EACCES");
}

Test(env_rules, a_withheld_path_still_finds_the_program)
{
    expect_status(shell("sysgate run --default env=deny -- call getpid"), 0);
}

Test(env_rules, observe_withholds_and_sets_nothing)
{
    setenv("A_TOKEN", SECRET, true);

    expect_text(shell("sysgate observe --env SET=1 -- sh -c 'echo $A_TOKEN$SET'")->out,
                SECRET "\n");
    expect_record("op=start", "!withheld.0");
}

Test(env_rules, explain_gives_the_rule_and_the_remedy)
{
    struct process *explained = sysgate("explain", "env", "GITHUB_TOKEN");

    expect_status(explained, 1);
    expect_contains(
        explained->out,
        "env = @credentials\n  reason: a credential\n  to permit it: --allow env=GITHUB_TOKEN");
    expect_json(sysgate("explain", "--json", "--env", "CI=1", "env", "CI")->out, "verdict=allow",
                "set=*flags:1*");
}

Test(env_rules, bad_lines_are_refused_without_their_values)
{
    static const char *const faults[][2] = {
        {"--ask env=A", "cannot ask"},
        {"--default env=ask", "cannot ask"},
        {"--allow env=A=" SECRET, "use [env] or --env"},
        {"--deny 'env=A B'", "one name a line"},
        {"--deny env=@tokens", "@credentials"},
        {"--env 'A B=" SECRET "'", "not the name of a variable"},
        {"--env 'A=" SECRET "${UNSET}'", "UNSET is not set"},
        {"--env 'A=${" SECRET "'", "is not ${NAME}"},
        {"--env 'A=" SECRET "$HOME'", "write ${NAME}"},
    };

    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        struct process *check = shell("sysgate check %s", faults[i][0]);

        expect_status(check, 125);
        expect_contains(check->err, faults[i][1]);
        expect_lacks(check->err, SECRET);
    }
}
