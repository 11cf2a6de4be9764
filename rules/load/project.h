/* Changes the project's sysgate.ini without a gap in its trust, or the user's rules file. */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"
#include "base/error.h"
#include "rules/statement.h"

struct project_file {
    char *path;  /* by which the trust list knows it */
    char *real;  /* past any link; NULL if the file is absent */
    char *draft; /* out of a run's reach, like the file itself */
    char *seal;  /* NULL if the file is absent, or is the user's */
    bool needs_trust;
    struct stat status;
    struct buffer text;
};

#define AUTO_PROJECT_FILE CLEANUP(project_file_close)

/* Succeeds if the file can be replaced: it is absent, or `text` is the very bytes that are trusted.
 */
int project_file_open(struct project_file *file, const struct ruleset *ruleset,
                      enum source_role role, struct error *error);
/* Replaces the file with `text` and trusts that. Hold trust_lock() from before the open. */
int project_file_save(const struct project_file *file, struct error *error);
void project_file_close(struct project_file *file);
