/* The one place that answers a trapped call. */
#pragma once

#include "supervisor/calls/call.h"

void reply(struct call *call, struct outcome outcome);

/* Before replying OUTCOME_STOP: gets hold of the caller, which is to make calls for the
 * supervisor. */
int reply_seize(struct call *call);

/*
 * Before Linux 5.19 a signal can restart a call that has been performed already. If this is such a
 * restart, sets up the reply that was missed and returns true.
 */
bool reply_recall(struct call *call, struct outcome *outcome);
