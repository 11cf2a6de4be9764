/* Puts a question on the real terminal, and takes it off. */
#include "supervisor/prompt/terminal_panel.h"

#include <sys/param.h>

#include "supervisor/prompt/screen.h"
#include "supervisor/prompt/terminal_outer.h"

/* Ends any sequence or string, and leaves VT52 mode, printing and synchronized output. */
#define REGAIN "\030\033\\\033<\033[4i\033[?2026l"
/* These two cover the cursor's place, the colours and the character sets. */
#define SAVE "\0337"
#define RESTORE "\0338"
#define NO_MARGINS "\033[?69l\033[r"
#define PLAIN_TEXT "\033[0m\033(B\017"
#define WHITE_ON_BLACK "\033[38;2;255;255;255m\033[48;2;0;0;0m"
#define LINE_DOWN "\033D"
#define ERASE_BELOW "\033[J"
#define ENTER_ALTERNATE_SCREEN "\033[?1049h"
#define PUSH_PLAIN_KEYS "\033[>0u"
#define POP_KEYS "\033[<u"

enum {
    USUAL_ROWS = 24,
    USUAL_COLUMNS = 80,
    FEWEST_ROWS_TO_SHARE = 16,
};

static struct winsize known_size(void)
{
    struct winsize size = outer_size();

    return size.ws_row && size.ws_col ? size : (struct winsize){USUAL_ROWS, USUAL_COLUMNS, 0, 0};
}

void panel_open(struct panel *panel, const struct display_state *display, bool prints_lines)
{
    static const char *const openings[] = {
        [PLACED_BELOW] = SAVE,
        [PLACED_APART] = ENTER_ALTERNATE_SCREEN,
        [PLACED_OVER] = SAVE,
    };
    AUTO_BUFFER struct buffer out = {0};
    bool shares = prints_lines && !*display->region && known_size().ws_row >= FEWEST_ROWS_TO_SHARE;

    *panel = (struct panel){display, shares ? PLACED_BELOW : PLACED_APART, SIZE_MAX};
    if (display->alternate)
        panel->placement = PLACED_OVER;
    outer_note_covered(panel->placement == PLACED_APART);
    buffer_format(&out, REGAIN "%s%s", openings[panel->placement],
                  display->coded_keys ? PUSH_PLAIN_KEYS : "");
    outer_write(out.data, out.length);
}

static size_t first_row(const struct panel *panel, size_t lines)
{
    size_t rows = known_size().ws_row;

    return panel->placement == PLACED_OVER && rows > lines ? rows - lines + 1 : 1;
}

/* Scrolls first, so that the saved place of the cursor stays true. */
static void make_room(struct buffer *out, size_t lines)
{
    buffer_add_text(out, RESTORE);
    for (size_t i = 0; i < lines; i++)
        buffer_add_text(out, LINE_DOWN);
    buffer_format(out, "\033[%zuA" SAVE, lines);
}

/* `text` is the start of so many lines. Unless it is the `whole` of them, the rest stays. */
static void paint(struct panel *panel, const char *text, size_t length, size_t lines, bool whole)
{
    AUTO_BUFFER struct buffer out = {0};
    const char *erase = whole ? ERASE_BELOW : "";

    buffer_add_text(&out, REGAIN NO_MARGINS);
    if (panel->placement == PLACED_BELOW) {
        make_room(&out, lines);
        buffer_format(&out, PLAIN_TEXT "\r\n%s", erase);
    } else {
        panel->top = MIN(panel->top, first_row(panel, lines));
        buffer_format(&out, PLAIN_TEXT "\033[%zuH%s\033[%zuH", panel->top, erase,
                      first_row(panel, lines));
    }
    if (panel->display->recoloured)
        buffer_add_text(&out, WHITE_ON_BLACK);
    buffer_add(&out, text, length);
    outer_write(out.data, out.length);
}

void panel_warn(struct panel *panel)
{
    static const char warning[] = "-- one moment --";

    paint(panel, warning, strlen(warning), 1, true);
}

void panel_paint(struct panel *panel, const struct question *question, size_t width, bool whole)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *no_colour = getenv("NO_COLOR");
    bool colour = !(no_colour && *no_colour) && !panel->display->recoloured;
    size_t lines = screen_draw(&text, question, width, known_size().ws_col, colour);

    paint(panel, text.data, whole ? text.length - strlen("\r\n") : strcspn(text.data, "\r"), lines,
          whole);
}

void panel_close(const struct panel *panel)
{
    const struct display_state *display = panel->display;
    AUTO_BUFFER struct buffer out = {0};

    if (panel->placement == PLACED_BELOW)
        buffer_add_text(&out, RESTORE PLAIN_TEXT "\r\n" ERASE_BELOW);
    else
        buffer_format(&out, PLAIN_TEXT "\033[%zuH" ERASE_BELOW, panel->top);
    buffer_add_text(&out, display->coded_keys ? POP_KEYS : "");
    if (*display->region)
        buffer_format(&out, "\033[%sr", display->region);
    buffer_add_text(&out, panel->placement == PLACED_APART ? LEAVE_ALTERNATE_SCREEN : RESTORE);
    buffer_add(&out, display->unfinished, display->unfinished_length);
    outer_write(out.data, out.length);
    outer_note_covered(false);
}
