/* The wire between the supervisor and the keeper. */
#include <criterion/criterion.h>

#include "supervisor/run/wire.h"

Test(launch_wire, the_last_word_arrives_though_its_sender_left_one_unread)
{
    struct dispatch heard;
    int ends[2];

    cr_assert_eq(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
    wire_send(ends[0], &(struct dispatch){.news = NEWS_SIGNAL});
    wire_send(ends[1], &(struct dispatch){.news = NEWS_ENDED});
    close(ends[1]);

    cr_assert(wire_receive(ends[0], &heard));
    cr_expect_eq(heard.news, NEWS_ENDED);
    cr_expect_not(wire_receive(ends[0], &heard));
    close(ends[0]);
}
