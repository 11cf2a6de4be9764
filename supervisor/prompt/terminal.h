/*
 * The run's own terminal. When questions may come or output is relayed, the command gets a pty and
 * a thread relays between that and the real terminal, which is then out of the command's reach.
 */
#pragma once

#include <stdbool.h>

/* The device path of sysgate's controlling terminal, or NULL if it has none. */
const char *terminal_outer_path(void);
/* Whether the descriptor leads to that terminal. */
bool terminal_is_outer(int fd);

/* Makes the pty, and returns a descriptor of the command's end. Before the keeper is forked. */
int terminal_create(bool asks);
bool terminal_is_relayed(void);
/* Whether sysgate's job has the real terminal. */
bool terminal_is_foreground(void);

/* Starts the relay and, if it `asks`, attends the prompt queue. `foreground` is where the command's
 * job starts. */
int terminal_start(bool foreground);
/* `report` is told, on any thread, when sysgate's job leaves or comes to the foreground. Or NULL.
 */
void terminal_report_moves(void (*report)(bool foreground, void *context), void *context);
/* Passes on a signal that the real terminal sent: from a key, or for a resize. */
void terminal_signal(int signal_number);
/* Around a stop of sysgate: gives the real terminal back, and takes up the relay again. */
void terminal_pause(void);
void terminal_resume(void);
void terminal_hang_up(void);
/* Puts sysgate in a job of its own, which shows output but never reads a key or asks. */
void terminal_leave_job(void);
/* Once the tree is dead: shows the last output and restores the terminal, if there was a pty. */
void terminal_close(void);
