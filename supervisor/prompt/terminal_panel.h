/* Puts a question on the real terminal, whatever state the program left that in, and takes it off.
 */
#pragma once

#include "supervisor/prompt/question.h"
#include "supervisor/prompt/terminal_follower.h"

enum panel_placement {
    PLACED_BELOW, /* under the cursor, for a program that prints lines */
    PLACED_APART, /* on the alternate screen, which leaves the program's as it was */
    PLACED_OVER,  /* over the foot of the program's own alternate screen */
};

struct panel {
    const struct display_state *display;
    enum panel_placement placement;
    size_t top; /* the highest row that has been drawn over */
};

void panel_open(struct panel *panel, const struct display_state *display, bool prints_lines);
/* Says that a question is coming. */
void panel_warn(struct panel *panel);
/* Paints the `whole` question, or only the line with the countdown. */
void panel_paint(struct panel *panel, const struct question *question, size_t width, bool whole);
void panel_close(const struct panel *panel);
