/* What the tests of docs/steps.md share. */
#include "tests/e2e/steps.h"

const char *steps_json(const char *run)
{
    struct process *listing = shell("sysgate steps --json %s", run);

    expect_status(listing, 0);
    return listing->out;
}

const char *steps_commands(const char *run)
{
    const json_t *steps = parse_json(steps_json(run));
    const char *commands = "";

    for (size_t i = 0; i < json_array_size(steps); i++)
        commands = formatted("%s%s\n", commands, json_member(json_array_get(steps, i), "command"));
    return commands;
}

struct process *drive(const char *options, const char *lines)
{
    write_file("~/project/driver.py", formatted("import os, subprocess, sys\n"
                                                "def run(*words): return subprocess.call(words)\n"
                                                "def sh(script): return run('bash', '-c', script)\n"
                                                "%s\n",
                                                lines));
    return shell("sysgate run --steps %s -- python3 driver.py", options);
}
