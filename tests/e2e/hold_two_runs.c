/* Two runs at once cannot move a folder between each other's judgement and use. */
#include <signal.h>

#include "tests/e2e/harness.h"

SUITE(hold_two_runs);

enum {
    MOST_STOPS = 500
};

static struct process *start_side(const char *options, const char *side)
{
    struct process *run =
        start(.line = formatted("exec sysgate run -q --no-undo %s -- two_runs %s", options, side));

    wait_for_output(run, "ready");
    return run;
}

/* Returns what the second side prints. */
static const char *race(const char *options, const char *first, const char *second)
{
    prepare("rm -rf stop stage guarded b; mkdir -p a/b");

    struct process *one = start_side(options, first), *other = start_side(options, second);
    expect_status(finish(other), 0);
    expect_status(finish(one), 0);
    return other->out;
}

Test(hold_two_runs, a_file_is_not_made_in_a_folder_that_has_just_become_guarded)
{
    expect_text(race("--deny write=guarded/tasks", "plant", "promote 3000"), "");
    expect_text(race("", "plant", "promote"), "won\n");
}

Test(hold_two_runs, a_path_does_not_climb_out_of_a_folder_that_has_just_been_lifted)
{
    expect_text(race("", "lift", "climb 20000"), "");
    expect_text(race("--allow read=~/outside", "lift", "climb"), SECRET);
}

/* Stops the run again and again until it is caught in a rename, which the other then waits for. */
static struct process *stop_in_a_move(struct process *mover)
{
    for (int stops = 0; stops < MOST_STOPS; stops++) {
        kill(mover->pid, SIGSTOP);

        struct process *run = supervised("", "touch -c b a/b");
        if (strstr(run->err, "another run is stopped"))
            return run;
        kill(mover->pid, SIGCONT);
        usleep(1000);
    }
    EXPECT("the run was never stopped in a move");
    return NULL;
}

Test(hold_two_runs, a_stopped_run_holds_up_only_its_own_paths_and_a_killed_one_none)
{
    prepare("mkdir -p a/b");
    struct process *mover = start_side("", "lift");

    expect_contains(stop_in_a_move(mover)->err, "Device or resource busy");
    expect_status(supervised("", "mkdir -p c/d a/e && mv c a/e && cd a/e/c && ls ../.. && rmdir d"),
                  0);

    struct process *waiting =
        start(.line = "exec sysgate run -- sh -c 'echo ready; read go; mv a z && rm -rf z b'");
    wait_for_output(waiting, "ready");
    kill(mover->pid, SIGKILL);
    finish(mover);
    expect_status(finish(waiting), 0);
}

Test(hold_two_runs, the_claims_are_out_of_a_runs_reach)
{
    const char *board = "~/.local/state/sysgate/claims-1";

    for (const char *const *act = WORDS(": <", ": >>", "rm -f", "ln -t ."); *act; act++) {
        expect_true(supervised("--allow write=~", "%s %s", *act, board)->status != 0);
        expect_record("verdict=deny", "rule=sysgate:protected");
    }
    expect_true(exists(board));
}
