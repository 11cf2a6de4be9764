/* The tools: what each takes, and the job that it starts or turns to. */
#pragma once

#include "mcp/arguments.h"
#include "mcp/job.h"
#include "mcp/request.h"

/* What a call waits for: the end of the job, or sooner its output if there is a deadline. */
struct tool_task {
    struct mcp_job *job; /* held */
    bool owns_job;       /* which is killed if the call is cancelled */
    int64_t deadline;    /* or NEVER */
    const char *until;   /* the output to wait for, or NULL for any; points into the arguments */
};

struct tool {
    const char *name;
    const char *title;
    const char *description;
    const struct tool_argument *arguments;
    bool read_only;
    bool runs_commands; /* and so has the results of mcp/outcome.h */
    /* The arguments have been checked against the table. */
    int (*begin)(json_t *arguments, enum elicit_way way, struct tool_task *task,
                 struct error *error);
};

/* For a tool that has another subcommand do its work. */
int task_start_lookup(struct tool_task *task, const struct words *words, struct error *error);

const struct tool *tool_find(const char *name);
json_t *tools_describe(const struct revision *revision);
/* What a model should know before it uses any of them. */
json_t *tools_instructions(void);
