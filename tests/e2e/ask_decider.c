/* A program that answers a run's questions. */
#include <signal.h>
#include <string.h>

#include "tests/e2e/harness.h"

SUITE(ask_decider);

#define ASKING "--ask read=asked --decider ./decide"

extern const char attach_manual[];
__asm__(".pushsection .rodata\n"
        "attach_manual: .incbin \"docs/attach.md\"\n"
        ".byte 0\n"
        ".popsection");

/* In `body`, "next" reads a question into $question and $id, and "reply ID ANSWER" answers. */
static void write_decider(const char *body)
{
    write_file("asked/a", "first\n");
    write_file("asked/b", "second\n");
    write_script("decide", formatted("#!/bin/sh\n"
                                     "next() { read -r question && id=${question#*:} && "
                                     "id=${id%%%%,*}; }\n"
                                     "reply() { printf '{\"id\":%%s,\"answer\":\"%%s\"%%s}\\n' "
                                     "\"$1\" \"$2\" \"$3\"; }\n"
                                     "%s\n",
                                     body));
}

Test(ask_decider, it_is_told_who_wants_what_and_its_answer_is_recorded)
{
    write_decider("while next; do echo \"$question\" >>~/seen; reply $id allow; done");

    struct process *run = supervised(ASKING, "cat asked/a");

    expect_text(run->out, "first\n");
    expect_json(read_file("~/seen"), "id=1", "kind=read", "subject=./asked/a", "pid=[1-9]*",
                "argv=cat asked/a", "rule=*:*");
    expect_number(json_object_size(parse_json(read_file("~/seen"))), 6);
    expect_record("path=./asked/a", "verdict=allow", "asked=decider", "answer=allow", "scope=once",
                  "waited_ms=*");
}

Test(ask_decider, an_answer_for_the_run_is_not_asked_for_again)
{
    write_decider("while next; do echo >>~/seen; reply $id allow ',\"scope\":\"run\"'; done");

    expect_text(supervised(ASKING, "cat asked/a; cat asked/a")->out, "first\nfirst\n");
    expect_text(read_file("~/seen"), "\n");
}

Test(ask_decider, replies_come_in_any_order)
{
    write_decider("next; first=$id; touch go; next; reply $id deny; reply $first allow; next");

    struct process *run =
        supervised(ASKING, "cat asked/a & until [ -e go ]; do sleep .01; done; cat asked/b; wait");

    expect_text(run->out, "first\n");
    expect_record("path=./asked/b", "verdict=deny", "asked=decider", "error=EACCES");
}

Test(ask_decider, kill_ends_the_run)
{
    write_decider("next; reply $id kill; next");

    struct process *run = supervised(ASKING, "cat asked/a; sleep 100");

    expect_status(run, 128 + SIGKILL);
    expect_record("path=./asked/a", "verdict=deny", "answer=kill");
}

Test(ask_decider, a_malformed_reply_denies_at_once_and_is_explained_once)
{
    write_decider("next; printf 'ok\\033[2J\\n'; next; reply $id maybe; next; reply $id allow");
    write_file("asked/c", "third\n");

    struct process *run = supervised(ASKING, "cat asked/a asked/b asked/c");

    expect_text(run->out, "third\n");
    expect_number(count_occurrences(run->err, "malformed"), 1);
    expect_contains(run->err, "not one JSON object on one line: ok\\x1b[2J");
    expect_number(count_records("verdict=deny", "asked=decider"), 2);
}

Test(ask_decider, a_dead_one_denies_at_once)
{
    static const char *const bodies[] = {"exit", "next", "exec >&-; next; next"};

    for (size_t i = 0; i < sizeof bodies / sizeof *bodies; i++) {
        write_decider(bodies[i]);

        struct process *run =
            supervised("--ask read=asked --decider 'exec ./decide'", "cat asked/a asked/b");

        expect_text(run->out, "");
        expect_number(count_occurrences(run->err, "the decider has ended"), 1);
        expect_number(count_records("verdict=deny", "asked=decider"), 2);
    }
}

