/* Starts the keeper and the command, and turns this process into their supervisor. */
#pragma once

#include "supervisor/run/command.h"
#include "supervisor/run/run.h"

/* Call it before opening anything. A closed standard descriptor stays closed for the command. */
void spawn_take_stock(struct inheritance *inheritance);
/* Call it before starting any other process, which would keep a cgroup from being divided. */
int spawn_prepare_limits(const struct run *run, struct error *error);
/* Whether the command will have a pty in place of the real terminal. */
bool spawn_has_pty(const struct run *run);

/* Returns the wire to the keeper. From then on every signal is blocked in this process. */
int spawn(struct run *run, const struct inheritance *inheritance, struct error *error);
/* Returns once the command is confined, and waiting in its first trapped call. */
int spawn_await(const struct run *run, int wire, struct error *error);
