/* A question as a person sees it and answers it. */
#include "supervisor/prompt/screen.h"

#include <sys/param.h>

#include "audit/entry.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"

#define BOLD "\033[1m"
#define YELLOW "\033[1;33m"
#define PLAIN "\033[0m"
#define GAP "..."
/* Sets a continued line apart, so that a name cannot pass for a line of sysgate's own. */
#define INDENT "  | "

enum {
    FEWEST_COLUMNS = 16,
    WIDEST_HEADING = 80,
    SUBJECT_LINES = 4,
    RULE_LINES = 3,
    STACK_LINES = 4,
    CHANGE_LINES = 10,
    FRAMES_IN_LINE = 3,
    WIDEN_KEY = 'w',
};

static const char *const wishes[KIND_COUNT] = {
    [KIND_READ] = "read",          [KIND_WRITE] = "write",      [KIND_EXEC] = "execute",
    [KIND_CONNECT] = "connect to", [KIND_LISTEN] = "listen on", [KIND_DELETE] = "delete",
    [KIND_COMMAND] = "run",        [KIND_REQUEST] = "",         [KIND_SIGN] = "sign for",
};

static const struct answer_key {
    char key;
    const char *label;
    enum choice choice;
    enum answer_scope scope;
} keys[] = {
    {'y', "[y] once", CHOICE_ALLOW, SCOPE_ONCE},
    {'r', "[r] this run", CHOICE_ALLOW, SCOPE_RUN},
    {'a', "[a] always", CHOICE_ALLOW, SCOPE_ALWAYS},
    {'e', "[e] everywhere", CHOICE_ALLOW, SCOPE_EVERYWHERE},
    {WIDEN_KEY, .label = "[w] widen"},
    {'n', "[n] deny", CHOICE_DENY, SCOPE_RUN},
    {'k', "[k] kill", CHOICE_KILL, SCOPE_ONCE},
};

struct page {
    struct buffer *out;
    size_t columns;
    bool colour;
    size_t lines;
};

static bool is_offered(const struct question *question, const struct answer_key *key)
{
    if (key->key == WIDEN_KEY)
        return question->width_count > 1;
    if (key->scope == SCOPE_EVERYWHERE)
        return question->may_keep_everywhere;
    return key->scope != SCOPE_ALWAYS || question->may_keep;
}

static const char *lasting_keys(const struct question *question)
{
    if (question->may_keep_everywhere)
        return question->may_keep ? "[r], [a] and [e] allow: " : "[r] and [e] allow: ";
    return question->may_keep ? "[r] and [a] allow: " : "[r] allows: ";
}

/* Terminals disagree on the width of what is not ASCII, so it counts as the most that it can be. */
static size_t cells_of(char byte)
{
    return (byte & 0x80) == 0 ? 1 : (byte & 0x40) ? 2 : 0;
}

/* How many bytes from the start of `text` fit. */
static size_t fitting_head(const char *text, size_t cells)
{
    size_t length = 0;

    for (; text[length] && cells_of(text[length]) <= cells; length++)
        cells -= cells_of(text[length]);
    return length;
}

/* The longest end of `text` that fits. */
static const char *fitting_tail(const char *text, size_t cells)
{
    const char *tail = text + strlen(text);

    for (; tail > text && cells_of(tail[-1]) <= cells; tail--)
        cells -= cells_of(tail[-1]);
    while (cells_of(*tail) == 0)
        tail++;
    return tail;
}

/* A text that is too long loses its middle, since the end of a path or a host says the most. */
static void add_shortened(struct buffer *out, const char *text, size_t cells)
{
    AUTO_BUFFER struct buffer escaped = {0};

    text_escape(&escaped, text);
    text = buffer_text(&escaped);
    if (fitting_head(text, cells) == escaped.length) {
        buffer_add_text(out, text);
        return;
    }
    cells -= strlen(GAP);
    buffer_add(out, text, fitting_head(text, cells / 2));
    buffer_add_text(out, GAP);
    buffer_add_text(out, fitting_tail(text, cells - cells / 2));
}

static void add_line(struct page *page, const char *style, const char *indent, const char *text,
                     size_t length)
{
    bool styled = page->colour && style;

    buffer_format(page->out, "%s%s%.*s%s\r\n", indent, styled ? style : "", (int)length, text,
                  styled ? PLAIN : "");
    page->lines++;
}

static void add_wrapped(struct page *page, const char *style, const char *text)
{
    for (const char *indent = ""; *text; indent = INDENT) {
        size_t length = fitting_head(text, page->columns - strlen(indent));

        add_line(page, style, indent, text, length);
        text += length;
    }
}

/* Adds the program's `text` between words of our own, shortened to about so many lines. */
static void add_sentence(struct page *page, const char *style, size_t lines, const char *before,
                         const char *text, const char *after)
{
    AUTO_BUFFER struct buffer sentence = {0};
    size_t room = page->columns + (lines - 1) * (page->columns - strlen(INDENT) - 1);
    size_t own = strlen(before) + strlen(after);

    buffer_add_text(&sentence, before);
    add_shortened(&sentence, text, MAX(room, own + FEWEST_COLUMNS) - own);
    buffer_add_text(&sentence, after);
    add_wrapped(page, style, buffer_text(&sentence));
}

static void add_heading(struct page *page, const struct question *question)
{
    static const char title[] = "-- sysgate asks ";
    long long seconds = MAX(question->deadline - clock_milliseconds() + 999, 0) / 1000;
    AUTO_FREE char *countdown = must_format(" denies in %lld s", seconds);
    AUTO_BUFFER struct buffer line = {0};
    size_t columns = MIN(page->columns, WIDEST_HEADING);

    if (strlen(title) + strlen(countdown) <= columns)
        buffer_add_text(&line, title);
    while (line.length + strlen(countdown) < columns)
        buffer_add_byte(&line, '-');
    buffer_add_text(&line, countdown);
    add_wrapped(page, YELLOW, buffer_text(&line));
}