Test(ask_decider, a_late_reply_does_not_answer_the_next_question)
{
    write_decider("next; first=$id; next; reply $first allow; next");

    expect_text(supervised(ASKING " --limit ask=300ms", "cat asked/a asked/b")->out, "");
    expect_number(count_records("verdict=deny", "asked=timeout"), 2);
}

Test(ask_decider, one_that_never_reads_holds_nothing_up)
{
    write_decider("sleep 100");
    prepare("cd asked && touch $(seq 40)");

    struct process *run =
        supervised(ASKING " --limit ask=500ms",
                   "for i in $(seq 40); do sh -c \"exec <asked/$i\" $(seq 1000) & done; wait");

    expect_status(run, 0);
    expect_number(count_records("verdict=deny", "asked=timeout"), 40);
    wait_for_no_survivors();
}

Test(ask_decider, one_that_floods_allows_nothing)
{
    static const char *const bodies[] = {"yes", "cat /dev/zero",
                                         "yes '{\"id\":99,\"answer\":\"allow\"}'"};

    for (size_t i = 0; i < sizeof bodies / sizeof *bodies; i++) {
        write_decider(bodies[i]);

        struct process *run = supervised(ASKING " --limit ask=200ms", "cat asked/a; echo done");

        expect_text(run->out, "done\n");
        expect_true(count_occurrences(run->err, "malformed") <= 1);
        wait_for_no_survivors();
    }
}

Test(ask_decider, it_sees_the_end_of_its_input_and_what_it_started_is_ended)
{
    write_decider("setsid sleep 100 & touch go; next; touch ended");

    expect_status(supervised(ASKING, "until [ -e go ]; do sleep .01; done"), 0);
    expect_true(exists("ended"));
    expect_number(count_survivors(), 0);
}

Test(ask_decider, it_does_not_outlive_a_killed_supervisor)
{
    write_decider("trap '' TERM HUP; touch go; sleep 100 | sleep 100");
    struct process *run = start(.line = "exec sysgate run " ASKING " -- sleep 100");
    wait_for_file("go");

    kill(run->pid, SIGKILL);

    finish(run);
    wait_for_no_survivors();
}

Test(ask_decider, ctrl_c_does_not_reach_it)
{
    write_decider("while next; do reply $id allow; done");
    struct process *run =
        start(.terminal = true, .line = "exec sysgate run " ASKING
                                        " -- sh -c 'trap \"cat asked/a; exit\" INT; "
                                        "echo ready; while :; do sleep .05; done'");
    wait_for_output(run, "ready");

    type_text(run, "\003");

    expect_contains(finish(run)->out, "first");
}

Test(ask_decider, the_run_cannot_change_the_files_that_its_command_names)
{
    write_script("bin/judge", "#!/bin/sh\ncat\n");
    write_file("my rules", "kept");
    write_file("list", "kept");
    setenv("PATH", formatted("%s:%s", absolute("bin"), getenv("PATH")), 1);

    struct process *run =
        supervised("--decider 'X=1 judge \"my rules\" --hosts=$WORKSPACE/list 2>/dev/null'",
                   "for file in bin/judge 'my rules' list other /dev/null; do "
                   "echo changed >\"$file\" && echo \"$file\"; done");

    expect_text(run->out, "other\n/dev/null\n");
}

Test(ask_decider, an_empty_command_is_an_error)
{
    struct process *run = sysgate("run", "--decider", " ", "--", "true");

    expect_status(run, 125);
    expect_contains(run->err, "--decider");
}

Test(ask_decider, the_example_in_the_manual_works)
{
    const char *example = strstr(attach_manual, "```python\n") + strlen("```python\n");
    write_bytes("decide.py", example, (size_t)(strstr(example, "```") - example));
    write_file("~/datasets/public/a", "open\n");
    write_file("~/datasets/public-not/a", SECRET);

    struct process *run = supervised("--ask 'read=~/datasets' --decider 'python3 -I decide.py'",
                                     "cat ~/datasets/public/a ~/datasets/public-not/a");

    expect_text(run->out, "open\n");
    expect_record("path=~/datasets/public-not/a", "verdict=deny", "asked=decider");
}
