/* The lines of [secrets]: their faults, their placeholders, and what the other commands make of
 * them. */
#include "tests/e2e/agents.h"
#include "tests/e2e/mcp.h"

#define TOKEN "ghp_Zq81dummyDUMMY7w2dummyDUMMY3x9dummy0"
#define BOUND "--secret 'env=API_TOKEN -> good.test'"

SUITE(bound_rules);

static void expect_refused(const char *line, const char *message)
{
    struct process *run = supervised(formatted("--secret '%s'", line), "touch ran");

    expect_status(run, 125);
    expect_contains(run->err, message);
    expect_lacks(run->err, TOKEN);
    expect_true(!exists("ran"));
}

Test(bound_rules, a_faulty_line_stops_the_run_before_it_starts)
{
    setenv("API_TOKEN", TOKEN, true);
    setenv("SHORT", "abc", true);
    setenv("LINES", "first-line\nsecond-line", true);
    write_file("notes.txt", TOKEN);
    write_file("auth.json", "{\"tokens\": ");
    write_file(".npmrc", "//good.test/:_authToken=${UNSET}\n");

    expect_refused("env=UNSET -> good.test", "UNSET is not set");
    expect_refused("env=SHORT -> good.test", "fewer than 6 bytes");
    expect_refused("env=LINES -> good.test", "line break");
    expect_refused("env=API_TOKEN", "expected NAME -> HOSTS");
    expect_refused("env=API_TOKEN=" TOKEN " -> good.test", "the name of one variable");
    expect_refused("env=API_TOKEN -> ", "no host is named");
    expect_refused("env=API_TOKEN -> *", "a named host");
    expect_refused("env=API_TOKEN -> 10.0.0.0/8", "a named host");
    expect_refused("env=API_TOKEN -> good.test/path", "a host has no path");
    expect_refused("env=API_TOKEN -> good.test?a=b", "one parameter");
    for (const char *const *domain = WORDS("com", "co.uk", "github.io", "amazonaws.com", "a.ck");
         *domain; domain++)
        expect_refused(formatted("env=API_TOKEN -> *.%s", *domain), "covers the public suffix");
    expect_refused("file=notes.txt", "is unknown");
    expect_refused("file=~/.npmrc", "No such file");
    expect_refused("file=auth.json", "not JSON");
    expect_refused("file=.npmrc", "UNSET, which is not set");
    expect_refused("key=API_TOKEN", "kind of secret");
    expect_status(supervised("--secret 'env=API_TOKEN -> *.example.co.uk'", "true"), 0);
}

static const char *placeholder_of(const char *value)
{
    setenv("API_TOKEN", value, true);

    const char *shown = supervised(BOUND, "printf %%s \"$API_TOKEN\"")->out;
    expect_number(strlen(shown), strlen(value));
    expect_lacks(shown, value + strlen(value) - 6);
    return shown;
}

static void expect_shape(const char *value, const char *pattern)
{
    prepare("echo '%s' | grep -Ex '%s'", placeholder_of(value), pattern);
}

Test(bound_rules, a_placeholder_has_the_shape_of_its_token_and_is_new_each_run)
{
    expect_lacks(placeholder_of(TOKEN), placeholder_of(TOKEN));
    expect_shape(TOKEN, "ghp_[A-Za-z0-9]+");
    expect_shape("sk-ant-api03-dummy_DUMMY-0123456789dummy", "sk-ant-api03-[A-Za-z0-9]+");
    expect_shape("0123456789abcdef0123456789abcdef", "[0-9a-f]+");
    expect_shape("01234567-89ab-cdef-0123-456789abcdef", "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]+");
    expect_lacks(placeholder_of("horse-battery-staple-correct"), "horse");
}

Test(bound_rules, the_placeholder_of_a_jwt_can_be_decoded)
{
    const char *claims = shell("printf %%s '{\"exp\":1999999999,\"email\":\"a@b.test\","
                               "\"key\":\"inner-secret\"}' | basenc --base64url -w0 | tr -d =")
                             ->out;
    const char *shown =
        placeholder_of(formatted("eyJhbGciOiJIUzI1NiJ9.%s.dummyDUMMY0123456789", claims));
    const char *decoded = shell("echo %s== | cut -d. -f2 | basenc -d --base64url", shown)->out;

    expect_json(decoded, "exp=1999999999", "email=a@b.test", "!key=inner-secret");
}