static void add_wish(struct page *page, const struct question *question)
{
    const char *wish = wishes[question->kind]; /* a request's method is its verb */
    AUTO_FREE char *before = must_format("wants to %s%s", wish, *wish ? " " : "");
    AUTO_BUFFER struct buffer after = {0};

    buffer_add_text(&after, "   (");
    add_shortened(&after, question->by_default ? "no rule" : question->rule, page->columns / 2);
    buffer_add_text(&after, ")");
    add_sentence(page, BOLD, SUBJECT_LINES, before, question->shown, buffer_text(&after));
}

/* One line for each object on the way to the call, since which library made it matters most. */
static void add_stack(struct page *page, const char *stack)
{
    struct cursor cursor = scan_array((struct span){stack, strlen(stack)});
    AUTO_ENTRY_FRAME struct entry_frame frame = {0};
    bool more = entry_next_frame(&cursor, &frame);

    for (size_t lines = 0; more && lines < STACK_LINES; lines++) {
        AUTO_FREE char *object = must_copy(buffer_text(&frame.object));
        AUTO_BUFFER struct buffer line = {0};

        buffer_add_text(&line, path_base_name(object));
        for (size_t named = 0; more && text_equal(object, buffer_text(&frame.object));
             more = entry_next_frame(&cursor, &frame))
            if (frame.function.length && named++ < FRAMES_IN_LINE)
                buffer_format(&line, "%s%s", named == 1 ? ": " : " < ", frame.function.data);
        add_sentence(page, NULL, 1, lines ? "  from " : "  in   ", buffer_text(&line), "");
    }
}

/* Nothing is cut from the middle of a line, where a command could hide: what does not fit is owned
 * up to. */
static void add_change(struct page *page, const struct question *question)
{
    AUTO_FREE char *copy = must_copy(question->change);
    size_t end, unseen = 0;

    add_sentence(page, NULL, 2, "", question->reason, ":");
    end = page->lines + CHANGE_LINES;
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        AUTO_BUFFER struct buffer shown = {0};

        if (!strchr("+-#", *line) || !*line)
            continue;
        text_escape(&shown, line);

        const char *text = shown.data;
        for (size_t length; *text && page->lines < end; text += length) {
            length = fitting_head(text, page->columns - strlen(INDENT));
            add_line(page, NULL, INDENT, text, length);
        }
        unseen += *text != '\0';
    }
    if (unseen) {
        AUTO_FREE char *rest = must_format(
            "%zu more not shown; [n] holds the change, and sysgate apply shows all of it", unseen);

        add_wrapped(page, YELLOW, rest);
    }
}

static void add_keys(struct page *page, const struct question *question)
{
    AUTO_BUFFER struct buffer line = {0};

    for (const struct answer_key *key = keys; key < keys + COUNT_OF(keys); key++) {
        if (!is_offered(question, key))
            continue;
        if (line.length + strlen("  ") + strlen(key->label) > page->columns) {
            add_line(page, YELLOW, "", line.data, line.length);
            buffer_truncate(&line, 0);
        }
        buffer_format(&line, "%s%s", line.length ? "  " : "", key->label);
    }
    add_line(page, YELLOW, "", line.data, line.length);
}

size_t screen_draw(struct buffer *out, const struct question *question, size_t width,
                   size_t columns, bool colour)
{
    struct page page = {out, MAX(columns, FEWEST_COLUMNS), colour, 0};

    add_heading(&page, question);
    add_sentence(&page, NULL, 1, "", question->lineage, "");
    if (question->shown_folder)
        add_sentence(&page, BOLD, RULE_LINES, "started in ", question->shown_folder, "");
    add_wish(&page, question);
    if (text_equal(question->rule, RULE_UNSAVED))
        add_wrapped(&page, BOLD, UNSAVED_WARNING);
    if (question->change)
        add_change(&page, question);
    else if (question->reason)
        add_sentence(&page, NULL, RULE_LINES, "why it asks: ", question->reason, "");
    if (question->warning)
        add_sentence(&page, YELLOW, RULE_LINES, "careful: ", question->warning,
                     question->kind != KIND_CONNECT  ? ""
                     : question->may_keep            ? "; [a] allows that in every later run"
                     : question->may_keep_everywhere ? "; [e] allows that in every later run"
                                                     : "");
    if (question->stack)
        add_stack(&page, question->stack);
    if (question->earlier)
        add_sentence(&page, NULL, 1, "earlier it tried to ", question->earlier, " (denied)");
    if (width < question->width_count)
        add_sentence(&page, width ? BOLD : NULL, RULE_LINES, lasting_keys(question),
                     question->widths[width], "");
    if (question->shown_folder && (question->may_keep || question->may_keep_everywhere))
        add_wrapped(&page, NULL, "a rule that is kept holds for what starts in other folders too");
    if (question->in_session)
        add_wrapped(&page, NULL, "[r] and [n] hold for the later commands of this session too");
    add_keys(&page, question);
    return page.lines;
}

bool screen_press(const struct question *question, char key, struct answer *answer)
{
    for (const struct answer_key *row = keys; row < keys + COUNT_OF(keys); row++) {
        if (row->key != key || !is_offered(question, row))
            continue;
        if (key == WIDEN_KEY) {
            answer->width = (answer->width + 1) % question->width_count;
            return false;
        }
        answer->choice = row->choice;
        answer->scope = row->scope;
        if (row->choice != CHOICE_ALLOW || row->scope == SCOPE_ONCE)
            answer->width = 0;
        return true;
    }
    return false;
}
