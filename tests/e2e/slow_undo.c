/* Random changes from several processes, undone, a thousand times over. */
#include "tests/e2e/undo.h"

UNDO_SUITE(slow_undo);

Test(slow_undo, a_thousand_trees_come_back_from_a_store_beside_them)
{
    expect_round_trips(1, 1000);
}

Test(slow_undo, a_thousand_trees_come_back_from_another_file_system)
{
    keep_state_elsewhere();
    expect_round_trips(1001, 1000);
}

Test(slow_undo, runs_that_have_ended_do_not_use_up_the_users_inotify_instances)
{
    prepare("for i in $(seq 300); do sysgate run -q -- sh -c \"echo $i >f\"; done");

    expect_status(sysgate("undo", "--yes"), 0);
}

/* Each turn writes the program's path to the journal. */
Test(slow_undo, processes_that_take_turns_cannot_grow_the_journal_without_end)
{
    prepare("long=$(printf '%%0250d/' $(seq 15)); mkdir -p $long; cp /bin/sh $long");
    struct process *run = supervised("--allow-unsaved --undo-max-total 1M",
                                     "$(find . -name sh) -c 'for i in $(seq 2600); do "
                                     ": >f; (: >f); done'");

    expect_contains(run->err, "its journal alone filled the store");
    expect_text(shell("find ~/.local/state/sysgate/runs/*/undo -size +17M")->out, "");
}
