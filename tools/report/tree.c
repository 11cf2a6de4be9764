/* Draws the process tree. Where it does not fit, the processes that did most get the room. */
#include <inttypes.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/string_list.h"
#include "tools/report/processes.h"
#include "tools/report/screen.h"

enum {
    DEEPEST_INDENT = 12,
    TITLE_WIDTH = 44,
    FRAME_LINES = 2, /* the heading, and the count of what is left out */
    LEAST_INTEREST = LISTED_EFFECTS + 1,
};

static const char *const labels[] = {
    [EFFECT_DENIED] = "denied",       [EFFECT_WOULD_STOP] = "would stop",
    [EFFECT_CONTACTED] = "contacted", [EFFECT_LISTENED] = "listened",
    [EFFECT_CHANGED] = "changed",     [EFFECT_DELETED] = "deleted",
    [EFFECT_READ] = "read",           [EFFECT_RAN] = "ran",
    [EFFECT_SYSTEM] = "system",       [EFFECT_FAILED] = "failed",
    [EFFECT_TEMPORARY] = "temp",      [EFFECT_REQUESTED] = "requested",
};

/* A process's title already says what it ran. */
static bool has_line(const struct report_text *screen, const struct reported_process *process,
                     enum effect effect)
{
    return process->counts[effect] > (effect == EFFECT_RAN && !screen->style->all ? 1 : 0);
}

/* A fork that only got ready for its exec, and has nothing to show. */
static bool is_passage(const struct reported_process *process)
{
    if (process->command || process->suspect || process->orphan || !process->successor ||
        process->first_child != process->successor || process->successor->next_sibling)
        return false;
    for (enum effect effect = 0; effect < LISTED_EFFECTS; effect++)
        if (process->counts[effect])
            return false;
    return true;
}

static size_t depth_of(const struct reported_process *process)
{
    size_t depth = 0;

    while ((process = process->parent) && depth < DEEPEST_INDENT)
        depth += !is_passage(process);
    return depth;
}

static size_t height_of(const struct report_text *screen, const struct reported_process *process)
{
    size_t lines = 1;

    for (enum effect effect = 0; effect < LISTED_EFFECTS; effect++)
        lines += has_line(screen, process, effect);
    return lines;
}

/* 0 is the most. Effects are declared in order of interest. */
static size_t interest_of(const struct reported_process *process)
{
    if (process->suspect)
        return 0;
    for (enum effect effect = 0; effect < LISTED_EFFECTS; effect++)
        if (process->counts[effect])
            return effect + 1;
    return LEAST_INTEREST;
}

enum detail {
    DETAIL_HIDDEN,
    DETAIL_TITLE, /* shown only as the way to a descendant */
    DETAIL_FULL,
};

/* Returns the lines that showing it takes, with its ancestors; or 0 if `room` is too little. */
static size_t try_to_show(const struct report_text *screen, const struct reported_process *process,
                          size_t room, enum detail *details)
{
    size_t lines = height_of(screen, process) - 1;
    const struct reported_process *step;

    for (step = process; step && !details[step->number] && lines <= room; step = step->parent)
        lines += !is_passage(step);
    if (lines > room)
        return 0;
    for (step = process; step && !details[step->number]; step = step->parent)
        details[step->number] = DETAIL_TITLE;
    details[process->number] = DETAIL_FULL;
    return lines;
}

static void choose(const struct report_text *screen, enum detail *details)
{
    const struct report *report = screen->report;
    size_t used = screen->line_count + FRAME_LINES;
    size_t room = screen->style->all ? SIZE_MAX : SCREEN_LINES - MIN(used, SCREEN_LINES);

    for (size_t interest = 0; interest <= LEAST_INTEREST; interest++)
        for (size_t i = 0; i < report->process_count; i++)
            if (interest_of(report->processes[i]) == interest)
                room -= try_to_show(screen, report->processes[i], room, details);
}

static void indent(struct report_text *screen, size_t depth)
{
    buffer_format(screen->line, "%*s", 2 + 2 * (int)MIN(depth, DEEPEST_INDENT), "");
}

/* Only where a line of processes comes under something, and only the innermost. */
static void add_under(struct report_text *screen, const struct reported_process *process)
{
    AUTO_BUFFER struct buffer commands = {0};
    const char *innermost = NULL;

    if (!process->parent || process->parent->under != process->under)
        process_list_under(process, &commands);
    FOR_EACH_STRING(command, &commands)
        innermost = command;
    if (innermost)
        buffer_format(screen->line, ", under %s", innermost);
}