Test(bound_rules, no_variable_or_argument_has_the_value_whatever_the_rules_pass)
{
    setenv("API_TOKEN", TOKEN, true);
    setenv("COPY", "Bearer " TOKEN, true);

    struct process *run =
        shell("sysgate run " BOUND " --allow env=API_TOKEN --allow env=COPY "
              "--env SET=$API_TOKEN --result result -- sh -c "
              "'test \"$COPY $SET $0\" = \"Bearer $API_TOKEN $API_TOKEN $API_TOKEN\" "
              "&& env' $API_TOKEN");
    expect_status(run, 0);
    expect_lacks(run->out, TOKEN);
    expect_lacks(run->err, "withheld");
    expect_lacks(read_file(log_path()), TOKEN);
    expect_lacks(read_file("result"), TOKEN);
}

Test(bound_rules, of_a_url_only_the_password_is_replaced)
{
    setenv("API_TOKEN", "https://me:dummy%2Fpassword@good.test/simple", true);

    const char *shown = supervised(BOUND, "echo $API_TOKEN")->out;
    expect_lacks(shown, "dummy");
    prepare("echo '%s' | grep -Ex 'https://me:.{16}@good.test/simple'", shown);
}

Test(bound_rules, an_untrusted_file_binds_nothing)
{
    setenv("API_TOKEN", TOKEN, true);
    write_file("sysgate.ini", "[secrets]\nenv = \"API_TOKEN -> good.test\"\n");
    expect_text(supervised("", "echo \"[$API_TOKEN]\"")->out, "[]\n");
    expect_lacks(sysgate("check", "--print")->out, "good.test");

    prepare("sysgate trust");
    expect_contains(supervised("", "echo $API_TOKEN")->out, "ghp_");
}

Test(bound_rules, check_explain_and_learn_know_the_lines)
{
    struct process *check = shell("sysgate check --print " BOUND);

    expect_status(check, 0);
    expect_contains(check->err, "warning: the secret API_TOKEN is not set");
    expect_contains(check->out, "[secrets]\nenv = API_TOKEN -> good.test ");

    setenv("API_TOKEN", TOKEN, true);
    expect_contains(shell("sysgate explain " BOUND " env API_TOKEN")->out,
                    "works at: good.test:443");
    expect_contains(shell("sysgate explain " BOUND " connect good.test:443")->out,
                    "flags:1  [secrets] env = API_TOKEN -> good.test");
    expect_status(shell("sysgate explain " BOUND " --default connect=deny connect good.test:80"),
                  1);

    supervised(BOUND, "true");
    expect_contains(sysgate("learn")->out, "[secrets]\n; env = API_TOKEN -> good.test\n");
    expect_contains(shell("sysgate learn " BOUND)->out,
                    "[secrets]\nenv = API_TOKEN -> good.test\n");
}

Test(bound_rules, the_shell_and_the_mcp_server_give_placeholders)
{
    write_file("~/.npmrc", "//a.test/:_authToken=" TOKEN "\n");
    expect_contains(shell("sysgate mcp " BOUND)->err, "API_TOKEN is not set");
    setenv("API_TOKEN", TOKEN, true);
    mcp_open("--secret file=~/.npmrc " BOUND);
    mcp_response(mcp_request(
        "tools/call",
        "'name':'run','arguments':{'command':'cat ~/.npmrc > seen; echo $API_TOKEN >> seen'}"));
    install_shells();
    setenv("SYSGATE_OPTIONS", BOUND, true);
    prepare("sysgate-sh -c 'echo $API_TOKEN >> seen'");
    expect_number(count_occurrences(read_file("seen"), "ghp_"), 3);
    expect_lacks(read_file("seen"), TOKEN);
}

Test(bound_rules, a_denial_suggests_the_line_first)
{
    write_file("~/.git-credentials", "https://me:" TOKEN "@good.test\n");
    expect_contains(
        supervised("", "cat ~/.git-credentials")->err,
        "; to use it unread: --secret 'file=~/.git-credentials'; to permit it: --allow");
    expect_contains(supervised("--secret 'file=~/.git-credentials'", "cat ~/.git-credentials")->out,
                    "https://me:ghp_");
}

Test(bound_rules, init_writes_a_comment_for_each_secret_that_it_notices)
{
    write_file(".env", "PORT=1\nNAME=shop\nOPENAI_API_KEY=" TOKEN "\nOTHER_TOKEN=" TOKEN "\n");
    write_file("~/.npmrc", "//good.test/:_authToken=" TOKEN "\n");
    prepare("git init -q && git remote add a https://github.com/a/b && "
            "git remote add b git@good.test:a/b && git remote add c 'ssh://a;[allow]/b' && "
            "sysgate init && sysgate check");
    expect_text(strstr(read_file("sysgate.ini"), "; env"),
                "; env  = OPENAI_API_KEY -> api.openai.com\n; env  = OTHER_TOKEN -> HOST\n"
                "; file = ~/.npmrc\n; env  = GITHUB_TOKEN -> api.github.com github.com\n"
                "; ssh  = good.test\n");
}
