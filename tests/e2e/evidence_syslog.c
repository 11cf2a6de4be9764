/* --syslog, against rsyslog and against collectors that are slow or away. */
#include <signal.h>

#include "tests/e2e/evidence.h"

ISOLATED_SUITE(evidence_syslog);

#define DATAGRAMS "unix:$HOME/datagrams"
#define TCP "tcp:127.0.0.1:6514"

/* It keeps each run in ~/copies by the manual's rules, and each message's header in ~/headers. */
static struct process *start_rsyslog(void)
{
    const char *rules = manual_example("omfile"), *usual = "/var/log/sysgate";
    const char *folder = strstr(rules, usual), *home = folders.home;

    write_file("~/rsyslog.conf",
               formatted("global(processInternalMessages=\"on\" net.enableDNS=\"off\")\n"
                         "module(load=\"imuxsock\" sysSock.use=\"off\")\n"
                         "module(load=\"imptcp\")\n"
                         "input(type=\"imuxsock\" socket=\"%s/datagrams\" useSpecialParser=\"off\" "
                         "ignoreTimestamp=\"off\")\n"
                         "input(type=\"imptcp\" path=\"%s/stream\" unlink=\"on\")\n"
                         "input(type=\"imptcp\" address=\"127.0.0.1\" port=\"6514\")\n"
                         "template(name=\"header\" type=\"string\" string=\"%%protocol-version%% "
                         "%%pri-text%% %%app-name%% %%procid%% %%msgid%% "
                         "%%timereported:::date-rfc3339%%\\n\")\n"
                         "action(type=\"omfile\" file=\"%s/headers\" template=\"header\")\n"
                         "%.*s%s/copies%s\n",
                         home, home, home, (int)(folder - rules), rules, home,
                         folder + strlen(usual)));
    prepare("rm -f ~/headers");

    struct process *rsyslog = start(.line = "exec /usr/sbin/rsyslogd -n -i NONE -f ~/rsyslog.conf");
    wait_for_text("~/headers", "rsyslogd");
    return rsyslog;
}

static const char *start_member(const char *key)
{
    return json_member(json_array_get(find_records("op=start"), 0), key);
}

static const char *copy_path(void)
{
    return formatted("~/copies/%s.jsonl", start_member("id"));
}

static void expect_whole_copy(void)
{
    wait_for_text(copy_path(), "\"op\":\"end\"");
    wait_for_text(copy_path(), read_file(log_path()));
    expect_text(read_file(copy_path()), read_file(log_path()));
}

Test(evidence_syslog, rsyslog_holds_an_exact_copy_over_each_transport)
{
    static const char *const targets[] = {DATAGRAMS, "../stream", TCP, "localhost:6514"};

    start_rsyslog();
    prepare("sysgate keygen ~/key");
    for (size_t i = 0; i < sizeof targets / sizeof *targets; i++) {
        struct process *run =
            supervised(formatted("-q --sign ~/key --syslog %s", targets[i]),
                       "cat ~/.netrc 2>&-; /bin/true \"$(yes 'é € ' | head -n 4000)\"");

        expect_status(run, 0);
        expect_text(run->err, "");
        expect_record("op=end", "syslog.lost=0", "syslog.gaps=0", "syslog.sent=[1-9]*");
        expect_whole_copy();
        prepare("sysgate verify --key ~/key.pub %s", copy_path());
        wait_for_text("~/headers", formatted("1 authpriv.info sysgate %s start %s\n",
                                             start_member("id"), start_member("time")));
        wait_for_text("~/headers",
                      formatted("1 authpriv.warning sysgate %s open ", start_member("id")));
    }
}

