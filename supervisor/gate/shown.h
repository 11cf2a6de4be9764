/* A command as notices and questions show it. Rules and remembered answers go by the real one. */
#pragma once

#include "base/buffer.h"

struct audit_writer;

/* The command as a rule would name it, with its credentials masked. The caller frees it. */
char *shown_command(const struct audit_writer *audit, char *const *argv, const char *folder);
/* Masks, in place, arguments that each end with a NUL. `audit` is the run's writer. */
void shown_arguments(struct buffer *arguments, const void *audit);
/* "METHOD HOST/PATH" with its credentials masked. The caller frees it. */
char *shown_request(const struct audit_writer *audit, const char *request);
