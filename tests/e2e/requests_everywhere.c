/* Requests in questions, under a command, and in each view of a log. */
#include "tests/e2e/ask_terminal.h"
#include "tests/e2e/asking.h"
#include "tests/e2e/mcp.h"
#include "tests/e2e/requests.h"

ISOLATED_SUITE(requests_everywhere);

#define POST "curl -sS -d hello https://good.test"

HOST_TEST(requests_everywhere, a_denial_gives_the_rule_and_a_remedy_that_works)
{
    start_private_servers();
    struct process *run = supervised(READ_GOOD, POST "/a/b -w '%%{http_code}'");

    expect_contains(run->out, "sysgate: denied POST good.test/a/b (default:");
    expect_contains(run->out, "to permit it: --allow 'request=POST good.test:443/a/b'\n403");
    expect_contains(run->err, "denied request POST good.test/a/b");
    expect_record("op=request", "method=POST", "host=good.test", "port=443", "url=/a/b",
                  "verdict=deny", "kind=request", "status=403", "exe=*/curl");
    expect_nothing_changed();

    expect_text(supervised("--allow 'request=POST good.test:443/a/b'", POST "/a/b")->out, "hello");
    expect_record("op=request", "rule=flags:1", "status=200", "sent=[1-9]*", "received=[1-9]*");
}

HOST_TEST(requests_everywhere, no_body_header_or_credential_in_a_url_is_recorded)
{
    start_private_servers();
    write_file("options", "header = \"Authorization: Bearer header-8c1f0a\"\n"
                          "header = \"Cookie: cookie-77d2e1\"\ndata = body-5b9e3c\n"
                          "url = https://good.test/a?page=2&access_token=query-91c4d7\n"
                          "url = https://good.test/b?X-Amz-Signature=9f86d081884c7d659a2feaa0\n");
    struct process *run = supervised("--allow 'request=POST good.test/a'", "curl -sS -K options");

    expect_record("op=request", "url=/a?page=2&access_token=?masked?", "verdict=allow");
    expect_record("op=request", "url=/b*", "verdict=deny");
    for (const char *const *secret =
             WORDS("header-8c", "cookie-77", "body-5b", "query-91", "9f86d0");
         *secret; secret++) {
        expect_lacks(read_file(log_path()), *secret);
        expect_lacks(run->err, *secret);
    }
}

HOST_TEST(requests_everywhere, once_covers_one_request_and_run_covers_what_lies_beneath)
{
    start_private_servers();

    supervised(with(answering("allow", "once"), READ_GOOD), POST "/a https://good.test/a");
    expect_text(questions(), "request POST good.test/a\nrequest POST good.test/a\n");
    supervised(with(answering("allow", "run"), READ_GOOD),
               POST "/a https://good.test/a/b https://good.test/ab");
    expect_record("op=request", "url=/a/b", "asked=earlier", "status=200");
    expect_record("op=request", "url=/ab", "answer=allow", "status=200");
}

HOST_TEST(requests_everywhere, a_question_widens_by_path_and_always_writes_that_rule)
{
    start_private_servers();
    struct process *run =
        start(.line = "stty cols 120; exec sysgate run " READ_GOOD " -- " POST "/repos/x/issues",
              .terminal = true);

    wait_for_output(run, "wants to POST good.test/repos/x/issues");
    exchange(run, "w", "request = POST good.test:443/repos/x\033");
    exchange(run, "a", "hello");
    expect_status(finish(run), 0);
    expect_contains(read_file("sysgate.ini"), "POST good.test:443/repos/x\n");
    expect_text(supervised("", POST "/repos/x/pulls")->out, "hello");
    expect_contains(supervised("", POST "/repos/y")->out, "denied");
}

HOST_TEST(requests_everywhere, always_makes_an_exception_to_an_ask_of_the_projects)
{
    start_private_servers();
    write_file("sysgate.ini", "[allow]\nconnect = good.test\n[ask]\nrequest = POST good.test\n");
    prepare("sysgate trust");

    expect_text(supervised(answering("allow", "always"), POST "/a")->out, "hello");
    expect_text(supervised("", POST "/a")->out, "hello");
    expect_contains(supervised("", POST "/b")->out, "denied");
}

