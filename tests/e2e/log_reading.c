/* runs, log and verify, on a stored log of format 1 that every version must go on reading. */
#include "tests/e2e/harness.h"

SUITE(log_reading);

/* Built in, as the tests run from a copy outside the source tree. */
__asm__(".pushsection .rodata\n"
        "sample: .incbin \"tests/samples/audit-v1.jsonl\"\n"
        ".byte 0\n"
        ".popsection");
extern const char sample[];

#define DIGEST "edc09e4ba8bc4516296b5e49939fbab99c6568481f104734faac79b28580b0c3"
#define STORED "~/.local/state/sysgate/runs/53hcnx6p8r/audit.jsonl"

/* Leaves the sample, as the shell command changes it, in the file "log". */
static void change_sample(const char *command)
{
    write_file("sample", sample);
    prepare("(%s) < sample > log", command);
}

static const char *numbers_shown(const char *options)
{
    write_file("log", sample);
    return shell("sysgate log --json %s log | cut -d, -f1 | cut -d: -f2 | paste -sd' '", options)
        ->out;
}

Test(log_reading, the_sample_verifies)
{
    write_file("log", sample);
    struct process *verify = sysgate("verify", "--json", "--digest", DIGEST, "log");

    expect_status(verify, 0);
    expect_json(verify->out, "status=intact", "records=14", "digest=" DIGEST);
}

Test(log_reading, the_sample_prints_with_nothing_for_a_terminal_to_act_on)
{
    write_file("log", sample);
    struct process *log = sysgate("log", "log");

    expect_status(log, 0);
    expect_text(log->err, "");
    expect_number(count_occurrences(log->out, "\n"), 15);
    expect_lacks(log->out, "\033");
    expect_contains(log->out, "start            sh -c 'node build.js'  (run, id 53hcnx6p8r");
    expect_contains(
        log->out,
        "06:48:30.528     812 node       open     deny    ./.env  (read, EACCES, default:14)\n");
    expect_contains(log->out, "./'out/caf\\xe9 \\x1b[2J\\x0a'");
    expect_contains(log->out, "[::1]:8080  (ECONNREFUSED)");
    expect_contains(log->out, "exit 1  (14 records, 4 denied");
    expect_text(sysgate("log", "--json", "log")->out, sample);
}

Test(log_reading, colour_is_for_terminals_that_want_it)
{
    write_file("log", sample);

    expect_contains(finish(start(.line = "sysgate log log", .terminal = true))->out,
                    "\033[31mdeny");
    expect_lacks(finish(start(.line = "NO_COLOR=1 sysgate log log", .terminal = true))->out,
                 "\033");
}

Test(log_reading, filters_choose_records)
{
    expect_text(numbers_shown("--denied"), "4 10 12\n");
    expect_text(numbers_shown("--probes"), "11\n");
    expect_text(numbers_shown("--denied --probes"), "4 10 11 12\n");
    expect_text(numbers_shown("--denied --op open,syscall"), "4 12\n");
    expect_text(numbers_shown("--op mkdir --op end"), "5 13\n");
    expect_text(numbers_shown("--pid 811"), "1\n");
    expect_text(numbers_shown("--path /home/user/project/out/"), "5 6 7\n");
    expect_text(numbers_shown("--path .env --path '*.js'"), "2 4 7\n");
    expect_text(numbers_shown("--path /home/user/proj"), "\n");
}

Test(log_reading, denied_includes_what_would_have_been)
{
    change_sample("sed '3s/\"rule\"/\"would\":\"deny\",&/'");

    expect_contains(sysgate("log", "--denied", "log")->out,
                    "./build.js  (read, would deny, default:8)");
}

Test(log_reading, bad_filters_and_runs_are_explained)
{
    write_file("log", sample);

    expect_contains(sysgate("log", "--op", "conect", "log")->err, "did you mean \"connect\"");
    expect_status(sysgate("log", "--pid", "node", "log"), 125);
    expect_status(sysgate("verify", "--digest", "abc", "log"), 125);
    expect_status(sysgate("verify", "absent"), 125);
    expect_contains(sysgate("log")->err, "there are no runs");
}

