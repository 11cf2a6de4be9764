/* A subcommand: its options as a table, from which parsing and help both derive. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "rules/load.h"

#define SYSGATE_VERSION "0.1.0"

/* A `value` written as "[=all]" is optional: it needs the "=", and without one it is "". */
struct option_row {
    const char *name;  /* without dashes; NULL ends a table */
    char letter;       /* or 0 */
    const char *value; /* what help calls the value, or NULL for a switch */
    const char *help;
};

/* What was typed. */
struct invocation {
    struct rule_flag *options; /* in order, by long name; a switch has the value "" */
    size_t option_count;
    char **operands; /* ends with NULL */
    size_t operand_count;
    struct rule_request rules; /* for a command that takes rules */
};

struct command {
    const char *name;
    const char *operands; /* for help: "[RUN]" */
    const char *summary;
    const char *example;
    const struct option_row *options; /* may be NULL */
    size_t least_operands;
    size_t most_operands;
    bool takes_rules;   /* also accepts -r, --base, --include, -w, --allow and the like */
    bool takes_command; /* options end at the first operand */
    int (*run)(const struct invocation *invocation); /* returns the exit status */
};

/* The last value given for the option, or NULL. */
const char *option_value(const struct invocation *invocation, const char *name);
bool option_given(const struct invocation *invocation, const char *name);

extern const struct command command_run;
extern const struct command command_observe;
extern const struct command command_agent;
extern const struct command command_attach;
extern const struct command command_runs;
extern const struct command command_sessions;
extern const struct command command_steps;
extern const struct command command_log;
extern const struct command command_report;
extern const struct command command_diff;
extern const struct command command_undo;
extern const struct command command_apply;
extern const struct command command_verify;
extern const struct command command_export;
extern const struct command command_learn;
extern const struct command command_gc;
extern const struct command command_init;
extern const struct command command_trust;
extern const struct command command_check;
extern const struct command command_explain;
extern const struct command command_keygen;
extern const struct command command_doctor;
extern const struct command command_mcp;
extern const struct command command_completion;
