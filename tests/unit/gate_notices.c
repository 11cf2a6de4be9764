/* Which denials get a notice. */
#include <criterion/criterion.h>

#include "supervisor/gate/notice_allowance.h"

Test(gate_notices, a_flood_shows_its_first_ten_at_any_pace_and_a_pause_earns_more)
{
    for (int64_t step = 0; step < NOTICE_PAUSE_MILLISECONDS; step += 333) {
        struct notice_allowance allowance = {0};
        int64_t now = 0;

        for (int i = 0; i < 100; i++)
            cr_assert_eq(notice_allowance_take(&allowance, now += step), i < NOTICE_BURST);
        now += NOTICE_PAUSE_MILLISECONDS;
        cr_assert(notice_allowance_take(&allowance, now));
        cr_assert_not(notice_allowance_take(&allowance, now));
        now += INT64_C(100) * NOTICE_PAUSE_MILLISECONDS;
        for (int i = 0; i < 100; i++)
            cr_assert_eq(notice_allowance_take(&allowance, now), i < NOTICE_BURST);
    }
}
