/* The findings about secrets: that one was read, and where it may have gone. */
#pragma once

#include "tools/report/event.h"

/* For a read, a rename or a link. `guard` is that of the rule which objected to it. */
void secrets_detect_read(struct report *report, const struct event *event, enum sensitivity guard);
/* For a connection, a look-up, a request or a signature. */
void secrets_detect_contact(struct report *report, const struct event *event);
