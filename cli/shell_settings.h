/* Turns the environment of sysgate-sh into an invocation of "sysgate run". */
#pragma once

#include "cli/options.h"

#define SHELL_VARIABLE "SYSGATE_SHELL"

struct shell_settings {
    struct invocation invocation;

    /* Private: what the invocation points into. */
    char **words;
    size_t word_count;
    char *project;
    char *decider;
};

#define AUTO_SHELL_SETTINGS CLEANUP(shell_settings_free)

/* `command` ends with NULL. The caller frees the settings even on failure. */
int shell_settings_read(struct shell_settings *settings, char **command, struct error *error);
void shell_settings_free(struct shell_settings *settings);

/* For the other commands that take rules: says which of those variables are set in vain. */
void shell_settings_mention(void);
