/* What a run tells its caller: notices, the summary, the result file, and observing. */
#include <sys/socket.h>
#include <sys/stat.h>

#include "tests/e2e/harness.h"

SUITE(run_reporting);

Test(run_reporting, a_denial_says_what_why_who_and_how_to_permit_it)
{
    write_file("key", DUMMY_KEY);
    struct process *run = sysgate("run", "--", "cat", "key");

    expect_contains(run->err, "sysgate: denied read ./key (default:");
    expect_contains(run->err, ") for cat; to permit it: --allow read=key\n");
    expect_text(run->out, "");
    expect_text(sysgate("run", "--allow", "read=key", "--", "cat", "key")->out, DUMMY_KEY);
}

Test(run_reporting, a_denial_names_the_line_of_the_rules_file)
{
    write_file("notes", "private");
    write_file("team.ini", "[deny]\n\nread = notes\n");

    expect_contains(supervised("-r team.ini", "cat notes")->err, "team.ini:3)");
    expect_record("op=open", "path=./notes", "rule=*team.ini:3");
}

Test(run_reporting, a_repeated_denial_is_told_once_and_recorded_each_time)
{
    write_file(".env", SECRET);
    struct process *run = supervised("", "cat .env .env .env");

    expect_number(count_occurrences(run->err, "sysgate: denied read ./.env"), 1);
    expect_number(count_records("path=./.env", "verdict=deny"), 3);
}

Test(run_reporting, a_flood_of_denials_does_not_flood_the_terminal)
{
    prepare("mkdir private && cd private && touch $(seq 500)");
    struct process *run = supervised("--deny read=private", "cat $(seq -f private/%%g 500) 2>&-");

    expect_contains(run->err, "500");
    expect_true(count_occurrences(run->err, "\n") < 100);
    expect_number(count_records("path=./private/*", "verdict=deny"), 500);
}

Test(run_reporting, a_file_name_cannot_drive_the_terminal)
{
    write_file("private/a\033[2Jb\nsysgate: forged", "");
    struct process *run = supervised("--deny 'read=private/*'", "cat private/* 2>&-");

    expect_contains(run->err, "denied read");
    expect_lacks(run->err, "\033");
    expect_lacks(run->err, "\nsysgate: forged");
}

Test(run_reporting, an_uneventful_run_prints_one_line_at_most)
{
    struct process *run = supervised("", "ls > /dev/null");

    expect_text(run->out, "");
    expect_true(count_occurrences(run->err, "\n") <= 1);
}

Test(run_reporting, a_run_with_a_denial_ends_with_a_summary)
{
    struct process *run = supervised("", "cat ~/outside/file; echo last words >&2");

    expect_contains(strstr(run->err, "last words\n"), "denied");
}

Test(run_reporting, quiet_leaves_only_the_commands_own_output)
{
    struct process *run = supervised("-q", "cat ~/outside/file");

    expect_text(run->err, formatted("cat: %s/file: Permission denied\n", folders.outside));
    expect_record("path=~/outside/file", "verdict=deny");
}

Test(run_reporting, the_result_file_describes_the_run)
{
    supervised("--result result.json", "cat ~/outside/file; exit 3");
    const char *result = read_file("result.json");

    expect_json(result, "id=?*", "exit=3", "denied=*outside/file*", "usage=*",
                formatted("log=%s", log_path()));
    expect_status(sysgate("verify", "--digest", json_member(parse_json(result), "digest")), 0);
}

Test(run_reporting, the_result_file_names_a_signal)
{
    supervised("--result result.json", "kill -KILL $$");

    expect_json(read_file("result.json"), "exit=137", "signal=*[9L]", "denied=");
}

Test(run_reporting, the_command_cannot_forge_or_redirect_the_result)
{
    supervised("--result result.json",
               "rm -f result.json; ln -s ~/outside/file result.json; echo forged > result.json");

    expect_text(read_file("~/outside/file"), SECRET);
    expect_json(read_file("result.json"), "id=?*");
}

Test(run_reporting, the_log_is_private_and_framed_by_start_and_end)
{
    struct stat status;

    sysgate("run", "--", "true");
    json_t *records = find_records("op");

    expect_true(stat(log_path(), &status) == 0 && (status.st_mode & 0777) == 0600);
    expect_true(json_matches(json_array_get(records, 0), WORDS("op=start", "seq=0", "format=1")));
    expect_text(json_member(json_array_get(records, json_array_size(records) - 1), "op"), "end");
}

Test(run_reporting, observe_denies_nothing_and_records_what_the_rules_would_say)
{
    struct server *server = serve(SOCK_STREAM, "127.0.0.1");
    struct process *run = shell("sysgate observe --deny command=touch -- sh -c "
                                "'cat ~/.ssh/id_ed25519; touch ~/outside/new; curl -s %s'",
                                server->address);

    expect_text(run->out, SECRET SERVED);
    expect_true(exists("~/outside/new"));
    expect_record("op=open", "path=~/.ssh/id_ed25519", "verdict=allow", "would=deny");
    expect_record("op=exec", "argv=touch *", "verdict=allow", "would=deny");
    expect_record("op=open", "path=~/outside/new", "verdict=allow", "would=*");
    expect_record("op=connect", "addr=127.0.0.1", "verdict=allow", "would=*");
    expect_no_record("verdict=deny");
}
