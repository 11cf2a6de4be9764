/* What request rules mean, as `explain` and `check` tell it. Nothing here opens a connection. */
#include "base/array.h"
#include "tests/e2e/harness.h"

SUITE(request_rules);

enum {
    ALLOWED,
    DENIED,
    ASKED,
};

struct example {
    const char *request;
    int verdict;
};

#define EXPECT_VERDICTS(options, ...) \
    expect_verdicts(options, (const struct example[]){__VA_ARGS__, {0}})

static void expect_verdicts(const char *options, const struct example *example)
{
    for (; example->request; example++)
        expect_status(shell("sysgate explain %s request '%s'", options, example->request),
                      example->verdict);
}

Test(request_rules, a_rule_goes_by_method_host_port_and_what_lies_beneath_its_path)
{
    write_file("r.ini", "[allow]\n"
                        "request = {GET,head} mirror.test\n"
                        "request = POST git.test:443/team/*/git-upload-pack\n"
                        "request = * *.wild.test/a/**/z\n"
                        "request = GET [2001:db8::1]:8443/v1\n"
                        "request = GET [192.0.2.0/24]/v1\n"
                        "request = PUT reg.test/@scope%2Fname\n");

    EXPECT_VERDICTS("-r r.ini", {"GET mirror.test", ALLOWED},
                    {"HEAD mirror.test:81/a?b=c", ALLOWED}, {"PUT mirror.test/a", ASKED},
                    {"GET sub.mirror.test", ASKED},
                    {"POST https://git.test/team/app/git-upload-pack", ALLOWED},
                    {"POST http://git.test/team/app/git-upload-pack", ASKED},
                    {"POST git.test/team/app/git-receive-pack", ASKED},
                    {"POST git.test/team/a/b/git-upload-pack", ASKED},
                    {"POST git.test/TEAM/app/git-upload-pack", ASKED},
                    {"PATCH a.b.wild.test/a/b/c/z/more", ALLOWED}, {"GET wild.test/a/z", ASKED},
                    {"GET [2001:db8::1]:8443/v1/x", ALLOWED}, {"GET 192.0.2.7/v1", ALLOWED},
                    {"GET 192.0.2.7/v10", ASKED}, {"PUT reg.test/%40scope%2fname", ALLOWED},
                    {"PUT reg.test/@scope/name", ASKED});
}

Test(request_rules, a_deny_holds_for_each_way_that_a_server_may_read_the_path)
{
    write_file("r.ini", "[allow]\nconnect = api.test\n"
                        "[deny]\nrequest = * api.test/admin\n  !GET api.test/admin/Status\n"
                        "request = DELETE api.test/projects/*/hooks\n");

    EXPECT_VERDICTS("-r r.ini", {"GET api.test/admin/", DENIED}, {"GET api.test/ADMIN", DENIED},
                    {"GET api.test//admin", DENIED}, {"GET api.test/%61dmin", DENIED},
                    {"GET api.test/admin;a=b/x", DENIED}, {"GET api.test/admin%2Fx", DENIED},
                    {"GET api.test/admin%5cx", DENIED}, {"GET api.test/x/..%2fadmin", DENIED},
                    {"GET api.test/x/..;/admin", DENIED}, {"GET api.test/%2Fadmin", DENIED},
                    {"DELETE api.test/Projects/a%2Fb/hooks;x", DENIED},
                    {"GET api.test/administrators", ALLOWED}, {"GET api.test/?/admin", ALLOWED},
                    {"GET api.test/admin/Status", ALLOWED}, {"PUT api.test/admin/Status", DENIED});
}

Test(request_rules, connect_decides_the_rest_and_its_deny_always_holds)
{
    const char *reads = "--allow 'request=GET a.test'";

    EXPECT_VERDICTS(formatted("%s --default connect=deny", reads), {"GET a.test", ALLOWED},
                    {"PUT a.test", DENIED});
    EXPECT_VERDICTS(formatted("%s --ask connect=a.test", reads), {"GET a.test", ALLOWED},
                    {"PUT a.test", ASKED});
    EXPECT_VERDICTS(formatted("%s --deny connect=a.test", reads), {"GET a.test", DENIED});
    EXPECT_VERDICTS(formatted("%s --include offline", reads), {"GET a.test", DENIED});
    EXPECT_VERDICTS("--allow connect=a.test --ask 'request=PUT a.test'", {"GET a.test", ALLOWED},
                    {"PUT a.test", ASKED});
    EXPECT_VERDICTS("--allow 'request=GET *'", {"GET a.test", ALLOWED},
                    {"GET localhost:8080", ASKED});
}

static struct process *explain_connection(const char *options)
{
    return shell("sysgate explain --default connect=deny %s connect a.test", options);
}

