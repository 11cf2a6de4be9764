/* The command's pty, from sysgate's end. Callers hold the relay's lock, but where it says not. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <termios.h>

#include "base/buffer.h"

/* Makes it like the real terminal, and returns a new descriptor of the command's end. */
int inner_open(void);
int inner_master(void);
/* Becomes readable when the program may have set the modes. inner_modes_seen() clears it. */
int inner_modes_bell(void);
void inner_modes_seen(void);
void inner_hang_up(void);

struct termios inner_modes(void);
/* Whether the program reads in other modes than those that it was given. */
bool inner_has_own_modes(void);
/* If it does not, gives it the real terminal's present modes. */
void inner_copy_modes(void);
/* These two need no lock. A changed size sends SIGWINCH. */
void inner_copy_size(unsigned short rows_short);
void inner_signal(int signal_number);

/* Whether a thread is waiting in read(). One that waits in poll() cannot be seen. */
bool inner_has_reader(void);
bool inner_has_unread_input(void);
/* Input for the program. `echoed` if the real terminal has shown it already. */
void inner_type(const char *bytes, size_t length, bool echoed);
/* Passes on input that the pty had no room for, and returns whether some still waits. */
bool inner_is_congested(void);
/* Removes the input that nobody read, and adds it to `out`. */
void inner_take_back(struct buffer *out);

/* Fetches some of the program's output; false if there is none. inner_show() then writes it. */
bool inner_fetch(void);
void inner_show(void);
/* Whether inner_fetch() must be called again soon, though the program write no more. */
bool inner_awaits_rest(void);
/* Shows what the output's filter has kept back. */
void inner_end_output(void);
