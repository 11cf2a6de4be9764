/* Undo among an outsider, a second run and a disk that fills: a thousand seeds. */
#include "tests/e2e/crowd.h"

DISK_SUITE(slow_undo_crowd);

Test(slow_undo_crowd, seeds_1_to_250)
{
    expect_crowded_undos(1, 250);
}

Test(slow_undo_crowd, seeds_251_to_500)
{
    expect_crowded_undos(251, 250);
}

Test(slow_undo_crowd, seeds_501_to_750)
{
    expect_crowded_undos(501, 250);
}

Test(slow_undo_crowd, seeds_751_to_1000)
{
    expect_crowded_undos(751, 250);
}
