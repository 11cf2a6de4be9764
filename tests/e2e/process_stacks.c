/* Stack traces, in records and in questions. */
#include <sys/socket.h>

#include "tests/e2e/ask_terminal.h"
#include "tests/e2e/asking.h"

#define DENIED "--stacks --deny read=notes"

static void set_up(void)
{
    harness_set_up();
    write_file("notes", "private\n");
}

TestSuite(process_stacks, .init = set_up, .fini = harness_tear_down);

/* Without ptrace, a trace ends at the first function that needs its frame pointer. */
static const char *through_frame_pointer(const char *stack)
{
    return has_protection("ptrace") ? stack : "stack.0.object=*";
}

Test(process_stacks, a_denied_call_has_its_stack_and_an_allowed_one_has_none)
{
    expect_text(supervised(DENIED, "stacks framed notes")->out, "failed\n");
    expect_number(count_records("path=./notes"), 1);
    expect_record("path=./notes", "stack.0.function=open*", "stack.0.object=*/libc.so.6",
                  "stack.1.function=reach", "stack.1.object=*/stacks", "stack.1.offset=[1-9]*",
                  "stack.2.function=framed");
    expect_no_record("verdict=allow", "stack");
    expect_contains(sysgate("log", "--denied")->out, " at reach+0x");
    expect_record("path=./notes", through_frame_pointer("stack.3.function=main"));
}

Test(process_stacks, there_are_none_unless_asked_for)
{
    supervised("--deny read=notes", "stacks framed notes");
    expect_no_record("stack");

    struct process *run = sysgate("run", "--stacks=some", "--", "true");
    expect_status(run, 125);
    expect_contains(run->err, "--stacks is \"denied\" or \"all\", not \"some\"");
}

Test(process_stacks, all_gives_every_call_one_and_makes_none_twice)
{
    expect_text(supervised("--stacks=all", "mkdir made && stacks framed notes")->out, "opened\n");
    expect_no_record("verdict", "!stack.0.object");
    expect_number(count_records("op=mkdir"), 1);
    expect_record("op=exec", "argv=mkdir made", "stack.0.function=execve");
}

Test(process_stacks, observe_traces_what_the_rules_would_stop)
{
    expect_text(shell("sysgate observe " DENIED " -- stacks framed notes")->out, "opened\n");
    expect_record("path=./notes", "would=deny", through_frame_pointer("stack.3.function=main"));
}

Test(process_stacks, a_denied_connection_has_one)
{
    struct server *server = serve(SOCK_STREAM, "127.0.0.1");

    shell("sysgate run --stacks --deny connect=localhost -- bash -c ': </dev/tcp/127.0.0.1/%d'",
          server->port);
    expect_record("op=connect", "verdict=deny", "stack.0.function=connect", "stack.1.object=*bash");
}

Test(process_stacks, threads_handlers_and_traced_programs_have_one)
{
    supervised(DENIED, "stacks thread notes; stacks signal notes; stacks traced notes");
    expect_record("path=./notes", "stack.2.function=in_handler",
                  through_frame_pointer("stack=*\"signalled\"*\"main\"*"));
    expect_record("path=./notes", "stack.1.function=reach", "stack.2.function=traced");
    expect_record("path=./notes", through_frame_pointer("stack.3.function=in_thread"));
}

Test(process_stacks, an_older_kernel_gives_the_same_trace)
{
    wrap_sysgate("outer old-ioctls");
    supervised(DENIED, "stacks framed notes");
    expect_record("stack.1.function=reach", "stack.1.object=*/stacks",
                  through_frame_pointer("stack.3.function=main"));
}

Test(process_stacks, signals_are_not_disturbed)
{
    const char *native =
        shell("mkdir native && cd native && %s native_waits interrupt", native_wrapper())->out;

    expect_contains(native, "open EINTR");
    expect_text(supervised("--stacks=all --allow listen=* --allow connect=localhost "
                           "--allow connect=unix:. --allow listen=unix:.",
                           "native_waits interrupt")
                    ->out,
                native);
}

Test(process_stacks, a_stripped_static_program_gives_offsets)
{
    supervised(DENIED, "stacks-static deep notes");
    expect_record("path=./notes", "stack.0.function=", "stack.63.object=*/stacks-static",
                  "!stack.64");
}

Test(process_stacks, an_offset_without_a_name_is_one_that_addr2line_takes)
{
    prepare("strip -o stripped $(command -v stacks)");
    supervised(DENIED, "./stripped framed notes");

    const json_t *record = json_array_get(find_records("path=./notes", "stack.1.function="), 0);
    expect_true(record);
    expect_contains(shell("addr2line -f -e $(command -v stacks) $(printf %%x %s)",
                          json_member(record, "stack.1.offset"))
                        ->out,
                    "reach");
}

static const char *end_of_trace(const char *shape)
{
#ifdef __aarch64__
    /* Frame records lead on past a bad table. */
    if (strcmp(shape, "overflowing") == 0)
        return "stack=*\"main\"*";
#endif
    (void)shape;
    return "!stack.5";
}