Test(evidence_syslog, journalds_socket_gets_whole_records_in_the_form_that_it_parses)
{
    struct process *journal =
        start(.argv = WORDS(
                  "python3", "-BSuc",
                  "import re, socket\n"
                  "s = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM); s.bind('dev-log')\n"
                  "print('ready')\n"
                  "with open('copy', 'wb') as copy:\n"
                  "    while m := re.fullmatch(rb'<8[46]>sysgate\\[\\d+]: (.*)', s.recv(99999)):\n"
                  "        copy.write(m[1] + b'\\n')\n"
                  "        if b'\"op\":\"end\"' in m[1]: break\n"));

    wait_for_output(journal, "ready");
    prepare("ln -s dev-log log");
    supervised("--syslog ./log", "cat ~/outside/file");
    expect_status(finish(journal), 0);
    expect_text(read_file("copy"), read_file(log_path()));
}

Test(evidence_syslog, a_collector_that_starts_late_misses_nothing)
{
    struct process *run =
        start(.line = "exec sysgate run --syslog " DATAGRAMS " -- sh -c 'echo ready; read line'");
    wait_for_output(run, "ready");
    start_rsyslog();
    wait_for_text(copy_path(), "\"op\":\"exec\"");
    type_text(run, "go\n");

    expect_text(finish(run)->err, "");
    expect_whole_copy();
}

Test(evidence_syslog, a_restart_is_counted_and_the_copy_goes_on)
{
    struct process *rsyslog = start_rsyslog();
    struct process *run =
        start(.line = "exec sysgate run --syslog " TCP " -- sh -c "
                      "': > first; echo ready; read line; : > second; read line'");
    wait_for_output(run, "ready");
    wait_for_text(copy_path(), read_file(log_path()));
    kill(rsyslog->pid, SIGTERM);
    finish(rsyslog);
    type_text(run, "go\n");
    wait_for_file("second");
    start_rsyslog();
    type_text(run, "go\n");

    expect_contains(finish(run)->err, "broke 1 time, so its copy of the log may have a gap");
    expect_record("op=end", "syslog.lost=0", "syslog.gaps=1");
    expect_whole_copy();
}

Test(evidence_syslog, a_dead_collector_costs_only_its_copy)
{
    struct process *run = supervised("--syslog " TCP, "exit 3");
    size_t records = count_occurrences(read_file(log_path()), "\n");

    expect_status(run, 3);
    expect_contains(run->err, formatted("missed the last %zu of %zu records (Connection refused)",
                                        records, records));
    expect_record("op=end", "syslog.sent=0", formatted("syslog.lost=%zu", records - 1),
                  "syslog.gaps=1");
    expect_status(sysgate("verify"), 0);
}

Test(evidence_syslog, a_collector_that_stops_reading_does_not_stall_the_run)
{
    struct process *rsyslog = start_rsyslog();

    kill(rsyslog->pid, SIGSTOP);
    struct process *run = supervised("--syslog " DATAGRAMS, MANY_RECORDS);

    expect_status(run, 0);
    expect_contains(run->err, "(it was too slow); the log has them all");
    expect_record("op=end", "syslog.sent=[1-9]*", "syslog.lost=[1-9]*", "syslog.gaps=1");
    expect_true(count_records("path=/dev/null") >= 1500);
    expect_status(sysgate("verify"), 0);
}

Test(evidence_syslog, the_run_cannot_put_its_own_socket_in_the_collectors_place)
{
    write_file("socket", "");

    expect_contains(supervised("--syslog ./socket", "rm socket")->err, "the syslog socket");
    expect_true(exists("socket"));
}

Test(evidence_syslog, a_bad_target_is_explained_and_nothing_runs)
{
    static const char *const targets[] = {"''",
                                          "unix:",
                                          "name",
                                          "tcp:localhost",
                                          "localhost:0",
                                          "tcp::6514",
                                          "::1:6514",
                                          "localhost:70000",
                                          "udp:localhost:6514"};

    for (size_t i = 0; i < sizeof targets / sizeof *targets; i++)
        expect_contains(supervised(formatted("--syslog %s", targets[i]), ": > ran")->err,
                        "--syslog takes unix:PATH or tcp:HOST:PORT");
    expect_contains(supervised(formatted("--syslog ./%0120d", 0), ": > ran")->err, "too long");
    expect_true(!exists("ran"));
}
