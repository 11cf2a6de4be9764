/* What notices, questions and explain say: the reason, the risk, and the safest remedy. */
#include <sys/socket.h>

#include "tests/e2e/harness.h"

SUITE(notices_advice);

static const char *first_remedy(const char *options, const char *line)
{
    supervised(formatted("--result result.json %s", options), "%s", line);
    return json_member(parse_json(read_file("result.json")), "denied.0.remedy");
}

Test(notices_advice, a_built_in_rule_gives_its_reason)
{
    struct process *run =
        supervised("--result result.json", "cat ~/.ssh/id_ed25519 ~/outside/file");

    expect_contains(run->err, ", a private key or ssh's settings) for cat");
    expect_contains(run->err, ", no rule allows it) for cat");
    expect_json(read_file("result.json"), "denied.0.reason=a private key*");
    expect_contains(shell("sysgate explain read ~/.aws/credentials")->out,
                    "  reason: credentials for a cloud");
}

Test(notices_advice, a_reason_of_yours_holds_until_the_next_one_or_the_next_section)
{
    prepare("touch a b c d e");
    write_file("r.ini", "[deny]\nread = a\nReason = Ann's, $5 a row ; comment\nread = b\n"
                        "reason = \"x; y\"\nread = c\nreason = \"\"\nread = d\nreason = z\n"
                        "[deny]\nread = e\n");
    const char *notices = supervised("-r r.ini", "cat a b c d e")->err;

    expect_contains(notices, "./a (r.ini:2) for");
    expect_contains(notices, "./b (r.ini:4, Ann's, $5 a row) for");
    expect_contains(notices, "./c (r.ini:6, x; y) for");
    expect_contains(notices, "./d (r.ini:8) for");
    expect_contains(notices, "./e (r.ini:11) for");

    prepare("sysgate check --print --base none -r r.ini > printed.ini");
    expect_json(shell("sysgate explain --json -r printed.ini read c")->out, "reason=x; y");
    expect_json(shell("sysgate explain --json -r printed.ini read e")->out, "reason=null");
    expect_contains(shell("sysgate check --deny reason=%0201d", 0)->err, "at most 200 bytes");
}

Test(notices_advice, a_question_gives_the_reason)
{
    write_file("notes", "");
    struct process *run =
        start(.line = "exec sysgate run --ask 'reason=it is a draft' --ask read=notes -- cat notes",
              .terminal = true);

    wait_for_output(run, "why it asks: it is a draft");
}

Test(notices_advice, a_socket_that_runs_commands_comes_with_a_warning)
{
    static const char warning[] = "whoever connects there can run any command outside sysgate";
    const char *line = "curl -s --unix-socket ~/outside/docker.sock http://localhost/";

    serve(SOCK_STREAM, absolute("~/outside/docker.sock"));
    serve(SOCK_STREAM, absolute("~/outside/db"));
    expect_contains(supervised("", "%s", line)->err, warning);
    expect_lacks(supervised("", "curl -s --unix-socket ~/outside/db http://localhost/")->err,
                 "whoever");
    expect_contains(shell("sysgate explain connect unix:~/outside/docker.sock")->out, warning);
    expect_contains(shell("sysgate explain connect 127.0.0.1:2375")->out, warning);
    wait_for_output(start(.line = formatted("exec sysgate run -- %s", line), .terminal = true),
                    formatted("careful: %s", warning));
}

Test(notices_advice, the_remedy_for_a_random_name_works_next_time)
{
    static const char *const cases[][2] = {
        {"mktemp ~/outside/tmp.XXXXXXXXXX", "--allow 'write=~/outside'"},
        {"mktemp -d ~/outside/tmp.XXXXXXXXXX", "--allow 'write=~/outside'"},
        {"mktemp ~/tmp.XXXXXXXXXX", "--allow 'write=~/tmp.*'"},
        {"f=~/.tool.json.tmp.$$; : > $f && mv $f ~/.tool.json", "--allow 'write=~/.tool.json*'"},
        {": > ~/_tmp_$$_9f86d081884c", "--allow 'write=~/_tmp_*'"},
        {": > ~/.nvm/alias.tmp$$", "--deny 'write=!~/.nvm/alias*' --allow 'write=~/.nvm/alias*'"},
        {"cd ~/outside; : > file.lock && mv file.lock file",
         "--allow 'write=~/outside/file{,.lock}'"},
        {": > ~/outside/report-2026.txt", "--allow 'write=~/outside/report-2026.txt'"},
    };

    prepare("mkdir ~/.nvm");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *remedy = first_remedy("", cases[i][0]);

        expect_text(remedy, cases[i][1]);
        expect_status(supervised(remedy, "%s", cases[i][0]), 0);
    }
    expect_text(first_remedy("", ": > ~/x8Kq2LmZ"), "null");
}

Test(notices_advice, ssh_is_pointed_to_the_agent_and_not_to_a_key)
{
    prepare("cp /bin/cat ssh");

    expect_contains(first_remedy("", "./ssh ~/.ssh/id_ed25519"), "--secret ssh=HOST");
    expect_contains(first_remedy("", "cat ~/.ssh/id_ed25519"), "read=~/.ssh/id_ed25519");
}

Test(notices_advice, a_deny_that_permits_is_explained)
{
    write_file("private/a", "");

    expect_contains(supervised("--deny read=private", "cat private/a")->err,
                    "makes an exception to that rule; to permit it: --deny 'read=!private/a'");
}

Test(notices_advice, a_remedy_that_opens_the_whole_home_folder_says_so)
{
    expect_contains(supervised("", "ls ~")->err, "would cover all that is in it; to permit it:");
}

Test(notices_advice, a_question_about_a_random_name_says_that_a_rule_on_it_will_not_hold)
{
    wait_for_output(start(.line = "exec sysgate run -- mktemp -p ~/outside", .terminal = true),
                    "careful: this name looks random");
}

Test(notices_advice, the_tmux_that_sysgate_runs_in_is_known_by_any_name)
{
    const char *socket = absolute("~/outside/work"), *subject = formatted("unix:%s", socket);

    expect_lacks(sysgate("explain", "connect", subject)->out, "can run any command");
    setenv("TMUX", formatted("%s,1,0", socket), true);
    expect_contains(sysgate("explain", "connect", subject)->out, "can run any command");
}
