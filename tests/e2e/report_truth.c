/* Every view names the program that did a thing, calls changed what changed, and counts alike. */
#include "tests/e2e/mcp.h"
#include "tests/e2e/reporting.h"

SUITE(report_truth);

static const char *report_json(const char *run)
{
    struct process *report = sysgate("report", "--json", "--all", run);

    expect_status(report, 0);
    return report->out;
}

static long number_in(const json_t *object, const char *key)
{
    const char *text = json_member(object, key);

    expect_true(text);
    return strtol(text, NULL, 10);
}

Test(report_truth, a_shell_that_execs_its_last_command_keeps_its_own_deeds)
{
    write_file(".env", "KEY=" SECRET "\n");
    write_file("notes", "");
    write_file("script", "source .env; echo > made; exec cat notes\n");
    prepare("sysgate observe -q -- bash script");

    expect_json(report_json("last"), "findings.0.command=bash script", "findings.0.process=0",
                "process_count=1", "processes.0.names.changed=./made", "processes.0.exit=0",
                "processes.1.command=cat notes", "processes.1.by_exec=true", "processes.1.parent=0",
                "processes.1.names.read=./notes", "changes.0.process=0");
    expect_contains(sysgate("report")->out, "] then cat notes");
    expect_contains(sysgate("diff")->out, "./made  by bash[");
    expect_contains(sysgate("log", "--path", ".env")->out, " bash ");
    expect_contains(shell("sysgate export --format csv | grep /.env")->out, "/bash");
}

Test(report_truth, what_a_fork_does_before_its_exec_is_the_shells)
{
    write_file(".env", "KEY=" SECRET "\n");
    write_file("script", "wc -c < .env; true\n");
    prepare("sysgate observe -q -- bash script");

    expect_json(report_json("last"), "findings.0.command=bash script (forked)", "process_count=2",
                "processes.2.command=wc -c");
}

Test(report_truth, a_late_record_or_child_goes_to_the_program_that_it_names)
{
    begin_log("");
    add_record("'op':'exec','pid':10,'exe':'/usr/bin/sh','path':'/bin/git','argv':['git']");
    add_record("'op':'review','pid':10,'exe':'/usr/bin/sh','path':'/w/.envrc','verdict':'hold'");
    add_record("'op':'open','pid':11,'ppid':10,'exe':'/usr/bin/sh','path':'/w/a','access':'read'");
    add_record("'op':'open','pid':11,'ppid':10,'exe':'/bin/git','path':'/w/b','access':'read'");
    add_record("'op':'exit','pid':11,'exit':0");
    add_record("'op':'open','pid':11,'ppid_known':false,'exe':'/bin/x','path':'/w/c'");
    end_log("");

    expect_json(report_json(MADE_LOG), "findings.0.command=sh", "process_count=4",
                "processes.2.parent=0", "processes.2.names.read=/w/a", "processes.3.parent=1",
                "processes.3.names.read=/w/b", "processes.4.command=x (forked)");
}

Test(report_truth, a_secret_that_was_read_before_an_exec_is_still_tied_to_a_connection)
{
    begin_log("");
    add_open(10, "read", "/w/.env");
    for (int i = 0; i < 70; i++)
        add_record("'op':'exec','pid':10,'path':'/bin/curl','argv':['curl']");
    add_connect(10, "far.test");
    end_log("");

    expect_json(report_json(MADE_LOG), "findings.0.kind=secret-then-connection",
                "findings.0.command=curl", "findings.1.command=sh");
}

Test(report_truth, changed_is_what_diff_gives)
{
    prepare("for name in same old gone edited; do echo $name > $name; done");
    supervised("", "echo > /dev/null; : >> same; echo more >> edited; echo > brief; rm brief gone; "
                   "mv old new");
    const json_t *wanted = json_object_get(parse_json(sysgate("diff", "--json")->out), "changes");
    const json_t *found = json_object_get(parse_json(report_json("last")), "changes");
    const char *text = sysgate("report")->out;

    expect_number(json_array_size(wanted), 3);
    expect_number(json_array_size(found), 3);
    for (size_t i = 0; i < 3; i++)
        for (const char *const *key = WORDS("change", "path", "from", "pid", "exe"); *key; key++)
            expect_text(json_member(json_array_get(found, i), *key) ?: "",
                        json_member(json_array_get(wanted, i), *key) ?: "");
    expect_contains(text, ", 3 changes\n");
    expect_contains(text, "| changed    ./edited\n");
    expect_contains(text, "| deleted    ./gone\n");
    expect_contains(text, "| changed    ./old -> ./new\n");
    expect_lacks(text, "./same");
    expect_lacks(text, "./brief");
}

Test(report_truth, with_no_undo_store_it_says_that_changes_are_not_known)
{
    supervised("--no-undo", "echo > made");
    const char *text = sysgate("report")->out;

    expect_contains(text, "there is no undo store");
    expect_contains(text, "| wrote to   ./made\n");
    expect_true(json_is_null(json_object_get(parse_json(report_json("last")), "changes")));
}

