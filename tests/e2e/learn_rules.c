/* sysgate learn: the work passes under what is learned, and nothing else is opened. */
#include <sys/socket.h>

#include "tests/e2e/hosts.h"
#include "tests/e2e/reporting.h"

__asm__(".pushsection .rodata\n"
        "learn_manual: .incbin \"docs/learn.md\"\n.byte 0\n"
        ".popsection");
extern const char learn_manual[];

ISOLATED_SUITE(learn);

/* Observes the line, and leaves what is learned in ~/learned.ini. */
static const char *learn_from(const char *options, const char *line)
{
    write_file("work.sh", line);
    prepare("sysgate observe -q -- sh work.sh && sysgate learn %s > ~/learned.ini", options);
    return read_file("~/learned.ini");
}

static struct process *expect_work_passes(void)
{
    struct process *run = shell("sysgate run -r ~/learned.ini -- sh work.sh");

    expect_status(run, 0);
    expect_no_record("verdict=deny", "!probe");
    return run;
}

static void expect_closed(const char *kind, const char *subject)
{
    expect_true(shell("sysgate explain -r ~/learned.ini %s %s", kind, subject)->status > 0);
}

static const char everyday_work[] =
    "set -e\n"
    "cat ~/data/a ~/data/b ~/data/c ~/data/sub/d > ~/outside/result\n"
    "~/tools/greet\n"
    "t=$(mktemp ~/.agent.json.XXXXXXXXXX); echo a > $t; mv $t ~/.agent.json\n"
    "sed -i s/a/b/ ~/.agent.json\n"
    "d=$(mktemp -d -p ~/outside); cp /bin/true $d/built; $d/built; rm -r $d\n"
    "test -w $TMPDIR; t=$(mktemp); rm $t\n"
    "mkdir -p ~/.cache/tool/$$; cat /proc/self/stat > ~/.cache/tool/$$/stat\n";

static void prepare_everyday_work(void)
{
    prepare("mkdir -p ~/data/sub ~/tools ~/.cache && cp /bin/sh ~/tools/shell &&"
            "touch ~/data/a ~/data/b ~/data/c ~/data/sub/d");
    write_script("~/tools/greet", formatted("#!%s/tools/shell\necho hello\n", folders.home));
}

Test(learn, work_outside_the_workspace_passes_under_a_few_rules)
{
    prepare_everyday_work();
    const char *rules = learn_from("", everyday_work);

    expect_contains(rules, "\nread = ~/data  ");
    expect_contains(rules, "; cat, 4 paths\n");
    expect_contains(rules, "\nwrite = ~/.agent.json.??????*  ");
    expect_contains(rules, "\nexec = ~/tools/shell  ");
    expect_lacks(rules, "/usr");
    expect_true(count_occurrences(rules, " = ") <= 11);
    expect_text(expect_work_passes()->out, "hello\n");
    expect_closed("read", "~/outside/file");
    expect_closed("write", "~/data/a");
    expect_closed("write", "~/.cache/other");
    expect_status(shell("sysgate run -- sh work.sh"), 2);
}

Test(learn, the_example_in_the_manual_is_what_learn_prints)
{
    const char *example = strstr(learn_manual, "[allow]");

    prepare("mkdir ~/data && touch ~/data/a ~/data/b ~/data/c ~/data/d");
    const char *rules =
        learn_from("", "cat ~/data/a ~/data/b ~/data/c ~/data/d > ~/report.txt\n"
                       "sed -i s/a/b/ ~/report.txt; cat ~/.aws/credentials > /dev/null");

    /* But for the number of the profile's line, which moves. */
    expect_contains(rules, formatted("%.*s", (int)strcspn(example, "("), example));
}

Test(learn, from_nothing_the_file_names_its_base_and_the_system_too)
{
    prepare_everyday_work();
    const char *rules = learn_from("--base none --include npm", everyday_work);

    expect_contains(rules, "\nbase = none\ninclude = @npm\n");
    expect_contains(rules, "\nread = /proc/[0-9]*/stat ");
    expect_contains(rules, "\nwrite.temp = ");
    expect_work_passes();
    expect_closed("exec", "/usr/bin/env");
    expect_closed("read", "/etc/shadow");
}

