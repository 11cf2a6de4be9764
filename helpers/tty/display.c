/* Follows the program's output for what must be put back after a question. */
#include "helpers/tty/display.h"

#include "base/array.h"
#include "base/text.h"

enum {
    BELL = 0x07,
    CANCEL = 0x18,
    SUBSTITUTE = 0x1a,
    ESCAPE = 0x1b,
};

static void keep(struct display *display, unsigned char byte)
{
    if (display->unfinished_length < LONGEST_SEQUENCE - 1)
        display->unfinished[display->unfinished_length++] = (char)byte;
    display->unfinished[display->unfinished_length] = '\0';
}

static void finish(struct display *display)
{
    display->within = DISPLAY_TEXT;
    display->unfinished_length = 0;
}

static bool names_alternate_screen(const char *modes)
{
    for (char *end; *modes == '?' || *modes == ';'; modes = end) {
        long mode = strtol(modes + 1, &end, 10);

        if (mode == 47 || mode == 1047 || mode == 1049)
            return true;
    }
    return false;
}

static void note_control(struct display *display, unsigned char final)
{
    const char *parameters = display->unfinished + strlen("\033[");

    if ((final == 'h' || final == 'l') && *parameters == '?' && names_alternate_screen(parameters))
        display->alternate = final == 'h';
    if (final == 'u' && strchr("<=>", *parameters))
        display->coded_keys = true;
    if (text_equal(parameters + strspn(parameters, "0123456789;"), "r"))
        snprintf(display->region, sizeof display->region, "%s",
                 *parameters == 'r' ? "" : display->unfinished);
}

/* Terminals have many ways to set colours, so any string counts that is not a title or a link. */
static void note_string(struct display *display)
{
    static const char *const harmless[] = {"]0;", "]1;", "]2;", "]7;", "]8;", "]133;"};

    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        if (text_after(display->unfinished + 1, harmless[i]))
            return;
    display->recoloured = true;
}

static void follow_text(struct display *display, unsigned char byte)
{
    uint32_t character;

    if (byte < 0x80 || byte >= 0xc0)
        finish(display);
    if (byte < 0x80 || (byte < 0xc0 && !display->unfinished_length))
        return;
    keep(display, byte);
    if (text_decode(display->unfinished, display->unfinished_length, &character)) {
        display->recoloured |= character < 0xa0; /* the one-character forms of the same strings */
        finish(display);
    }
}

static void follow_sequence(struct display *display, unsigned char byte)
{
    bool introduces = display->within == DISPLAY_ESCAPE && display->unfinished_length == 1;

    if (byte < ' ')
        return;
    keep(display, byte);
    if (introduces && byte == '[') {
        display->within = DISPLAY_CONTROL;
    } else if (introduces && strchr("]PX^_", byte)) {
        display->within = DISPLAY_STRING;
    } else if (display->within == DISPLAY_CONTROL && byte >= '@') {
        note_control(display, byte);
        finish(display);
    } else if (display->within == DISPLAY_ESCAPE && byte >= '0') {
        finish(display);
    }
}

static void follow(struct display *display, unsigned char byte)
{
    bool in_string = display->within == DISPLAY_STRING;

    if (byte == ESCAPE || byte == CANCEL || byte == SUBSTITUTE || (in_string && byte == BELL)) {
        if (in_string)
            note_string(display);
        finish(display);
        if (byte == ESCAPE) {
            display->within = DISPLAY_ESCAPE;
            keep(display, byte);
        }
    } else if (in_string) {
        keep(display, byte);
    } else if (display->within == DISPLAY_TEXT) {
        follow_text(display, byte);
    } else {
        follow_sequence(display, byte);
    }
}

void display_follow(struct display *display, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        follow(display, (unsigned char)bytes[i]);
}
