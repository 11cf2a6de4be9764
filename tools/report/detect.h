/* Decides which events are findings. */
#pragma once

#include "tools/report/event.h"

/* Learns from the start record which rules guard secrets and what runs later. */
void detect_start(struct report *report);
/* Sees an event before the rest of the report has taken it in. */
void detect(struct report *report, const struct event *event);
/* Adds the findings that a run's end record shows. */
void detect_end(struct report *report);
/* Adds those that only all the runs together can show. */
void detect_finish(struct report *report);