HOST_TEST(learn, hosts_listeners_and_sockets_pass)
{
    const char *socket = serve(SOCK_STREAM, absolute("~/outside/db.sock"))->address;
    struct server *local = serve(SOCK_STREAM, "127.0.0.1");

    start_servers();
    const char *rules = learn_from(
        "", formatted(
                "set -e; curl -sS http://good.test/ http://192.0.2.11:8080/ http://localhost:%d/\n"
                "call socket AF_UNIX SOCK_STREAM 0 , connect %%1 address:%s\n"
                "call socket AF_INET SOCK_STREAM 0 , bind %%1 address:0.0.0.0:3000 , listen %%1 1\n"
                "call socket AF_INET SOCK_STREAM 0 , listen %%1 1\n"
                "call socket AF_UNIX SOCK_STREAM 0 , bind %%1 address:unix:$OUTSIDE/own.$$\n"
                "rm $OUTSIDE/own.$$\n",
                local->port, socket));

    expect_contains(rules, "\nconnect = good.test:80 ");
    expect_contains(rules, "\nconnect = 192.0.2.11:8080 ");
    expect_contains(rules, formatted("\nconnect = localhost:%d ", local->port));
    expect_contains(rules, "\nconnect = unix:~/outside/db.sock ");
    expect_contains(rules, "\nlisten = 0.0.0.0:3000 ");
    expect_lacks(rules, "32768");
    expect_contains(sysgate("learn", "--base", "none")->out, "\nlisten = 0.0.0.0:32768-60999 ");
    expect_number(count_occurrences(rules, "connect = "), 4);
    expect_contains(expect_work_passes()->out, SERVED);
    expect_closed("connect", "neighbour.test:80");
}

Test(learn, secrets_come_commented_out_whatever_the_base)
{
    const char *docker = serve(SOCK_STREAM, absolute("~/outside/docker.sock"))->address;
    const char *work = formatted(
        "cat ~/.ssh/id_ed25519 ~/.netrc .env > /dev/null; echo >> ~/.bashrc; ls ~ ~/.aws /\n"
        "call socket AF_UNIX SOCK_STREAM 0 , connect %%1 address:%s",
        docker);

    write_file(".env", SECRET);
    for (const char *const *base = WORDS("--base default", "--base none"); *base; base++) {
        const char *rules = learn_from(*base, work);

        expect_contains(rules, "\n; read = ~/.ssh/id_ed25519 ");
        expect_contains(rules, "cat: a secret (default:");
        expect_contains(rules, "\n; read = ~/.netrc ");
        expect_contains(rules, "\n; write = ~/.bashrc ");
        expect_contains(rules, "\n; connect = unix:~/outside/docker.sock ");
        for (const char *const *path = WORDS(".env", "~/.ssh/id_ed25519", "~/.aws", "~", "/");
             *path; path++)
            expect_closed("read", *path);
    }
    prepare("sed -i 's/^; \\(read = .env\\)/\\1/' ~/learned.ini &&"
            "sysgate explain -r ~/learned.ini read .env");
}

Test(learn, no_rule_is_widened_to_a_folder_that_holds_a_secret)
{
    write_file("~/other/deep/.env", SECRET);
    prepare("mkdir ~/.config ~/.cargo ~/plain");
    const char *rules =
        learn_from("", "for d in . .config .cargo other plain; do for f in a b c d e; do\n"
                       "echo > ~/$d/$f; done; done");

    expect_contains(rules, "\nwrite = ~/plain ");
    expect_number(count_occurrences(rules, "\nwrite = "), 21);
    expect_work_passes();
}

Test(learn, a_link_left_in_place_of_a_file_opens_nothing)
{
    write_file("~/data/notes", "");
    learn_from("", "cat ~/data/notes");
    prepare("ln -sfn ~/.ssh ~/data/notes &&"
            "sysgate learn --base none > ~/learned.ini");

    expect_contains(read_file("~/learned.ini"), "\n; read = ~/data/notes ");
    expect_closed("read", "~/.ssh/id_ed25519");
}

Test(learn, names_from_the_run_stay_literal)
{
    const char *const *names =
        WORDS("a\nread = ..", "*", "[a-z]?{a,b}", "${HOME}", "a ; b # c", "!file", "caf\xe9",
              "end ", "\"q'", "back\\", "~", "\x1b[2J", "**", "@x", "\xe2\x80\x9cq", "a\r[deny]");
    AUTO_BUFFER struct buffer work = {0};
    size_t count = 0;

    /* Each is read by a program of the same name, which the comments mention. */
    for (; names[count]; count++) {
        const char *name = formatted("%zu/%s", count, names[count]);

        write_file(formatted("~/tree/%s", name), "");
        write_file(formatted("~/tree/%zu/neighbour", count), SECRET);
        write_file(formatted("bin/%s", name), "");
        setenv(formatted("N%zu", count), name, true);
        buffer_format(&work, "\"bin/$N%zu\" ~/tree/\"$N%zu\"\n", count, count);
    }
    write_file("~/tree/.env", SECRET);
    write_file(".env", SECRET);
    write_file("!first", "");
    buffer_add_text(&work, "cat '!first'");
    prepare("for f in bin/*/*; do rm \"$f\"; cp /bin/cat \"$f\"; done");
    const char *rules = learn_from("--base none", work.data);

    expect_number(count_occurrences(rules, "\nread = ~/tree/"), count);
    expect_contains(rules, "\nread = \\!first ");
    expect_lacks(rules, "\x1b");
    expect_work_passes();
    expect_lacks(shell("sysgate run -r ~/learned.ini -- cat ~/tree/*/neighbour")->out, SECRET);
}

