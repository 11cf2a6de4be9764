/* sysgate steps: lists the commands of an agent, and what came of each. */
#include <sys/ioctl.h>
#include <sys/param.h>

#include "cli/command.h"
#include "cli/steps_changes.h"
#include "tools/log/traversal.h"
#include "tools/log/view.h"

enum {
    USUAL_WIDTH = 80,
    LEAST_WIDTH = 60,
    MOST_NAMED_STEPS = 500, /* the changes of earlier ones are only counted */
};

static struct step_style choose_style(const struct invocation *invocation)
{
    const char *refusal = getenv("NO_COLOR");
    struct winsize size = {0};

    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return (struct step_style){.width = size.ws_col ? MAX(size.ws_col, LEAST_WIDTH) : USUAL_WIDTH,
                               .all = option_given(invocation, "all"),
                               .colour = isatty(STDOUT_FILENO) && (!refusal || !*refusal)};
}

static void flush(struct buffer *text)
{
    fwrite(buffer_text(text), 1, text->length, stdout);
    buffer_truncate(text, 0);
}

static void print_json(const struct step_list *list, const struct history *history, bool all)
{
    AUTO_BUFFER struct buffer text = {.limit = VIEW_LINE_LIMIT};

    putchar('[');
    for (size_t i = 0; i < list->count; i++) {
        struct step_changes changes = {0};

        fputs(i ? ",\n" : "", stdout);
        steps_find_changes(list, history, &list->steps[i], false, &changes);
        table_add_json(&text, &list->steps[i], &changes);
        flush(&text);
    }
    if (all && (list->rest.host_count || list->rest.denial_count)) {
        fputs(list->count ? ",\n" : "", stdout);
        table_add_json(&text, &list->rest, &(struct step_changes){0});
        flush(&text);
    }
    puts("]");
}

static void print_text(const struct step_list *list, const struct history *history,
                       const struct step_style *style)
{
    AUTO_BUFFER struct buffer text = {.limit = VIEW_LINE_LIMIT};

    table_add_heading(&text, style);
    for (size_t i = 0; i < list->count; i++) {
        struct step_changes changes = {.names.limit = VIEW_LINE_LIMIT};
        bool with_names = style->all || list->count - i <= MOST_NAMED_STEPS;

        steps_find_changes(list, history, &list->steps[i], with_names, &changes);
        table_add_step(&text, list, &list->steps[i], &changes, style);
        buffer_free(&changes.names);
        flush(&text);
    }
    table_add_rest(&text, list, style);
    flush(&text);
}

static int list_steps(const struct invocation *invocation)
{
    AUTO_STEP_LIST struct step_list list = {0};
    AUTO_HISTORY struct history history = {0};
    struct step_style style = choose_style(invocation);
    struct error error;

    if (step_list_read(invocation->operands[0], &list, &error) < 0 ||
        steps_open_history(&list, &history, &error) < 0)
        return error_report(&error);
    if (option_given(invocation, "json"))
        print_json(&list, &history, style.all);
    else
        print_text(&list, &history, &style);
    fflush(stdout);
    if (list.damaged_lines)
        say("left out lines that are not records: %zu; see \"sysgate verify\"", list.damaged_lines);
    return list.damaged_lines ? EXIT_INCOMPLETE : 0;
}

static const struct option_row options[] = {
    {"all", 0, NULL, "cut no command, and name every change and denial"},
    {"json", 0, NULL, "print an array of objects"},
    {0},
};

const struct command command_steps = {
    .name = "steps",
    .operands = "[RUN]",
    .summary = "list an agent's commands, and what each did",
    .example = "sysgate steps --json",
    .options = options,
    .most_operands = 1,
    .run = list_steps,
};
