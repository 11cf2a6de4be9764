/* Keeps account of what a run makes, brings in and removes in temp folders. */
#pragma once

#include "supervisor/calls/call.h"

/* After any handler, with the names lock still held. */
void temp_notes_conclude(struct call *call, long result);