static void expect_one_count(const char *mode, const char *line, long wanted)
{
    const char *key = strstr(mode, "observe") ? "would_stop" : "denied";
    bool observes = *key == 'w';

    setenv("LINE", line, 1);
    struct process *run = shell("sysgate %s --result ~/result -- sh -c \"$LINE\"", mode);
    const json_t *result = parse_json(read_file("~/result")), *denial;
    const json_t *report = parse_json(report_json("last"));
    const json_t *runs = parse_json(sysgate("runs", "--json")->out);
    const json_t *listed = json_array_get(runs, json_array_size(runs) - 1);
    long sum = json_member(result, "denied_unlisted") ? number_in(result, "denied_unlisted") : 0;
    size_t i;

    json_array_foreach(json_object_get(result, "denied"), i, denial) sum +=
        number_in(denial, "count");
    if (wanted)
        expect_contains(run->err, formatted(", %ld %s", wanted,
                                            observes ? "that the rules would stop" : "denied"));
    else
        expect_lacks(run->err, " denied;");
    expect_number(number_in(result, formatted("totals.%s", key)), wanted);
    expect_number(number_in(report, key), wanted);
    expect_number(count_occurrences(sysgate("log", "--denied", "--json")->out, "\n"), wanted);
    expect_json(sysgate("steps", "--json")->out, formatted("0.%s=%ld", key, wanted));
    expect_number(sum, observes ? 0 : wanted);
    expect_number(number_in(report, "denied"), sum);
    expect_number(number_in(listed, "denied"), sum);
    expect_number(number_in(report, "calls"), number_in(result, "totals.calls"));
    expect_number(number_in(report, "records"), number_in(result, "totals.records"));
    expect_number(number_in(report, "records"), number_in(listed, "records"));
    expect_status(sysgate("report", "--fail-on", "denied"), wanted > 0);
}

Test(report_truth, every_view_counts_denials_alike)
{
    const char *mixed =
        "cat ~/outside/file ~/outside/file ~/.aws/credentials .env ~/.bash_history; "
        "echo x > .envrc; true";

    write_file(".env", "KEY=" SECRET "\n");
    write_file("~/.bash_history", "");
    expect_one_count("run", mixed, 3);
    expect_one_count("observe", "cat ~/outside/file ~/.aws/credentials ~/.bash_history", 2);
    expect_one_count("run", "ls ..", 0);
    expect_contains(read_file("~/result"), "\"probe\":true");
    expect_one_count("run --decider false", "cat ~/outside/file", 1);
    expect_one_count("run --deny 'write=no*'", "for i in $(seq 1003); do echo > no$i; done 2>&-",
                     1003);
    expect_json(read_file("~/result"), "denied_unlisted=3");

    mcp_open("");
    expect_json(mcp_call("run", "'command':'%s'", mixed), "result.structuredContent.denied_count=3",
                "result.structuredContent.denied.0.count=2");
}

Test(report_truth, a_session_is_reported_as_a_whole)
{
    supervised("--session work", "echo > one; cat ~/outside/file");
    supervised("", "echo > apart; cat ~/outside/file");
    supervised("--session work", "echo > two; cat ~/.aws/credentials");
    const char *second = json_member(parse_json(report_json("last")), "id");

    expect_json(report_json("session:work"), "session=work", "denied=2", "change_count=2",
                "changes.0.path=./one", "changes.1.path=./two", "complete=true",
                formatted("runs.1=%s", second), formatted("findings.0.run=%s", second));
    expect_contains(sysgate("report", "session:work")->out, "session:work\n2 runs; ");
    expect_lacks(sysgate("report", "session:work")->out, "parent unknown");
    expect_status(sysgate("report", "session:other"), 125);

    prepare("rm -r ~/.local/state/sysgate/runs/%s", second);
    expect_status(sysgate("report", "--fail-on", "findings", "session:work"), 2);
}

Test(report_truth, a_step_is_reported_with_its_own_changes_and_denials)
{
    static const char *const commands[] = {"echo 1 > one", "echo 2 >> one; cat ~/.aws/credentials",
                                           "rm one; echo > two"};

    keep_ptrace();
    for (size_t i = 0; i < 3; i++)
        supervised("--session work", "%s", commands[i]);
    prepare("rm two");
    write_file("agent", formatted("sh -c '%s'\nsh -c '%s'\nsh -c '%s'\ntrue\n", commands[0],
                                  commands[1], commands[2]));
    prepare("sysgate run -q --steps -- sh agent");

    for (const char *const *run = WORDS("session:work", "last"); *run; run++) {
        expect_json(sysgate("report", "--json", "--step", "2", *run)->out, "step=2", "step_exit=1",
                    "denied=1", "change_count=1", "changes.0.change=changed", "process_count=2",
                    "changes.0.process=0", "findings.0.kind=secret");
        expect_json(sysgate("steps", "--json", *run)->out, "1.exit=1");
        expect_json(report_json(*run), "denied=1", "change_count=1", "changes.0.path=./two");
        expect_contains(sysgate("report", "--step", "3", *run)->out,
                        "step 3: rm one; echo > two\n");
        expect_status(sysgate("report", "--fail-on", "findings", "--step", "1", *run), 0);
        expect_status(sysgate("report", "--step", "4", *run), 125);
    }
}
