/* Real clients trust a run's authority with no set-up, and nothing outside the run does. */
#include "tests/e2e/requests.h"

ISOLATED_SUITE(requests_clients);

#define SYSTEM_BUNDLE "/etc/ssl/certs/ca-certificates.crt"
#define COUNT "grep -c 'BEGIN CERT' "

HOST_TEST(requests_clients, curl_python_and_node_need_no_settings)
{
    start_private_servers();

    expect_fetch("", "curl -sS https://good.test/");
    expect_record("op=open", "path=" SYSTEM_BUNDLE, "with_authority=true");
    expect_fetch("", "/usr/bin/python3 -IS -c 'import urllib.request as r; "
                     "print(r.urlopen(\"https://good.test/\").read().decode(), end=\"\")'");
    expect_fetch("", "node -e 'fetch(\"https://good.test/\").then(r => r.text())"
                     ".then(t => process.stdout.write(t))'");
}

HOST_TEST(requests_clients, the_users_own_bundle_gains_the_authority_and_keeps_its_own_roots)
{
    start_servers();
    make_certificate();

    expect_fetch("", "curl -sS https://good.test/");
    expect_fetch("--allow connect=dual.test",
                 "curl -sSo /dev/null https://dual.test/ && curl -sS https://good.test/");
    expect_no_record("op=request", "host=dual.test");
    expect_text(shell(COUNT "$CURL_CA_BUNDLE")->out, "1\n");
}

HOST_TEST(requests_clients, a_bundle_that_a_tools_settings_name_is_served_too)
{
    start_private_servers();
    prepare("cp $AWS_CA_BUNDLE ~/company.pem && echo \"cacert = $HOME/company.pem\" > ~/.curlrc");

    expect_fetch("", "curl -sS https://good.test/");
    expect_record("op=open", "path=~/company.pem", "with_authority=true");
}

HOST_TEST(requests_clients, a_copy_of_a_bundle_and_any_other_certificate_stay_as_they_are)
{
    start_private_servers();
    prepare("mkdir -p lib/certifi && cp $AWS_CA_BUNDLE lib/certifi/cacert.pem && "
            "cp $AWS_CA_BUNDLE server.pem && git init -q");
    struct process *run = supervised(
        READ_GOOD, COUNT "lib/certifi/cacert.pem server.pem -h && git add lib && "
                         "cp lib/certifi/cacert.pem copy && cp " SYSTEM_BUNDLE " system");

    expect_status(run, 0);
    expect_text(run->out, "2\n1\n");
    prepare("cmp copy server.pem && cmp system " SYSTEM_BUNDLE
            " && git show :lib/certifi/cacert.pem | cmp - server.pem");
}

HOST_TEST(requests_clients, a_run_with_no_request_rule_is_given_nothing)
{
    struct process *run = supervised(GOOD, "echo \"$SSL_CERT_FILE$NODE_EXTRA_CA_CERTS\"; "
                                           "cat /dev/sysgate/authority.pem " SYSTEM_BUNDLE);

    expect_text(run->out, formatted("\n%s", read_file(SYSTEM_BUNDLE)));
}

HOST_TEST(requests_clients, git_fetches_and_its_push_gets_a_403)
{
    const char *rules =
        "--allow 'request=GET good.test' --allow 'request=POST good.test/*/git-upload-pack'";

    start_private_servers();
    prepare("git init -q -b main source && cd source && echo " SERVED " > file && git add file &&"
            "git commit -qm first && git clone -q --bare . $SITE/project.git &&"
            "git -C $SITE/project.git config http.receivepack true");

    expect_text(supervised(rules, "git clone -q https://good.test/project.git && cd project && "
                                  "git fetch -q && cat file")
                    ->out,
                SERVED "\n");

    struct process *push = supervised(rules, "git -C project push origin main:copy");
    expect_true(push->status != 0);
    expect_contains(push->err, "HTTP 403");
    expect_contains(push->err, "--allow 'request=POST good.test:443/project.git/git-receive-pack'");
    expect_record("op=request", "url=/project.git/git-receive-pack", "verdict=deny", "status=403");
    expect_lacks(servers_log(), "POST /project.git/git-receive-pack");

    expect_status(
        supervised("--allow 'request=* good.test'", "git -C project push origin main:copy"), 0);
    prepare("git -C $SITE/project.git rev-parse copy");
}
