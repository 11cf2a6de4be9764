/* How far the log may grow, by its limit and by its disk, with room left for its last records. */
#pragma once

#include <stdbool.h>

#include "audit/writer.h"

/* As a run's failure: its log would fill the disk. No system call has this errno. */
enum {
    LOG_FILLS_DISK = -4100
};

void log_room_reserve(struct audit_writer *audit);
/* Whether the disk is nearly full, and the log has taken more of it than is left. */
bool log_room_runs_out(struct audit_writer *audit);
/* Whether another call may be performed. If it is the log that has no room, that limit is hit. */
bool log_room_admits_call(struct audit_writer *audit);