static void add_heading(struct report_text *screen, const struct reported_process *process,
                        size_t depth)
{
    const char *separator = "  (";

    indent(screen, depth);
    if (process->pid)
        buffer_format(screen->line, "[%" PRId64 "] ", process->pid);
    if (process != process->origin && !is_passage(process->parent))
        buffer_add_text(screen->line, "then ");
    screen_add_title(screen, process, TITLE_WIDTH);
    if (!process->successor &&
        (process->ending == ENDING_SIGNAL || (process->ending == ENDING_EXIT && process->status)))
        buffer_format(screen->line, ", %s %d", process->ending == ENDING_EXIT ? "exit" : "signal",
                      process->status);
    if (process->orphan)
        buffer_add_text(screen->line, ", parent unknown");
    add_under(screen, process);
    for (enum effect effect = LISTED_EFFECTS; effect < EFFECT_KINDS; effect++) {
        if (process->counts[effect]) {
            buffer_format(screen->line, "%s%" PRIu32 " %s", separator, process->counts[effect],
                          labels[effect]);
            separator = ", ";
        }
    }
    buffer_add_text(screen->line, *separator == ',' ? ")" : "");
    screen_end_line(screen, process->suspect ? RED : NULL);
}

static void begin_effect(struct report_text *screen, const struct reported_process *process,
                         enum effect effect, size_t depth)
{
    bool is_guess = effect == EFFECT_CHANGED && !process->changes_known;

    indent(screen, depth);
    buffer_format(screen->line, "| %-11s", is_guess ? "wrote to" : labels[effect]);
}

static void add_touch(struct report_text *screen, const struct touch *touch)
{
    if (touch->from) {
        screen_add_name(screen, touch->from);
        buffer_add_text(screen->line, " -> ");
    }
    screen_add_name(screen, touch->subject);
}

static bool try_touch(struct report_text *screen, const struct touch *touch)
{
    size_t before = screen->line->length;

    if ((!touch->from || screen_try_name(screen, ", ", touch->from)) &&
        screen_try_name(screen, touch->from ? " -> " : ", ", touch->subject))
        return true;
    buffer_truncate(screen->line, before);
    return false;
}

static void add_effect(struct report_text *screen, const struct reported_process *process,
                       enum effect effect, size_t depth)
{
    uint32_t shown = 0;

    begin_effect(screen, process, effect, depth);
    for (const struct touch *touch = process->first_touch; touch; touch = touch->next) {
        if (touch->effect != effect)
            continue;
        if (shown && screen->style->all) {
            screen_end_line(screen, DIM);
            begin_effect(screen, process, effect, depth);
        }
        if (!shown || screen->style->all)
            add_touch(screen, touch);
        else if (!try_touch(screen, touch))
            break;
        shown++;
    }
    if (shown < process->counts[effect])
        buffer_format(screen->line, shown ? " and %" PRIu32 " more" : "%" PRIu32 " unnamed",
                      process->counts[effect] - shown);
    screen_end_line(screen, DIM);
}

void screen_add_tree(struct report_text *screen)
{
    const struct report *report = screen->report;
    AUTO_FREE enum detail *details = must_allocate(report->process_count, sizeof *details);
    size_t abridged = 0;

    choose(screen, details);
    buffer_add_text(screen->line, "Processes");
    screen_end_line(screen, BOLD);
    for (const struct reported_process *process = report->first_root; process;
         process = process_next(process)) {
        enum detail detail = details[process->number];
        size_t depth = depth_of(process);

        if (is_passage(process))
            continue;
        abridged += detail != DETAIL_FULL;
        if (detail != DETAIL_HIDDEN)
            add_heading(screen, process, depth);
        for (enum effect effect = 0; detail == DETAIL_FULL && effect < LISTED_EFFECTS; effect++)
            if (has_line(screen, process, effect))
                add_effect(screen, process, effect, depth);
    }
    if (abridged) {
        buffer_add_text(screen->line, "  ");
        screen_add_count(screen, abridged, "process is", "processes are");
        buffer_add_text(screen->line, " left out or cut short; see --all or --html FILE");
        screen_end_line(screen, NULL);
    }
}
