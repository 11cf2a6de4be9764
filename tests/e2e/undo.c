/* What the tests of diff and undo share. */
#include "tests/e2e/undo.h"

#include <sys/stat.h>

static char elsewhere[64];

const char *tree(void)
{
    struct process *description = shell("churn describe");

    expect_status(description, 0);
    return description->out;
}

void keep_state_elsewhere(void)
{
    struct stat here, there;

    strcpy(elsewhere, "/dev/shm/sysgate-test.XXXXXX");
    expect_true(mkdtemp(elsewhere) && stat(elsewhere, &there) == 0 && stat(".", &here) == 0);
    expect_true(here.st_dev != there.st_dev);
    setenv("XDG_STATE_HOME", elsewhere, true);
}

struct process *with_interlude(const char *options, const char *line, const char *meanwhile)
{
    write_file("~/line", line);
    struct process *run =
        start(.line = formatted("exec sysgate run %s -- sh -c \"$(cat ~/line)\"", options));

    wait_for_output(run, "waiting");
    prepare("%s", meanwhile);
    return finish(run);
}

void undo_tear_down(void)
{
    if (*elsewhere)
        shell("rm -rf %s", elsewhere);
    harness_tear_down();
}

/* The workspace is the tree itself, in a folder of its own for each seed. */
static const char round_trip[] =
    "set -e; seed=%u; mkdir $seed $seed/tree $TMPDIR/$seed; cd $seed/tree\n"
    "export CHURN_TEMP=$TMPDIR/$seed\n"
    "%s churn plant $seed; churn describe >../before\n"
    "TMPDIR=$CHURN_TEMP sysgate observe -q -- churn change $seed >../after\n"
    "for wanted in before after before; do\n"
    "    sysgate undo --yes\n"
    "    churn describe | diff ../$wanted -\n"
    "done\n"
    "cd ../..; chmod -R u+rwx $seed $CHURN_TEMP\n"
    "rm -rf $seed $CHURN_TEMP ${XDG_STATE_HOME:-~/.local/state}/sysgate";

void expect_round_trips(unsigned first_seed, unsigned count)
{
    for (unsigned seed = first_seed; seed < first_seed + count; seed++)
        expect_status(shell(round_trip, seed, native_wrapper()), 0);
}
