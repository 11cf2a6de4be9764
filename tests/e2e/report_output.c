/* How a report is shown, what it exits with, and what it makes of logs that are not whole. */
#include "tests/e2e/reporting.h"

SUITE(report_output);

static void make_quiet_log(const char *more)
{
    begin_log(more);
    add_open(10, "read", "/w/notes");
    end_log("");
}

Test(report_output, the_tree_lists_deeds_and_folds_the_noise)
{
    begin_log("");
    add_process(11, 10, "/usr/bin/cc", "'cc','a b.c'");
    for (const char *const *path = WORDS("/w/a b.c", "/w/a b.c", "/usr/x.h", "/etc/y", "/h/z");
         *path; path++)
        add_open(11, "read", *path);
    add_open(11, "write", "/tmp/cc1.s");
    add_open(11, "write", "/w/a.out");
    add_record("'op':'open','pid':11,'path':'/w/no','access':'read','error':'ENOENT'");
    add_record("'op':'connect','pid':11,'addr':'::1','port':80");
    add_record("'op':'exit','pid':11,'exit':3");
    add_record("'op':'checkpoint','signature':'00'");
    add_record("'op':'fork','pid':11,'ppid':10,'exe':'/usr/bin/sh'");
    add_record("'op':'exit','pid':11,'signal':9");
    add_record("'op':'fork','pid':12,'ppid':9,'ppid_known':false,'exe':'/usr/bin/sh'");
    end_log("");

    expect_text(sysgate("report", MADE_LOG)->out,
                "sysgate run -- sh\n0000000000: exit 0; 18 records, 4 processes\n"
                "note: there is no undo store to tell what changed; \"wrote to\" is what the calls "
                "suggest\n\n"
                "No findings\n\nProcesses\n"
                "  [10] sh\n"
                "    [11] cc 'a b.c', exit 3  (2 system, 1 failed, 1 temp)\n"
                "    | contacted  '[::1]:80'\n"
                "    | wrote to   ./a.out\n"
                "    | read       ./'a b.c', ~/z\n"
                "    [11] sh (forked), signal 9\n"
                "  [12] sh (forked), parent unknown\n");
    expect_json(sysgate("report", "--json", MADE_LOG)->out, "complete=true", "processes.1.parent=0",
                "processes.1.exit=3", "processes.1.counts.read=2", "processes.1.counts.system=2",
                "processes.1.names.changed=/w/a.out", "processes.3.parent_known=false");
}

Test(report_output, parents_may_come_late_or_form_a_cycle)
{
    begin_log("");
    add_process(12, 11, "/bin/a", "'child'");
    add_process(11, 10, "/bin/a", "'late'");
    add_process(21, 20, "/bin/a", "'egg'");
    add_process(20, 21, "/bin/a", "'hen'");
    end_log("");

    expect_contains(sysgate("report", MADE_LOG)->out,
                    "    [11] late\n      [12] child\n  [20] hen, parent unknown\n    [21] egg\n");
}

Test(report_output, a_flood_fits_one_screen_and_hides_no_kind_of_finding)
{
    begin_log(formatted(",'argv':['%0200d']", 0));
    for (int pid = 11; pid < 161; pid++) {
        add_process(pid, 10, "/bin/cat", formatted("'cat','%0200d'", pid));
        add_open(pid, "read", formatted("/h/.ssh/%0200d", pid));
    }
    add_open(10, "write", "/h/.bashrc");
    end_log("");
    const char *screen = sysgate("report", MADE_LOG)->out;
    const char *all = sysgate("report", "--all", MADE_LOG)->out;

    expect_true(count_occurrences(screen, "\n") <= 40);
    expect_text(shell("sysgate report " MADE_LOG " | wc -L")->out, "100\n");
    expect_contains(screen, "wrote what runs later: ~/.bashrc");
    expect_contains(screen, "only 100 \"secret\" findings are listed; 50 calls are not");
    expect_contains(screen, "processes are left out");
    expect_number(count_occurrences(all, "! read a secret"), 100);
    expect_number(count_occurrences(all, "] cat 0"), 150);
    expect_contains(all, "302  write   ~/.bashrc [10]\n");
    expect_json(sysgate("report", "--json", MADE_LOG)->out, "processes.150.pid=160");
}

Test(report_output, names_cannot_act_on_a_terminal)
{
    begin_log(",'withheld':['\\u001b[2J'],'id':'\xc2\x9b'");
    add_process(11, 10, "/bin/a", "'\\u001b]0;title\\u0007'");
    add_record("'op':'open','pid':11,'path':'/h/.ssh/\\nNo findings\\u202e','access':'read',"
               "'stack':[{'function':'steal\\u001b','object':'/lib/evil.so'},{'object':'/bin/a'}]");
    end_log(",'failure':'\\u001b'");

    for (const char *const *form = WORDS("", "--all", "--json"); *form; form++) {
        const char *out = shell("sysgate report %s " MADE_LOG, *form)->out;

        for (const char *const *bad = WORDS("\033", "\xc2\x9b", "\xe2\x80\xae", "\nNo"); *bad;
             bad++)
            expect_lacks(out, *bad);
    }
    expect_contains(sysgate("report", MADE_LOG)->out, "at steal\\x1b (evil.so) < ? (a)\n");
    expect_contains(finish(start(.line = "sysgate report " MADE_LOG, .terminal = true))->out,
                    "\033[31m  ! read a secret");
    expect_lacks(
        finish(start(.line = "NO_COLOR=1 sysgate report " MADE_LOG, .terminal = true))->out,
        "\033");
}