Test(process_stacks, a_broken_stack_or_table_gives_a_short_trace_and_the_next_is_whole)
{
    for (const char *const *shape = WORDS("smashed", "endless", "overflowing"); *shape; shape++) {
        struct process *run = supervised(DENIED, "stacks %s notes; stacks deep notes", *shape);

        expect_text(run->out, "failed\nfailed\n");
        expect_record(formatted("stack.2.function=%s", *shape), end_of_trace(*shape));
        expect_record("stack.60.function=deep");
        expect_number(count_survivors(), 0);
    }
}

Test(process_stacks, two_programs_at_one_address_are_not_mixed_up)
{
    write_file("program.c", "#include <fcntl.h>\n"
                            "int main(void) {\n"
                            "    volatile char room[ROOM];\n"
                            "    return room[0] = open(\"notes\", O_RDONLY);\n"
                            "}\n");
    prepare("for n in 1000 2000; do gcc -O1 -no-pie -DROOM=$n -o p$n program.c; done");
    supervised(DENIED, "./p1000; ./p2000; ./p1000");
    expect_number(count_records("path=./notes", "stack.1.function=main", "stack=*_start\"*"), 3);
}

/* Runs `before` once the library is loaded, then calls into it. */
static struct process *call_library(const char *options, const char *before)
{
    write_file("plugin.c", "#include <fcntl.h>\n"
                           "int private_name(void) { return open(\"notes\", O_RDONLY) + 1; }\n");
    write_file("host.c",
               "#include <dlfcn.h>\n#include <stdlib.h>\n"
               "int main(int count, char **words) {\n"
               "    int (*call)(void) = dlsym(dlopen(words[1], RTLD_NOW), \"private_name\");\n"
               "    return system(words[2]) || call();\n"
               "}\n");
    if (!exists("host"))
        prepare("gcc -shared -fPIC -o built.so plugin.c && gcc -o host host.c");
    prepare("rm -f plugin.so*; cp built.so plugin.so");
    return supervised(with(DENIED, options), "./host ./plugin.so '%s'", before);
}

Test(process_stacks, names_come_only_from_the_mapped_file_and_only_if_the_run_may_read_it)
{
    expect_status(call_library("", "true"), 0);
    expect_record("path=./notes", "stack.1.function=private_name", "stack.1.object=./plugin.so");

    expect_status(call_library("", "rm plugin.so; mkfifo \"plugin.so (deleted)\""), 0);
    expect_record("path=./notes", "stack.1.function=", "stack.1.object=./plugin.so (deleted)",
                  through_frame_pointer("stack.2.function=main"));

    expect_status(call_library("", "rm plugin.so; cp built.so \"plugin.so (deleted)\""), 0);
    expect_record("path=./notes", "stack.1.function=");

    expect_status(call_library(with(answering("allow", "once"), "--ask read=plugin.so"), "true"),
                  0);
    expect_record("path=./notes", "stack.1.function=", "stack.1.object=./plugin.so");
}

Test(process_stacks, names_stay_text)
{
    prepare("objcopy --redefine-sym \"reach=$(printf 'a\\033[2J\\377')\" $(command -v stacks) odd");
    supervised(DENIED, "./odd framed notes");

    const char *shown = sysgate("log", "--denied")->out;
    expect_contains(shown, "a\\x1b[2J");
    expect_lacks(shown, "\033");
}

Test(process_stacks, the_decider_is_given_the_stack_and_asked_once)
{
    struct process *run = start_asking("--stacks --ask read=notes", "stacks framed notes");

    expect_json(question(1), "subject=./notes", "stack.1.function=reach");
    reply(1, "allow", "once");
    expect_text(finish(run)->out, "opened\n");
    expect_record("path=./notes", "verdict=allow", "asked=decider",
                  through_frame_pointer("stack.3.function=main"));
}

static void expect_shown_and_allow(struct process *terminal)
{
    const char *shown = exchange(terminal, "", "[k] kill");

    expect_contains(shown, "  in   libc.so.6: open");
    expect_contains(shown, "  from stacks: reach < framed");
    exchange(terminal, "y", "");
}

Test(process_stacks, the_terminal_shows_it)
{
    struct process *run =
        start(.line = "exec sysgate run --stacks --ask read=notes -- stacks framed notes",
              .terminal = true);

    expect_shown_and_allow(run);
    wait_for_output(run, "opened");
}

Test(process_stacks, attach_shows_it)
{
    struct process *run = start(.line = "exec sysgate run --stacks --ask read=notes -- sh");

    type_text(run, "echo ready\n");
    wait_for_output(run, "ready");

    struct process *attach = start(.argv = WORDS("sysgate", "attach"), .terminal = true);
    wait_for_output(attach, "Ctrl-C detaches");
    type_text(run, "stacks framed notes\n");
    wait_for_output(attach, "  from stacks: reach < framed");
}
