/* In the unwinder: walks a stack with libunwind. */
#pragma once

#include "helpers/unwind/protocol.h"

/* Loads the library, which no other part of sysgate pays for. */
int unwind_prepare(struct error *error);
void unwind(struct frame_registers *registers, struct backtrace *trace);
