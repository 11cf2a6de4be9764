/* When descriptors go by the courier, given timings that the tests make up. */
#include <criterion/criterion.h>

#include "supervisor/notify/pace.h"

static const int64_t microsecond = 1000, millisecond = 1000000;

/* Hands over `count` descriptors, 20 microseconds apart, and returns how many went by courier. */
static int simulate(struct pace *pace, int64_t *now, int count, int64_t plain, int64_t carried)
{
    int by_courier = 0;

    for (; count > 0; count--, *now += 20 * microsecond) {
        enum delivery way = pace_choose(pace, *now);

        *now += way == DELIVERY_COURIER ? carried : plain;
        by_courier += way == DELIVERY_COURIER;
        if (way == DELIVERY_COURIER)
            pace_note_carried(pace, *now, carried);
        else if (way == DELIVERY_TIMED && pace_note_timed(pace, *now, plain))
            pace_begin_turn(pace, *now);
    }
    return by_courier;
}

Test(notify_pace, a_short_command_has_no_courier)
{
    cr_assert_eq(simulate(&(struct pace){0}, &(int64_t){1}, 8, 60 * microsecond, microsecond), 0);
}

Test(notify_pace, quick_wakes_need_none)
{
    cr_assert_eq(simulate(&(struct pace){0}, &(int64_t){1}, 100000, 5 * microsecond, microsecond),
                 0);
}

Test(notify_pace, a_trial_is_not_swayed_by_two_slow_trips)
{
    static const int64_t trips[] = {5000, 5, 5000, 6};
    struct pace pace = {0};

    for (size_t i = 0; i < 4; i++)
        cr_assert_not(pace_note_timed(&pace, 1, trips[i] * microsecond));
    cr_assert_eq(pace.wake, 3 * microsecond);
}

Test(notify_pace, slow_wakes_go_by_courier_until_they_are_quick_again)
{
    struct pace pace = {0};
    int64_t now = 1;

    cr_assert_gt(simulate(&pace, &now, 100000, 60 * microsecond, 6 * microsecond), 99000);
    simulate(&pace, &now, 10000, 5 * microsecond, 6 * microsecond);
    cr_assert_eq(simulate(&pace, &now, 100000, 5 * microsecond, 6 * microsecond), 0);
}

Test(notify_pace, a_starved_courier_costs_about_a_hundredth_of_the_time)
{
    int64_t now = 1;
    int carried = simulate(&(struct pace){0}, &now, 1000000, 60 * microsecond, 10 * millisecond);

    cr_assert_gt(carried, 1);
    cr_assert_lt(carried * (10 * millisecond), now / 80);
}

Test(notify_pace, trials_grow_rare_while_wakes_are_quick)
{
    struct pace pace = {0};
    int64_t now = 1;
    int timed = 0;

    for (int i = 0; i < 100000; i++, now += 20 * microsecond) {
        if (pace_choose(&pace, now) == DELIVERY_TIMED) {
            pace_note_timed(&pace, now, 5 * microsecond);
            timed++;
        }
    }
    cr_assert(timed > 100 && timed < 200, "%d", timed);
}
