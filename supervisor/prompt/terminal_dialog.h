/* Asks the prompt queue's questions on the real terminal, one at a time. Callers hold the relay's
 * lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum stage {
    STAGE_IDLE,
    STAGE_SETTLING, /* output is held; keys still go to the program, until there is a pause */
    STAGE_SHOWING,
};

/* `exposed` if the program's output can reach the terminal another way, through a pipe. */
void dialog_prepare(bool exposed);
enum stage dialog_stage(void);
/* The prompt queue has rung. */
void dialog_refresh(void);
/* Does what is due, and returns whether more will be. */
bool dialog_advance(bool foreground);
/* Takes input while a question shows, and returns whether there was any. */
bool dialog_read(void);
void dialog_resize(void);
/* Takes the question off the terminal. If it still waits, it will be shown again. */
void dialog_dismiss(void);
