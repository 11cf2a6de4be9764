/* A step, for people and as JSON. */
#include "tools/steps/table.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "tools/log/view.h"

#define BOLD "\033[1m"
#define DIM "\033[2m"
#define RED "\033[31m"
#define YELLOW "\033[33m"
#define PLAIN "\033[0m"

#define ROW_FORMAT "%4s  %s%-8s%s  "

enum {
    COMMAND_COLUMN = sizeof "STEP  STATUS    " - 1,
    LABEL_WIDTH = sizeof "overlaps " - 1,
    ROOM_FOR_REST = sizeof " and 9999 more" - 1,
    MOST_COMMAND_LINES = 4,
    MOST_DENIAL_LINES = 3,
};

struct sheet {
    struct buffer *out;
    const struct step_list *list;
    const struct step_style *style;
};

static const char *ink(const struct step_style *style, const char *colour)
{
    return style->colour ? colour : "";
}

void table_add_path(struct buffer *out, const struct step_list *list, const char *path)
{
    const char *in_workspace =
        list->workspace && *list->workspace ? path_beneath(path, list->workspace) : NULL;
    const char *in_home = list->home && *list->home ? path_beneath(path, list->home) : NULL;

    buffer_add_text(out, in_workspace ? "./" : in_home ? "~/" : "");
    buffer_add_text(out, in_workspace ?: in_home ?: path);
}

void table_add_heading(struct buffer *out, const struct step_style *style)
{
    buffer_format(out, "%s" ROW_FORMAT "COMMAND%s\n", ink(style, BOLD), "STEP", "", "STATUS", "",
                  ink(style, PLAIN));
}

