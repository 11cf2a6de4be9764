/* A rewind keeps the rules of every undo, and nothing comes between it and a live run. */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "tests/e2e/disks.h"
#include "tests/e2e/rewinding.h"

DISK_SUITE(rewind_rules);

Test(rewind_rules, a_step_that_filled_the_disk_is_rewound_while_the_agent_waits)
{
    work_on_disk("size=8m", false);
    struct process *agent = start_stepper("run", "");

    take_step(agent, "echo 1 >f");
    const char *before = tree();
    take_step(agent, "echo 2 >f; cat /dev/zero >junk");

    expect_status(sysgate("undo", "--yes", "--to", "2"), 0);
    expect_text(tree(), before);
}

Test(rewind_rules, so_is_one_of_a_session_that_filled_the_state_folders)
{
    work_on_disk("size=8m", true);
    supervised("--session work", "echo 1 >f");
    const char *before = tree();
    supervised("--session work", "echo 2 >f");
    supervised("--session work", "echo 3 >f; cat /dev/zero >junk");

    expect_status(sysgate("undo", "--yes", "--to", "2"), 0);
    expect_text(tree(), before);
    expect_true(free_kilobytes() > 6000);
}

Test(rewind_rules, a_database_goes_back_with_its_log_or_not_at_all)
{
    supervised("--session work", "echo 1 >db");
    supervised("--session work", "echo 2 >db-wal");
    supervised("--session work", "echo 3 >db; echo 3 >db-wal");

    expect_status(sysgate("undo", "--yes", "--to", "3", "db"), 0);
    expect_text(shell("cat db db-wal")->out, "1\n2\n");
    prepare("echo mine >>db-wal");
    expect_status(sysgate("undo", "--yes", "--to", "1", "db"), 1);
    expect_text(read_file("db"), "1\n");
}

Test(rewind_rules, a_rewind_that_fails_half_way_is_taken_back_and_leaves_no_trace)
{
    prepare("echo 0 >a; echo 0 >z");
    supervised("--session work", "echo 1 >a");
    supervised("--session work", "echo damage me >z");
    supervised("--session work", "echo 3 >z");
    prepare("echo >>$(grep -l 'damage me' ~/.local/state/sysgate/runs/*/undo/1.*)");
    supervised("--session work", "echo 4 >a");

    expect_status(sysgate("undo", "--yes", "--to", "3"), 1);
    expect_text(shell("cat a z")->out, "4\n3\n");
    expect_status(sysgate("undo", "--yes", "--to", "1"), 0);
    expect_text(shell("cat a z")->out, "0\n0\n");
}

/* The test stands in for an undo that takes its time. */
Test(rewind_rules, a_step_that_begins_during_a_rewind_waits_for_it)
{
    struct process *agent = start_stepper("run", "");
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "sysgate-control.sock"};
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    char answer[32] = "";

    take_step(agent, "touch f");
    expect_number(chdir(shell("printf %%s ~/.local/state/sysgate/runs/*/pause")->out), 0);
    expect_number(connect(connection, (struct sockaddr *)&address, sizeof address), 0);
    expect_number(chdir(folders.workspace), 0);
    expect_true(read(connection, answer, sizeof answer - 1) > 0);
    expect_text(answer, "paused 0\n");

    type_text(agent, "cat f; echo ran\n");
    prepare("sysgate run -q -- true; echo rewound >f");
    close(connection);
    wait_for_output(agent, "ran\n");
    expect_contains(agent->out, "rewound\nran\n");
}

Test(rewind_rules, so_does_a_new_run_of_a_session)
{
    supervised("--session work", "touch f");
    int lock = open(absolute("~/.local/state/sysgate/rewinding"), O_RDONLY | O_CLOEXEC);

    expect_number(flock(lock, LOCK_EX), 0);
    struct process *run = start(.line = "exec sysgate run -q --session work -- cat f");
    prepare("sysgate run -q -- true; echo rewound >f");
    close(lock);
    expect_text(finish(run)->out, "rewound\n");
}
