/*
 * What a supervisor sends on its control socket, as JSON lines. First comes {"seat":SEAT}, and if
 * that is "yours", any of these follow:
 *
 *     {"question":{as for a decider},"shown":...}    with all that a person is shown
 *     {"withdrawn":ID}
 *     {"malformed":WHY}
 *
 * Replies are a decider's, and may have a "width".
 */
#pragma once

#include "audit/scan.h"
#include "supervisor/prompt/question.h"

#define SEAT_YOURS "yours"
#define SEAT_TAKEN "taken"
#define SEAT_DECIDER "decider"
#define SEAT_REFUSED "refused"

void control_add_question(struct buffer *out, const struct question *question);
void control_add_withdrawal(struct buffer *out, uint64_t id);
void control_add_complaint(struct buffer *out, const char *problem, struct span reply);
