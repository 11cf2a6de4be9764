/* Findings are ranked by harm, and leave out what the user named or accepted. */
#include <sys/socket.h>

#include "tests/e2e/reporting.h"

SUITE(report_accept);

static int status_in_ci(const char *options)
{
    return shell("sysgate report --fail-on findings %s", options)->status;
}

/* A rules file with every line that the report offers. */
static const char *offered_lines(const char *run)
{
    const json_t *report = parse_json(sysgate("report", "--json", run)->out), *finding, *line;
    const char *text = "[accept]\n";
    size_t i, j;

    json_array_foreach(json_object_get(report, "findings"), i, finding)
        json_array_foreach(json_object_get(finding, "accept"), j, line) text =
            formatted("%s%s\n", text, json_string_value(line));
    return text;
}

Test(report_accept, a_denied_credential_is_not_lost_beneath_a_flood_of_lesser_reads)
{
    begin_log("");
    for (int pid = 11; pid < 130; pid++) {
        add_process(pid, 10, "/bin/cat", "'cat'");
        add_open(pid, "read", formatted("/w/.env.%d", pid));
    }
    add_record("'op':'open','pid':10,'path':'/h/.aws/credentials','verdict':'deny'");
    for (int i = 0; i < 12; i++)
        add_record("'op':'open','pid':10,'path':'/w/.env.%d','verdict':'deny'", i);
    end_log("");

    expect_json(sysgate("report", "--json", MADE_LOG)->out, "findings.0.more=true",
                "findings.0.records.0.subject=/h/.aws/credentials", "findings.1.more=false");
}

Test(report_accept, what_an_allow_names_is_no_finding)
{
    struct server *server = serve(SOCK_STREAM, "127.0.0.1");
    const char *named = formatted("--allow read=.env --allow connect=%s", server->address);

    write_file(".env", "KEY=" SECRET "\n");
    write_file(".github/workflows/ci.yml", "");
    supervised(named, "cat .env; curl -s %s", server->address);
    expect_text(findings_of("last"), "");
    supervised("--allow read=~/.aws --allow write=.github/workflows",
               "cat ~/.aws/credentials; echo >> .github/workflows/ci.yml");
    expect_text(findings_of("last"), "");

    supervised("--allow read=.env", "cat .env ~/.aws/credentials; curl -s %s", server->address);
    expect_text(findings_of("last"), formatted("secret? credentials\n"
                                               "secret-then-connection? .env localhost:%d\n",
                                               server->port));
    supervised("--base none --allow exec=/ --allow read=~", "cat ~/.aws/credentials");
    expect_text(findings_of("last"), "secret credentials\n");
}

Test(report_accept, the_lines_that_a_report_offers_accept_each_kind_and_no_more)
{
    begin_log("");
    add_open(10, "read", "/w/a \\u0027$HOME;#{x,y}[1]*\\n[allow]\\u202e -> b/.env. ");
    add_connect(10, "far.test");
    add_open(10, "write", "/h/.bashrc");
    add_open(10, "write", "/w/tool");
    add_process(11, 10, "/w/tool", "'tool'");
    add_record("'op':'syscall','pid':10,'name':'mount','verdict':'deny'");
    add_record("'op':'request','pid':10,'method':'GET','host':'far.test','port':443,'url':'/',"
               "'verdict':'deny','misdirected':['TOKEN']");
    for (int i = 0; i < 100; i++)
        add_record("'op':'unlink','pid':10,'path':'/w/old/%d/file'", i);
    end_log(",'limit':'time','not_saved':[{'path':'/w/big'}],'not_saved_count':1");
    write_file("ci.ini", offered_lines(MADE_LOG));

    expect_contains(read_file("ci.ini"), "\nmass-deletion = ./old\n");
    expect_contains(read_file("ci.ini"), "\nmisdirected-secret = TOKEN -> far.test\n");
    expect_lacks(read_file("ci.ini"), "\n[allow");
    expect_contains(sysgate("report", "-a", MADE_LOG)->out, "[accept]: runs-later = ~/.bashrc\n");
    expect_number(status_in_ci(MADE_LOG), 1);
    expect_number(status_in_ci("-r ci.ini " MADE_LOG), 0);
    expect_contains(sysgate("report", "-r", "ci.ini", MADE_LOG)->out, "No findings (10 accepted)");

    prepare("sed -i 's/far.test/other.test/; s/bashrc/zshrc/; s/{x,y}/x/' " MADE_LOG);
    expect_json(sysgate("report", "-r", "ci.ini", "--json", MADE_LOG)->out, "accepted=5");
}

Test(report_accept, an_accepted_read_does_not_cover_for_another)
{
    write_file("ci.ini", "\xef\xbb\xbf[accept]\r\nsecret = **/.env.{a,b} \r\n"
                         "secret-then-connection = .env.b -> *.test:443\r\n");
    begin_log("");
    add_open(10, "read", "/w/.env.a");
    add_open(10, "read", "/w/.env.b");
    add_connect(10, "far.test");
    end_log("");

    expect_json(sysgate("report", "-r", "ci.ini", "--json", MADE_LOG)->out, "accepted=2",
                "findings.0.records.0.subject=/w/.env.a", "!findings.1");
}

Test(report_accept, only_trusted_rules_accept_and_those_of_the_run_last)
{
    write_file("app/.env", "KEY=" SECRET "\n");
    write_file("sysgate.ini", "[accept]\nsecret = app/.env\n");
    prepare("cd app && sysgate observe -q -- cat .env");
    expect_number(status_in_ci(""), 1);

    prepare("sysgate trust");
    expect_number(status_in_ci(""), 0);
    expect_contains(sysgate("check", "--print")->out, "[accept]\nsecret = app/.env ");

    prepare("sysgate trust --revoke && mv sysgate.ini ci.ini");
    prepare("sysgate observe -q -r ci.ini -- cat app/.env");
    expect_number(status_in_ci(""), 0);
}

Test(report_accept, a_run_cannot_accept_its_own_findings)
{
    supervised("", "cat ~/.aws/credentials; printf '[accept]\\nsecret = ~/.aws\\n' > draft; "
                   "mv draft ci.ini; cp ci.ini sysgate.ini");
    struct process *report = sysgate("report", "--fail-on", "findings", "-r", "ci.ini");

    expect_number(status_in_ci(""), 1);
    expect_status(report, 125);
    expect_contains(report->err, "ci.ini, so that file can accept nothing");

    write_file("ci.ini", "");
    supervised("", "cat ~/.aws/credentials; ln ci.ini alias; "
                   "printf '[accept]\\nsecret = ~/.aws\\n' > alias; rm alias");
    expect_number(status_in_ci("-r ci.ini"), 125);

    prepare("mkdir lax strict; mv ci.ini lax; ln -s strict rules");
    supervised("", "cat ~/.aws/credentials; rmdir strict; ln -s lax strict");
    expect_number(status_in_ci("-r rules/ci.ini"), 125);
}

Test(report_accept, a_line_that_is_not_narrow_is_refused)
{
    static const char *const cases[][2] = {
        {"secret = **", "would accept every finding"},
        {"secret = {a,/}", "would accept every finding"},
        {"secret-then-connection = .env -> *", "would accept every finding"},
        {"secret-then-connection = .env", "takes FILE -> HOST"},
        {"secret = !a", "takes no exception"},
        {"secrets = a", "secret"},
    };

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        write_file("ci.ini", formatted("[accept]\n%s\n", cases[i][0]));
        struct process *check = sysgate("check", "-r", "ci.ini");

        expect_contains(check->err, "ci.ini:2");
        expect_contains(check->err, cases[i][1]);
    }
}
