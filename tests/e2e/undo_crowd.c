/* Undo among an outsider, a second run and a disk that fills: a few seeds. */
#include "tests/e2e/crowd.h"

DISK_SUITE(undo_crowd);

Test(undo_crowd, nobodys_work_is_lost_and_each_undo_is_whole_or_does_nothing)
{
    expect_crowded_undos(1, 12);
}