HOST_TEST(requests_everywhere, a_connection_that_was_allowed_whole_asks_no_more)
{
    start_private_servers();
    struct process *run =
        supervised(with(answering("allow", "run"), "--deny 'request=* good.test/admin'"),
                   POST "/a https://good.test/admin");

    expect_text(questions(), "connect good.test\n");
    expect_contains(run->out, "hellosysgate: denied POST good.test/admin");
}

HOST_TEST(requests_everywhere, an_mcp_client_is_asked_and_told_the_remedy)
{
    start_private_servers();
    mcp_open_as(READ_GOOD, "2025-06-18", WITH_FORMS);

    int id = mcp_begin("run", "'command':'" POST "/a'");
    const char *form = mcp_await("elicitation/create");
    expect_json(form, "params.message=*allow request POST good.test/a?*");
    mcp_send("{'jsonrpc':'2.0','id':'%s','result':{'action':'decline'}}", mcp_member(form, "id"));
    expect_json(mcp_response(id), DATA("denied.0.kind=request"),
                DATA("denied.0.remedy=*request=POST good.test:443/a*"));
    expect_nothing_changed();
}

HOST_TEST(requests_everywhere, a_rule_under_a_command_holds_for_what_that_starts)
{
    keep_ptrace();
    start_servers();
    make_certificate();
    write_file("r.ini", "[allow]\nconnect = good.test\n"
                        "[deny under timeout]\nrequest = POST good.test\n");
    struct process *run = supervised("-r r.ini", POST "/a; timeout 60 " POST "/b");

    expect_contains(run->out, "hellosysgate: denied POST good.test/b");
    expect_record("op=request", "url=/b", "verdict=deny", "under=timeout");
    expect_no_record("op=request", "url=/a");
}

HOST_TEST(requests_everywhere, what_is_observed_is_learned_and_then_enough)
{
    const char *work = "curl -sS 'https://good.test/docs/[1-5]' -o /dev/null; " POST "/a/1";

    start_private_servers();
    write_file("work.sh", work);
    prepare("sysgate observe --ask 'request=* good.test' -- sh work.sh");
    expect_record("op=request", "method=POST", "would=ask", "verdict=allow", "status=200");
    expect_contains(sysgate("check", "--replay", "last", "--deny", "request=POST good.test")->out,
                    "ask   -> deny   request POST good.test:443/a/1");
    prepare("sysgate learn > learned.ini");

    const char *rules = read_file("learned.ini");
    expect_contains(rules, "\nrequest = GET good.test:443/docs ");
    expect_contains(rules, "\nrequest = POST good.test:443/a/1 ");
    expect_lacks(rules, "\nconnect");
    expect_lacks(supervised("-r learned.ini", "sh work.sh")->err, "denied");
    expect_contains(supervised("-r learned.ini", POST "/a/2")->out, "denied");
}

HOST_TEST(requests_everywhere, the_log_the_report_and_the_exports_show_each_request)
{
    start_private_servers();
    supervised(READ_GOOD, "curl -sS 'http://good.test:8080/?page=2'; " POST "/a");

    const char *log = sysgate("log", "--op", "request")->out;
    expect_contains(log, "GET 'good.test:8080/?page=2'  (status 200)");
    expect_contains(log, "POST good.test/a  (status 403");
    expect_contains(sysgate("report")->out, "requested  'GET good.test:8080/'\n");
    expect_contains(sysgate("report", "--json")->out, "\"denied\":[\"POST good.test/a\"]");
    expect_contains(sysgate("export", "--format", "csv")->out, ",\"POST\",\"/a\",403,,,\r\n");

    const char *events = "sysgate export | jq -c 'select(.class_uid == 4002 and .activity_id == ";
    expect_json(shell("%s 3)'", events)->out, "type_uid=400203", "http_request.http_method=GET",
                "http_request.url.hostname=good.test", "http_request.url.path=/",
                "http_request.url.query_string=page=2", "http_response.code=200",
                "dst_endpoint.port=8080", "traffic.bytes_in=[1-9]*");
    expect_json(shell("%s 6)'", events)->out, "http_response.code=403", "action_id=2");
}
