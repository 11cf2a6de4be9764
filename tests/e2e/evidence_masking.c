/* Credentials in arguments reach no record, notice or question. */
#include <sys/socket.h>

#include "base/array.h"
#include "tests/e2e/harness.h"

SUITE(evidence_masking);

Test(evidence_masking, the_command_gets_them_and_the_log_does_not)
{
    struct process *run = supervised("", "A_TOKEN=" SECRET " /bin/echo --password \"" SECRET
                                         " b\" https://me:" SECRET "@host/ end");

    expect_text(run->out, "--password " SECRET " b https://me:" SECRET "@host/ end\n");
    expect_lacks(read_file(log_path()), SECRET);
    expect_record("op=start", "command=sh -c A_TOKEN=?masked? /bin/echo --password *@host/ end");
    expect_record("op=exec", "argv=/bin/echo --password ?masked? https://me:?masked?@host/ end");
}

Test(evidence_masking, a_rewritten_command_is_masked_too)
{
    keep_ptrace();
    expect_status(supervised("--rewrite 'command=echo -> /bin/true'", "/bin/echo --token " SECRET),
                  0);
    expect_record("to_argv=*true --token ?masked?");
    expect_lacks(read_file(log_path()), SECRET);
}

Test(evidence_masking, a_notice_and_the_result_hold_none)
{
    struct process *run = supervised("--deny command=echo --result ~/result",
                                     "/bin/echo -H 'Authorization: Bearer " SECRET "'");

    expect_contains(run->err, "denied command echo -H Authorization:\\ Bearer\\ [masked]");
    expect_lacks(run->err, SECRET);
    expect_lacks(read_file("~/result"), SECRET);
}

Test(evidence_masking, a_question_holds_none_and_its_answer_is_for_the_real_command)
{
    write_script("~/decide",
                 "#!/bin/sh\nid=0\nwhile read -r question; do\n"
                 "printf '%s\\n' \"$question\" >> ~/seen\n"
                 "echo '{\"id\":'$((id += 1))',\"answer\":\"allow\",\"scope\":\"run\"}'\n"
                 "done\n");
    struct process *run = supervised("--ask command=echo --decider ~/decide",
                                     "/bin/echo --token " SECRET "; /bin/echo --token other");

    expect_status(run, 0);
    expect_number(count_occurrences(read_file("~/seen"), "\"subject\":\"echo --token [masked]\""),
                  2);
    expect_lacks(read_file("~/seen"), SECRET);
}

Test(evidence_masking, a_value_that_a_script_exports_is_masked_where_it_is_used)
{
    write_script("deploy", "#!/bin/sh\nexport API_TOKEN=" SECRET "\n/bin/echo $API_TOKEN\n"
                           "unset API_TOKEN\ncat " SECRET "\n");
    struct process *run = sysgate("run", "--", "./deploy");

    expect_text(run->out, SECRET "\n");
    expect_record("op=exec", "argv=/bin/echo ?masked?");
    expect_record("op=open", "path=./?masked?", "error=ENOENT");
    expect_lacks(read_file(log_path()), SECRET);
}

Test(evidence_masking, no_store_and_no_view_holds_one)
{
    static const char *const views[] = {
        "runs",
        "runs --json",
        "log",
        "log --json",
        "report",
        "report --json",
        "export --format csv",
        "export --format ocsf",
        "diff",
        "diff --json",
        "undo --dry-run",
        "learn",
    };
    struct process *run = supervised(
        "--deny 'command=echo denied' --deny 'command=curl -u me:" SECRET "' --result ~/result",
        "cat > c.yml <<EOF\npassword: " SECRET "\nEOF\n/bin/echo denied " SECRET);

    expect_contains(run->err, "denied command echo denied [masked]");
    expect_lacks(run->err, SECRET);
    expect_lacks(read_file("~/result"), SECRET);
    expect_contains(read_file(log_path()), "curl -u me:[masked]");
    expect_status(shell("grep -r " SECRET " ~/.local/state/sysgate --include='*.jsonl'"), 1);
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        struct process *view = shell("sysgate %s 2>&1", views[i]);

        expect_status(view, 0);
        expect_lacks(view->out, SECRET);
    }
    prepare("sysgate report --html ~/page.html");
    expect_lacks(read_file("~/page.html"), SECRET);
}

Test(evidence_masking, a_question_cuts_a_long_command_after_masking_it)
{
    write_script("~/decide", "#!/bin/sh\nread -r question\nprintf '%s\\n' \"$question\" > ~/seen\n"
                             "echo '{\"id\":1,\"answer\":\"allow\"}'\ncat > /dev/null\n");

    /* The 8,192nd byte is in the password, before the "@" that shows it to be one. */
    expect_status(supervised("--ask write=out --decider ~/decide",
                             ": > out; : %08153d x://u:" SECRET "@host", 0),
                  0);
    expect_contains(read_file("~/seen"), "x://u:[masked]");
    expect_lacks(read_file("~/seen"), "dummy");
}

Test(evidence_masking, a_run_cannot_have_a_program_or_a_file_masked)
{
    write_file("notes7x2k9q", "mine");
    prepare("mkdir bin && cp /bin/true bin/tool4z8w1v");

    expect_status(supervised("",
                             "export A_TOKEN=notes7x2k9q B_TOKEN=tool4z8w1v PATH=$PWD/bin:$PATH\n"
                             "tool4z8w1v; rm notes7x2k9q"),
                  0);
    expect_record("op=exec", "path=./bin/tool4z8w1v", "argv=tool4z8w1v");
    expect_record("op=exec", "argv=rm notes7x2k9q");
    expect_record("op=unlink", "path=./notes7x2k9q");
}

Test(evidence_masking, a_run_cannot_have_an_address_or_a_denied_file_masked)
{
    struct server *server = serve(SOCK_STREAM, "sock5j3n8b");

    supervised(
        "",
        "export A_TOKEN=id_ed25519 B_TOKEN=sock5j3n8b\n"
        "cd ~/.ssh; cat id_ed25519; cd \"$WORKSPACE\"; curl --unix-socket sock5j3n8b localhost");
    expect_record("op=open", "path=~/.ssh/id_ed25519", "verdict=deny");
    expect_record("op=connect", formatted("addr=%s", server->address));
}
