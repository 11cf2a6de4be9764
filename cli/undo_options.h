/* The options of run and observe that are about undo. */
#pragma once

#include "cli/command.h"
#include "supervisor/snapshot/options.h"

/* clang-format off */
#define UNDO_OPTION_ROWS \
    {"no-undo", 0, NULL, "save nothing for diff and undo"}, \
    {"revert-on-failure", 0, NULL, "undo the run's changes if the command fails"}, \
    {"undo-max-file", 0, "SIZE", "copy no larger file for undo (default: any that fits)"}, \
    {"undo-max-total", 0, "SIZE", "save no more than this for undo (default: all that fits)"}, \
    {"allow-unsaved", 0, NULL, "let the run destroy files that undo cannot save, unasked"}
/* clang-format on */

int undo_options_read(const struct invocation *invocation, struct undo_options *out,
                      struct error *error);
