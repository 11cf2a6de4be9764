/* The gate for a system call that the rules deny. */
#pragma once

#include "supervisor/gate/gate.h"

/* Records the process's first such call. Returns -code; or 0, if the run is only observed. */
int gate_syscall(struct gate *gate, struct thread *thread, const char *name,
                 const struct ruling *ruling, int code);