static size_t count_characters(const char *text)
{
    size_t count = 0;

    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

/* How many bytes of the valid text go on a line of `width`, which ends at a blank if it can. */
static size_t fitting(const char *text, size_t width)
{
    size_t length = 0, after_blank = 0;

    for (size_t used = 0, bytes; text[length] && text[length] != '\n'; length += bytes) {
        used += view_columns(text + length, &bytes);
        if (used > width)
            return after_blank ?: length;
        if (text[length] == ' ' && used > width / 2)
            after_blank = length + 1;
    }
    return length;
}

/* Further lines have a mark in the margin, so that none can pass for a step or a note of ours. */
static void add_command(const struct sheet *sheet, const char *command)
{
    const struct step_style *style = sheet->style;
    AUTO_BUFFER struct buffer safe = {.limit = VIEW_LINE_LIMIT};

    text_escape_lines(&safe, command);
    for (char *tab = safe.data; tab && (tab = strchr(tab, '\t'));)
        *tab = ' ';

    const char *rest = buffer_text(&safe) + strspn(buffer_text(&safe), " \n");
    for (size_t line = 0; !line || *rest; line++) {
        size_t length = fitting(rest, style->all ? SIZE_MAX : style->width - COMMAND_COLUMN);

        if (line)
            buffer_format(sheet->out, "%*s", COMMAND_COLUMN, "| ");
        if (!style->all && line == MOST_COMMAND_LINES - 1 && rest[length] && rest[length + 1]) {
            buffer_format(sheet->out, "... and %zu more characters\n", count_characters(rest));
            return;
        }
        buffer_add(sheet->out, rest, length - (length && rest[length - 1] == ' '));
        buffer_add_byte(sheet->out, '\n');
        rest += length + (rest[length] == '\n');
    }
}

static void add_title(const struct sheet *sheet, const struct listed_step *step)
{
    AUTO_FREE char *title =
        step->state == STEP_MISSING ? must_format("(the log of run %s is gone)", step->run.text)
        : step->kind == STEP_HOUSEKEEPING ? must_format("(housekeeping) %s", step->command)
                                          : must_copy(step->command);
    bool failed = step->state == STEP_CRASHED || (step->exit.is_set && step->exit.value);
    char number[24], status[32] = "-";

    snprintf(number, sizeof number, "%zu", step->number);
    if (step->signal.is_set)
        snprintf(status, sizeof status, "sig %" PRId64, step->signal.value);
    else if (step->exit.is_set)
        snprintf(status, sizeof status, "exit %" PRId64, step->exit.value);
    else if (step->state != STEP_FINISHED)
        snprintf(status, sizeof status, "%s", step_state_name(step->state));
    buffer_format(sheet->out, ROW_FORMAT, number, ink(sheet->style, failed ? RED : ""), status,
                  ink(sheet->style, failed ? PLAIN : ""));
    add_command(sheet, title);
}

static size_t room_for_note(const struct sheet *sheet)
{
    return sheet->style->all ? SIZE_MAX : sheet->style->width - COMMAND_COLUMN - LABEL_WIDTH;
}

static void add_label(const struct sheet *sheet, const char *label, const char *colour)
{
    buffer_format(sheet->out, "%*s%s%-*s%s ", COMMAND_COLUMN, "", ink(sheet->style, colour),
                  LABEL_WIDTH - 1, label, ink(sheet->style, PLAIN));
}

/* As many of the names as fit on one line. */
static void add_names(const struct sheet *sheet, const char *label, const char *colour,
                      const struct buffer *names)
{
    size_t room = room_for_note(sheet), used = 0, left = 0;
    AUTO_BUFFER struct buffer safe = {0};

    FOR_EACH_STRING(name, names)
        left++;
    if (!left)
        return;
    add_label(sheet, label, colour);
    FOR_EACH_STRING(name, names) {
        size_t kept = left > 1 ? ROOM_FOR_REST : 0;

        buffer_truncate(&safe, 0);
        size_t width = view_add_within(&safe, name, room - kept) + (used ? strlen(", ") : 0);
        if (used && used + width > room - kept)
            break;
        buffer_format(sheet->out, "%s%s", used ? ", " : "", buffer_text(&safe));
        used += width;
        left--;
    }
    if (left)
        buffer_format(sheet->out, " and %zu more", left);
    buffer_add_byte(sheet->out, '\n');
}

static void add_count(const struct sheet *sheet, const char *label, const char *colour,
                      size_t count, const char *what)
{
    if (!count)
        return;
    add_label(sheet, label, colour);
    buffer_format(sheet->out, "%zu %s%s\n", count, what, count == 1 ? "" : "s");
}

static void add_denials(const struct sheet *sheet, const struct listed_step *step)
{
    size_t left = step->denied + step->would_stop;

    for (size_t i = 0; i < step->denial_count && (sheet->style->all || i < MOST_DENIAL_LINES);
         i++) {
        const struct step_denial *denial = &step->denials[i];
        AUTO_BUFFER struct buffer text = {0};

        buffer_format(&text, "%s%s ", denial->enforced ? "" : "stop ", denial->kind);
        table_add_path(&text, sheet->list, denial->subject);
        if (denial->count > 1)
            buffer_format(&text, " (%zu times)", denial->count);
        add_label(sheet, denial->enforced ? "denied" : "would", denial->enforced ? RED : YELLOW);
        view_add_within(sheet->out, buffer_text(&text), room_for_note(sheet));
        buffer_add_byte(sheet->out, '\n');
        left -= denial->count;
    }
    add_count(sheet, "and", RED, left, "more call");
}

static void add_overlaps(const struct sheet *sheet, const struct listed_step *step)
{
    AUTO_BUFFER struct buffer numbers = {0};

    for (size_t i = 0; i < step->overlap_count; i++) {
        size_t first = step->overlaps[i];

        while (i + 1 < step->overlap_count && step->overlaps[i + 1] == step->overlaps[i] + 1)
            i++;
        buffer_format(&numbers, "%s%zu",
                      numbers.length            ? ""
                      : step->overlap_count > 1 ? "steps "
                                                : "step ",
                      first);
        if (step->overlaps[i] > first)
            buffer_format(&numbers, "-%zu", step->overlaps[i]);
        buffer_add_byte(&numbers, '\0');
    }
    if (step->has_more_overlaps)
        string_list_add(&numbers, "others");
    add_names(sheet, "overlaps", YELLOW, &numbers);
}

static void add_reach(const struct sheet *sheet, const struct listed_step *step)
{
    add_names(sheet, "reached", DIM, &step->hosts);
    if (step->has_more_hosts)
        add_count(sheet, "and over", DIM, STEP_HOST_LIMIT, "host");
    add_denials(sheet, step);
}

void table_add_step(struct buffer *out, const struct step_list *list,
                    const struct listed_step *step, const struct step_changes *changes,
                    const struct step_style *style)
{
    const struct sheet sheet = {out, list, style};

    add_title(&sheet, step);
    if (changes->names.length)
        add_names(&sheet, "changed", DIM, &changes->names);
    else
        add_count(&sheet, "changed", DIM, changes->count, "path");
    add_count(&sheet, "held", YELLOW, step->held, "change");
    add_reach(&sheet, step);
    add_overlaps(&sheet, step);
}

void table_add_rest(struct buffer *out, const struct step_list *list,
                    const struct step_style *style)
{
    if (!list->rest.host_count && !list->rest.denial_count)
        return;
    buffer_format(out, ROW_FORMAT "(the agent itself, outside the steps)\n", "-", "", "-", "");
    add_reach(&(struct sheet){out, list, style}, &list->rest);
}

void table_add_stated(struct buffer *out, const char *key, struct stated number)
{
    if (number.is_set)
        json_add_integer(out, key, number.value);
    else
        json_add_raw(out, key, "null");
}

static void add_denials_json(struct buffer *out, const struct listed_step *step)
{
    json_begin_array(out, "denials");
    for (size_t i = 0; i < step->denial_count; i++) {
        const struct step_denial *denial = &step->denials[i];

        json_begin_object(out, NULL);
        json_add_text(out, "kind", denial->kind);
        json_add_text(out, "subject", denial->subject);
        json_add_text(out, "rule", denial->rule);
        json_add_integer(out, "count", (int64_t)denial->count);
        json_end_object(out);
    }
    json_end_array(out);
}

void table_add_json(struct buffer *out, const struct listed_step *step,
                    const struct step_changes *changes)
{
    json_begin_object(out, NULL);
    table_add_stated(out, "step", (struct stated){step->number, (int64_t)step->number});
    json_add_text(out, "command", step->command);
    json_add_text(out, "kind", step->number ? step_kind_name(step->kind) : "outside");
    json_add_text(out, "run", *step->run.text ? step->run.text : NULL);
    json_add_text(out, "state", step_state_name(step->state));
    table_add_stated(out, "exit", step->exit);
    table_add_stated(out, "signal", step->signal);
    json_add_text(out, "started", *step->started ? step->started : NULL);
    json_add_text(out, "ended", *step->ended ? step->ended : NULL);
    table_add_stated(out, "changed", (struct stated){changes->is_known, (int64_t)changes->count});
    json_add_integer(out, "held", (int64_t)step->held);
    json_add_integer(out, "denied", (int64_t)step->denied);
    json_add_integer(out, "would_stop", (int64_t)step->would_stop);
    add_denials_json(out, step);
    json_begin_array(out, "hosts");
    FOR_EACH_STRING(host, &step->hosts)
        json_add_text(out, NULL, host);
    json_end_array(out);
    json_begin_array(out, "overlaps");
    for (size_t i = 0; i < step->overlap_count; i++)
        json_add_integer(out, NULL, (int64_t)step->overlaps[i]);
    json_end_array(out);
    json_end_object(out);
}
