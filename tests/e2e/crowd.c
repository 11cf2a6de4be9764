/* Starts the trials of undo among outsiders, second runs and full disks. */
#include "tests/e2e/crowd.h"

/* Built in, as the tests run from a copy outside the source tree. */
__asm__(".pushsection .rodata\n"
        "crowd_source: .incbin \"tests/fixtures/crowd.py\"\n.byte 0\n"
        ".popsection");
extern const char crowd_source[];

enum {
    SECONDS_A_SEED = 5
};

void expect_crowded_undos(unsigned first_seed, unsigned count)
{
    keep_capabilities();
    write_file("~/crowd.py", crowd_source);
    mount_disk("~/one", "size=6m");
    mount_disk("~/two", "size=6m");

    struct process *trials =
        finish(start(.line = formatted("python3 ~/crowd.py %u %u ~/one ~/two", first_seed, count),
                     .seconds = DEFAULT_SECONDS + SECONDS_A_SEED * (int)count));
    expect_status(trials, 0);
    expect_contains(trials->out, "'whole'");
    cr_log_info("%s", trials->out);
}
