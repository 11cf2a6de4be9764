/* What --sign, --syslog and --events-fd add to a run. In the order in which a run calls them. */
#pragma once

#include "audit/writer.h"
#include "base/buffer.h"
#include "supervisor/gate/self_protection.h"
#include "supervisor/run/command.h"

/* As typed; each may be NULL. */
struct evidence_options {
    const char *key;
    const char *syslog;
    const char *events_fd;
};

/* Before anything is made. Takes out of `inheritance` what the command must not have. */
int evidence_claim(const struct evidence_options *options, const char *cwd,
                   struct inheritance *inheritance, struct error *error);
void evidence_guard(struct self_protection *guard);
/* After the last fork, and before the start record. */
int evidence_sign(struct audit_writer *audit, struct error *error);
/* Begins to pass the log on, from its first line. */
int evidence_start(struct audit_writer *audit, struct error *error);
/* What the log is signed with, or NULL. */
const struct key *evidence_key(void);
/* In place of the last two, for a run that never started: lets go of the writer. */
void evidence_abandon(void);
/* Once no more calls can be recorded. Adds members for the end record. */
void evidence_settle(struct audit_writer *audit, struct buffer *end);
/* After the end record: passes that on, and says what did not arrive. */
void evidence_finish(struct audit_writer *audit);