Test(learn, a_forged_host_name_is_no_wildcard_range_or_socket)
{
    AUTO_BUFFER struct buffer log = {0};

    for (const char *const *name = WORDS("*", "*.test", "10.0.0.0/8", "unix", "10.1", "a\\nb");
         *name; name++)
        buffer_format(&log,
                      "{\"seq\":1,\"op\":\"connect\",\"host\":\"%s\",\"addr\":\"192.0.2.1\","
                      "\"port\":80,\"verdict\":\"allow\",\"prev\":\"\"}\n",
                      *name);
    write_file("forged", log.data);
    prepare("sysgate learn ./forged > ~/learned.ini && sysgate check -r ~/learned.ini");

    expect_contains(read_file("~/learned.ini"), "\nconnect = 192.0.2.1:80 ");
    for (const char *const *host = WORDS("good.test:80", "10.0.0.1:80", "unix:80"); *host; host++)
        expect_closed("connect", *host);
}

Test(learn, several_runs_add_up_and_what_a_rule_refused_stays_out)
{
    prepare("touch ~/outside/a ~/outside/b ~/outside/c");
    supervised("--log one", "cat ~/outside/a");
    supervised("--log two --deny read=~/outside/c", "cat ~/outside/b ~/outside/c");
    struct process *learned = shell("cd / && sysgate learn --json $WORKSPACE/one $WORKSPACE/two");

    expect_status(learned, 0);
    expect_json(learned->out, "rules.0.pattern=*/outside/a", "rules.1.pattern=*/outside/b",
                "rules.0.kind=read", "!rules.2", "withheld.0.pattern=*/outside/c",
                "withheld.0.reason=refused in the run", "text=; Rules*");
    expect_contains(shell("sysgate learn one --allow read=~/outside")->out, "; Nothing:");
}

Test(learn, replay_tells_what_other_rules_would_have_changed)
{
    write_file("notes", "");
    supervised("", "cat notes notes ~/outside/file ~/.netrc missing; rm notes; ls");

    expect_contains(sysgate("check", "--replay", "last")->out, "no change in ");

    const char *rules =
        "--deny read=notes --deny read=missing --ask command=ls --allow read=~/outside";
    struct process *text = shell("sysgate check --replay last %s", rules);
    expect_status(text, 0);
    expect_contains(text->out, "allow -> deny   read notes  (flags:1, for cat, 2 calls)\n"
                               "allow -> deny   write notes  (flags:1, for rm)\n");
    expect_contains(text->out, "allow -> ask    command ls  (flags:3, for ");
    expect_contains(text->out, "ask   -> allow  read ~/outside/file  (flags:4, for cat)\n");
    expect_lacks(text->out, "missing");
    expect_json(shell("sysgate check --replay last --json %s", rules)->out, "ok=true", "looser=1",
                "changes.0.was=allow", "changes.0.now=deny", "changes.0.pattern=notes");
    expect_json(sysgate("check", "--replay", "zz", "--json")->out, "ok=false", "error=no run*");
    expect_status(sysgate("check", "--replay", "last", "--print"), 125);
}

Test(learn, a_log_of_another_checkout_is_replayed_in_this_one)
{
    write_file("~/elsewhere/notes", "");
    prepare("cd ~/elsewhere && sysgate run -- cat notes && rm -r ~/elsewhere");

    expect_contains(shell("sysgate check --replay last --deny read=notes")->out,
                    "deny   read notes");
    expect_contains(sysgate("learn")->out, "; Nothing:");
}

Test(learn, a_glob_takes_in_no_secret_that_is_yet_to_be_made)
{
    static const char *const pairs[][2] = {
        {"~/.git-Ab3dEf", "~/.git-credentials"},
        {"~/.config/aB3dEf", "~/.config/gcloud/key"},
        {"~/.config/google-Ab3dEf", "~/.config/google-chrome-beta/Cookies"},
        {"~/.tool-Ab3dEf", "~/.tool-shell_history"},
        {"~/data/.aB3dEf", "~/data/.env.ci"},
        {"~/more/aB3dEf", "~/more/.env.a"},
    };
    AUTO_BUFFER struct buffer work = {0};

    prepare("mkdir ~/.config ~/data ~/more");
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        buffer_format(&work, "echo > %s\n", pairs[i][0]);
    expect_contains(learn_from("--base none", work.data), "\nwrite = ~/more/[!.]????? ");
    expect_work_passes();
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        expect_closed("read", pairs[i][1]);
}

