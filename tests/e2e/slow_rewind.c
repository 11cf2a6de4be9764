/* Random steps from several processes, rewound to random ones, a thousand times in all. */
#include "tests/e2e/rewinding.h"

UNDO_SUITE(slow_rewind);

Test(slow_rewind, a_live_run_goes_back_to_any_step)
{
    expect_exact_rewinds(IN_A_LIVE_RUN, 100, 35, 10);
}

Test(slow_rewind, an_ended_run_goes_back_to_any_step)
{
    expect_exact_rewinds(IN_AN_ENDED_RUN, 200, 30, 10);
}

Test(slow_rewind, a_session_goes_back_to_any_step)
{
    expect_exact_rewinds(IN_A_SESSION, 300, 35, 10);
}