Test(log_reading, verify_locates_an_edit)
{
    change_sample("sed '5s/deny/allow/'");
    struct process *verify = sysgate("verify", "log");

    expect_status(verify, 1);
    expect_text(verify->out, "altered: line 5 was edited\n");
    expect_json(sysgate("verify", "--json", "log")->out, "status=altered", "change=edited",
                "line=5");
}

Test(log_reading, only_the_digest_shows_a_changed_last_line_or_proves_a_cut)
{
    change_sample("sed '$s/\"exit\":1/\"exit\":0/'");
    expect_status(sysgate("verify", "log"), 0);
    expect_status(sysgate("verify", "--digest", DIGEST, "log"), 1);

    change_sample("head -n 4");
    expect_status(sysgate("verify", "log"), 2);
    expect_status(sysgate("verify", "--digest", DIGEST, "log"), 1);
}

Test(log_reading, what_a_crash_leaves_is_read)
{
    change_sample("head -c -20; head -c 5000 /dev/zero");
    struct process *log = sysgate("log", "log");
    struct process *verify = sysgate("verify", "--json", "log");

    expect_status(log, 0);
    expect_contains(log->out, "io_uring_setup");
    expect_contains(log->err, "is incomplete");
    expect_status(verify, 2);
    expect_json(verify->out, "status=unfinished", "records=13", "torn=true", "running=false");
}

Test(log_reading, a_spoiled_line_costs_only_itself)
{
    change_sample("sed '3s/^/x/'");
    struct process *log = sysgate("log", "log");

    expect_status(log, 1);
    expect_contains(log->out, "exit 1");
    expect_contains(log->err, "from line 3");
}

Test(log_reading, a_foreign_file_is_called_that)
{
    write_file("other", "{\"name\":\"package\"}\n");
    struct process *log = sysgate("log", "other");
    struct process *verify = sysgate("verify", "other");

    expect_status(log, 125);
    expect_contains(log->err, "not a sysgate log");
    expect_status(verify, 1);
    expect_contains(verify->out, "not a sysgate log");
}

Test(log_reading, a_newer_format_is_read_with_a_notice)
{
    change_sample("sed '1s/\"format\":1/\"format\":2/'");
    struct process *log = sysgate("log", "log");

    expect_status(log, 0);
    expect_contains(log->err, "format 2");
    expect_contains(log->out, "./.env");
}

Test(log_reading, runs_lists_what_the_state_folder_holds)
{
    expect_text(sysgate("runs", "--json")->out, "[]\n");
    write_file(STORED, sample);

    expect_contains(sysgate("runs")->out,
                    "1.2s  exit 1            14       3  /home/user/project    node build.js");
    expect_json(sysgate("runs", "--json")->out, "0.id=53hcnx6p8r", "0.state=finished", "0.exit=1",
                "0.denied=3");
    expect_status(sysgate("verify", "53h"), 0);
}

Test(log_reading, the_chain_checks_with_b2sum_alone)
{
    write_file("log", sample);
    struct process *check =
        shell("prev=$(printf %%064d 0); while IFS= read -r line; do"
              "  case $line in *\"\\\"prev\\\":\\\"$prev\\\"}\") ;; *) exit 1 ;; esac;"
              "  prev=$(printf %%s \"$line\" | b2sum -l 256 | cut -c -64);"
              "done < log; echo $prev");

    expect_text(check->out, DIGEST "\n");
}

Test(log_reading, output_that_cannot_be_written_is_an_error)
{
    write_file("log", sample);
    struct process *log = shell("sysgate log log > /dev/full");

    expect_status(log, 125);
    expect_contains(log->err, "cannot write to standard output: No space left on device");
    expect_status(shell("sysgate verify log > /dev/full"), 125);
}
