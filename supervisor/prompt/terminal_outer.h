/* The real terminal: its modes, and who has it. Callers hold the relay's lock. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <termios.h>

#define LEAVE_ALTERNATE_SCREEN "\033[?1049l"

enum {
    /* Asks for the answerback, the one reply that a terminal sends as if it were typed. */
    ENQUIRY = 0x05
};

/* Returns a non-blocking descriptor, which stays open. Call it before the keeper is forked. */
int outer_open(void);
int outer_descriptor(void);
/* Zeroed if the terminal is gone. */
struct termios outer_modes(void);
struct winsize outer_size(void);
bool modes_read_alike(const struct termios *a, const struct termios *b);

/* Makes input raw. Output is processed as before, for others who write to the terminal. */
void outer_take(void);
bool outer_is_taken(void);
/* Undoes that, unless someone else has set the modes since. */
void outer_release(void);

/* Runs that share a terminal take turns to ask: flock() on it, without waiting. */
bool outer_lock(int operation);
/* Whether sysgate has the alternate screen up, for outer_rescue(). */
void outer_note_covered(bool covered);
/* For the keeper: undoes whatever a dead supervisor left behind. */
void outer_rescue(void);

/* Lets whoever reads the other side see its end. What is written from now on is dropped. */
void outer_let_go(void);

/* The bytes reach the terminal as they are, though it turns "\n" into "\r\n". */
void outer_write(const char *bytes, size_t length);
/* Puts input back for the next reader. False if the kernel forbids that. */
bool outer_unread(const char *bytes, size_t length);
