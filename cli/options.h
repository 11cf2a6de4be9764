/* Parses a command's arguments by its table of options. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"
#include "cli/command.h"

#define AUTO_INVOCATION CLEANUP(invocation_free)

/* What a command with `takes_rules` accepts besides its own options, and what every one does. */
extern const struct option_row rule_options[];
extern const struct option_row common_options[];

/* Every option that the command accepts. The caller frees the array. */
const struct option_row **options_of(const struct command *command, size_t *count);

/*
 * `arguments` follow the command's name, end with NULL and must outlive the result. Parsing stops
 * at --help. The caller frees `*out` even on failure.
 */
int options_parse(const struct command *command, char **arguments, struct invocation *out,
                  struct error *error);
void invocation_free(struct invocation *invocation);

/* Where the parser stands after the first part of a command line. */
struct option_position {
    const struct option_row *awaited; /* the option whose value comes next, or NULL */
    size_t operand_count;
    bool options_ended;
};

struct option_position options_position(const struct command *command, char **arguments);

static inline bool option_value_is_optional(const struct option_row *row)
{
    return row->value && row->value[0] == '[';
}