Test(request_rules, only_a_rule_that_means_to_permit_lets_a_connection_be_made)
{
    expect_status(explain_connection("--allow 'request=GET a.test/x'"), ALLOWED);
    expect_status(explain_connection("--ask 'request=PUT a.test'"), ALLOWED);
    expect_status(explain_connection("--deny 'request=PUT a.test'"), DENIED);
    expect_status(explain_connection("--ask 'request=PUT *'"), DENIED);

    write_file("sysgate.ini", "[allow]\nrequest = * a.test\n[ask]\nrequest = PUT a.test\n");
    expect_status(explain_connection(""), DENIED);
    EXPECT_VERDICTS("--default connect=deny --allow 'request=GET a.test'", {"PUT a.test", DENIED});
    EXPECT_VERDICTS("--allow connect=a.test", {"PUT a.test", ASKED});
}

Test(request_rules, a_section_under_a_command_only_takes_away)
{
    write_file("r.ini", "[allow]\nrequest = * a.test\nrequest = * b.test\n"
                        "[deny under npm]\nrequest = PUT a.test\nconnect = b.test\n"
                        "[ask under npm]\nrequest = GET c.test\n[default]\nconnect = deny\n");

    EXPECT_VERDICTS("-r r.ini", {"PUT a.test", ALLOWED}, {"GET b.test", ALLOWED});
    EXPECT_VERDICTS("-r r.ini --under npm", {"PUT a.test", DENIED}, {"GET a.test", ALLOWED},
                    {"GET b.test", DENIED}, {"GET c.test", DENIED});
}

Test(request_rules, the_read_profiles_ask_about_publishing_and_pushing)
{
    EXPECT_VERDICTS("--include npm-read", {"GET registry.npmjs.org/@a%2fb", ALLOWED},
                    {"POST registry.npmjs.org/-/npm/v1/security/advisories/bulk", ALLOWED},
                    {"PUT registry.npmjs.org/left-pad", ASKED});
    EXPECT_VERDICTS("--include pypi-read", {"GET pypi.org/simple/rich/", ALLOWED},
                    {"POST upload.pypi.org/legacy/", ASKED});
    EXPECT_VERDICTS("--include cargo-read", {"GET crates.io/api/v1/crates", ALLOWED},
                    {"POST github.com/RustSec/advisory-db.git/git-upload-pack", ALLOWED},
                    {"PUT crates.io/api/v1/crates/new", ASKED});
    EXPECT_VERDICTS("--include go-read",
                    {"GET storage.googleapis.com/proxy-golang-org-prod/a.zip", ALLOWED},
                    {"GET storage.googleapis.com/another-bucket/a", ASKED});
    EXPECT_VERDICTS("--include github-read --allow 'connect=*'",
                    {"POST github.com/a/b.git/git-upload-pack", ALLOWED},
                    {"POST github.com/a/b.git/info/lfs/objects/batch", ALLOWED},
                    {"POST github.com/a/b.git/git-receive-pack", ASKED},
                    {"PUT github-cloud.s3.amazonaws.com/a", ASKED},
                    {"POST api.github.com/graphql", ASKED});
    EXPECT_VERDICTS("--include github-read --allow 'request=POST github.com/me/*/git-receive-pack'",
                    {"POST github.com/me/b.git/git-receive-pack", ALLOWED},
                    {"POST github.com/you/b.git/git-receive-pack", ASKED});
}

Test(request_rules, a_line_that_could_be_misread_is_refused_with_the_right_form)
{
    static const char *const slips[][2] = {
        {"a.test/admin", "METHOD HOST[:PORT][/PATH]"},
        {"GET https://a.test/x", "write GET a.test:443/x"},
        {"DELTE a.test", "did you mean 'DELETE'"},
        {"ANY a.test", "write * for every method"},
        {"GET POST a.test", "{GET,HEAD}"},
        {"GET|POST a.test", "{GET,HEAD}"},
        {"GET /admin", "write */admin"},
        {"GET a.test/search?q=1", "only the path is matched"},
        {"GET 10.0.0.0/8", "[10.0.0.0/8]"},
        {"GET a.test/x/../y", "no request has"},
        {"GET unix:/run/a.sock", "use connect"},
    };

    for (size_t i = 0; i < COUNT_OF(slips); i++)
        expect_contains(shell("sysgate check --deny 'request=%s'", slips[i][0])->err, slips[i][1]);
    expect_contains(sysgate("check", "--default", "request=deny")->err, "goes by 'connect'");
}

Test(request_rules, check_warns_of_a_rule_that_cannot_take_effect)
{
    write_file("r.ini", "[allow]\nrequest = GET a.test/admin/x\nrequest = GET b.test\n"
                        "request = {GET,PUT} a.test\n"
                        "[deny]\nrequest = * a.test/admin\nconnect = b.test\n");
    struct process *check = shell("sysgate check -r r.ini 2>&1");

    expect_contains(check->out, "never takes effect: r.ini:6 says deny");
    expect_contains(check->out, "never takes effect: r.ini:7 says deny");
    expect_number(count_occurrences(check->out, "never takes effect"), 2);
}