Test(learn, a_glob_takes_in_nothing_that_was_refused_and_is_gone)
{
    write_file("~/outside/job-ledger", SECRET);
    prepare("sysgate observe -q --deny read=~/outside/job-ledger -- sh -c "
            "'cat ~/outside/job-ledger; echo > ~/outside/job-Ab3dEf' &&"
            "rm ~/outside/job-ledger && sysgate learn > ~/learned.ini");
    expect_closed("read", "~/outside/job-ledger");
}

Test(learn, the_trial_of_a_temp_folder_spares_the_secrets_expected_there)
{
    begin_log("");
    add_record("'op':'open','path':'/tmp/a1b2c3d4','access':'write','created':true");
    add_record("'op':'unlink','path':'/tmp/a1b2c3d4'");
    end_log("");
    prepare("sysgate learn --base none " MADE_LOG " > ~/learned.ini");
    expect_closed("read", "/tmp/krb5cc_0");
    expect_contains(read_file("~/learned.ini"), "\nwrite = /tmp/[!.]??????? ");
}

Test(learn, under_the_fast_base_a_folder_with_a_secret_stays_shut)
{
    write_file("~/other/deep/.env", SECRET);
    learn_from("--base fast", "ls ~/other");
    expect_closed("read", "~/other/deep/.env");
}

Test(learn, only_the_very_socket_that_answered_is_granted)
{
    begin_log("");
    add_record("'op':'mkdir','path':'/h/job-Ab3dEf'");
    for (const char *const *path = WORDS("/h/job-Ab3dEf/x", "/h/ssh-Ab3dEf", absolute("~/outside"));
         *path; path++)
        add_record("'op':'connect','addr':'unix:%s','path':'%s'", *path, *path);
    add_record("'op':'connect','addr':'unix:/h/dead','path':'/h/dead','error':'ECONNREFUSED'");
    add_record("'op':'connect','addr':'unix:@dead','error':'ECONNREFUSED'");
    end_log("");
    const char *rules = sysgate("learn", MADE_LOG)->out;

    expect_contains(rules, "\nconnect = unix:/h/job-Ab3dEf/x ");
    expect_number(count_occurrences(rules, "\nconnect = "), 1);
    expect_contains(rules, "\n; connect = unix:~/outside ");
    expect_lacks(rules, "dead");
}

Test(learn, withheld_variables_come_commented_out_and_are_replayed)
{
    wrap_sysgate(""); /* a shell would drop the odd variable */
    setenv("MY_TOKEN", SECRET, true);
    prepare("env '*\n_TOKEN=" SECRET "' sysgate run --deny 'env=*_TOKEN' -- true");
    prepare("sysgate learn > ~/learned.ini");

    expect_contains(read_file("~/learned.ini"), "\n; env = MY_TOKEN ");
    expect_contains(read_file("~/learned.ini"), "\n; env = \\x2a\\x0a_TOKEN ");
    expect_closed("env", "MY_TOKEN");
    expect_contains(shell("sysgate check --replay last --allow env=MY_TOKEN")->out,
                    "deny  -> allow  env MY_TOKEN ");
    prepare(
        "sed -i 's/^; env/env/' ~/learned.ini && sysgate explain -r ~/learned.ini env MY_TOKEN");
}

Test(learn, a_denied_system_call_comes_commented_out_and_is_replayed)
{
    supervised("--deny syscall=uname", "uname");

    expect_contains(shell("sysgate learn --deny syscall=uname")->out, "\n; syscall = uname ");
    expect_contains(shell("sysgate check --replay last")->out, "deny  -> allow  syscall uname ");
    expect_contains(shell("sysgate check --replay last --deny syscall=sync")->err,
                    "rules are tried on no others");
}

Test(learn, it_says_what_the_log_cannot_teach)
{
    begin_log(",'fast':true,'undoes':'0123456789'");
    add_record("'op':'open','path':'/w/a','access':'read','via':'preload'");
    add_record("'op':'open','path':'/w/a','to':'/w/b','access':'read','verdict':'rewrite'");
    add_record("'op':'limit','name':'time'");
    end_log("");

    for (const char *const *command = WORDS("learn", "check --replay"); *command; command++)
        for (const char *const *notice = WORDS("reads may be missing", "could forge: 1", "rewrite",
                                               "reached a limit", "it undid is 0123456789");
             *notice; notice++)
            expect_contains(shell("sysgate %s " MADE_LOG, *command)->err, *notice);
    expect_contains(sysgate("learn", MADE_LOG)->out, "under --fast");
    expect_contains(sysgate("export", MADE_LOG)->err, "reads may be missing");
}