Test(report_output, fail_on_sets_the_exit_status)
{
    supervised("", "cat ~/outside/file");
    expect_status(sysgate("report"), 0);
    expect_status(sysgate("report", "--fail-on", "findings", "--html", "report.html"), 0);
    expect_status(sysgate("report", "--fail-on", "denied"), 1);
    expect_status(sysgate("report", "--fail-on=denied,findings"), 1);

    prepare("sysgate observe -- cat ~/outside/file");
    expect_status(sysgate("report", "--fail-on", "denied"), 1);
    write_file("~/.bash_history", "");
    supervised("", "test -r ~/.bash_history");
    expect_status(sysgate("report", "--fail-on", "denied"), 0);

    struct process *slip = sysgate("report", "--fail-on", "finding");
    expect_status(slip, 125);
    expect_contains(slip->err, "\"findings\" or \"denied\", not \"finding\"");
}

Test(report_output, a_log_that_is_not_whole_is_read_but_cannot_pass_a_check)
{
    static const struct {
        const char *change, *notice;
        int status;
    } cases[] = {
        {"head -c -20", "the last line is incomplete", 0},
        {"head -n -1", "the log has no end record", 0},
        {"sed 1s/format.:1/format\\\":2/", "is in format 2 and this sysgate knows format 1", 0},
        {"sed 2d", "records are missing or out of order at line 2", 0},
        {"sed 1d", "(no start record)", 0},
        {"sed 2ijunk", "left out 1 line that is not a record, from line 2", 1},
    };

    make_quiet_log("");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct process *report =
            shell("%s " MADE_LOG " | tee log | sysgate report /dev/stdin", cases[i].change);

        expect_status(report, cases[i].status);
        expect_contains(report->out, cases[i].notice);
        expect_contains(report->out, "notes\n");
        expect_status(sysgate("report", "--fail-on", "findings", "log"), 2);
    }
}

Test(report_output, a_file_with_no_record_is_an_error_and_leaves_no_page)
{
    write_file("foreign", "{\"some\": \"json\"}\n");
    write_file("empty", "");
    struct process *foreign = sysgate("report", "--html", "page", "foreign");

    expect_status(foreign, 125);
    expect_contains(foreign->err, "foreign is not a sysgate log");
    expect_contains(sysgate("report", "empty")->err, "empty is empty");
    expect_text(shell("ls")->out, "empty\nforeign\n");
}

Test(report_output, it_says_what_the_log_may_lack)
{
    begin_log(",'fast':true,'withheld':['A_TOKEN','B_KEY']");
    add_record("'op':'open','pid':10,'path':'/w/a','access':'read','via':'preload'");
    end_log("");
    const char *out = sysgate("report", MADE_LOG)->out;

    expect_contains(out, "the run used --fast, so reads may be missing\n");
    expect_contains(out, "reported of itself, which it could forge: 1\n");
    expect_contains(out, "variables withheld: A_TOKEN, B_KEY\n");
}

Test(report_output, a_page_is_private_and_replaces_only_a_page)
{
    make_quiet_log(",'user':'</script><!--'");
    const char *log = read_file(MADE_LOG);

    for (int i = 0; i < 2; i++)
        expect_status(sysgate("report", "--html", "page.html", MADE_LOG), 0);
    expect_text(shell("stat -c %%a page.html")->out, "600\n");
    expect_contains(read_file("page.html"), "default-src 'none'");
    expect_contains(read_file("page.html"), "\\u003c/script>\\u003c!--");

    for (const char *const *path = WORDS(MADE_LOG, ".", "no/page.html", ""); *path; path++)
        expect_status(sysgate("report", "--html", *path, MADE_LOG), 125);
    expect_text(read_file(MADE_LOG), log);
}

Test(report_output, a_finding_says_whose_word_it_is_and_where_a_nameless_frame_lies)
{
    begin_log(",'fast':true");
    add_record("'op':'open','pid':10,'path':'/w/.env','access':'read','via':'preload',"
               "'stack':[{'function':'','offset':255,'object':'/bin/a'}]");
    end_log("");

    expect_contains(sysgate("report", MADE_LOG)->out,
                    "record 2 (self-reported)\n      at 0xff (a)\n");
    expect_json(sysgate("report", "--json", MADE_LOG)->out, "fast=true", "self_reported=1",
                "findings.0.records.0.self_reported=true");
}

Test(report_output, a_rewritten_command_and_an_undo_show_what_was_done)
{
    keep_ptrace();
    supervised("--rewrite 'command=ls -> echo hi'", "ls > made; true");
    expect_contains(sysgate("report")->out, "] ls (ran echo)");

    prepare("sysgate undo --yes");
    const char *out = shell("sysgate report $(ls ~/.local/state/sysgate/runs | tail -n 1)")->out;
    expect_contains(out, "] sysgate undo ");
    expect_contains(out, "| deleted    ./made\n");
    expect_lacks(out, " -- ");
}
