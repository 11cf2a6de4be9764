/* Puts lines of text together. */
#include "tools/report/screen.h"

#include <inttypes.h>

#include "tools/log/view.h"
#include "tools/report/places.h"
#include "tools/report/processes.h"

enum {
    NAME_WIDTH = 50,
    ROOM_FOR_REST = sizeof " and 99999 more" - 1,
};

void screen_end_line(struct report_text *screen, const char *colour)
{
    bool coloured = colour && screen->style->colour;

    buffer_add_text(screen->out, coloured ? colour : "");
    view_add_within(screen->out, buffer_text(screen->line),
                    screen->style->all ? SIZE_MAX : SCREEN_WIDTH);
    buffer_add_text(screen->out, coloured ? "\033[0m\n" : "\n");
    buffer_truncate(screen->line, 0);
    screen->line_count++;
    report_spill(screen->style, screen->out);
}

void screen_add_name(struct report_text *screen, const char *name)
{
    AUTO_BUFFER struct buffer word = {0};

    place_add_short(screen->report, name, &word);

    const char *shown = buffer_text(&word);
    if (!screen->style->all && word.length > NAME_WIDTH) {
        buffer_add_text(screen->line, "...");
        for (shown += word.length - NAME_WIDTH + strlen("..."); (*shown & 0xc0) == 0x80;)
            shown++;
    }
    buffer_add_text(screen->line, shown);
}

bool screen_try_name(struct report_text *screen, const char *separator, const char *name)
{
    size_t before = screen->line->length;

    buffer_add_text(screen->line, separator);
    screen_add_name(screen, name);
    if (screen->line->length + ROOM_FOR_REST <= SCREEN_WIDTH)
        return true;
    buffer_truncate(screen->line, before);
    return false;
}

void screen_add_title(struct report_text *screen, const struct reported_process *process,
                      size_t width)
{
    AUTO_BUFFER struct buffer title = {0};

    process_add_title(screen->report, process, &title);
    view_add_within(screen->line, buffer_text(&title), screen->style->all ? SIZE_MAX : width);
}

void screen_add_count(struct report_text *screen, uint64_t count, const char *one, const char *many)
{
    buffer_format(screen->line, "%" PRIu64 " %s", count, count == 1 ? one : many);
}
