/* Builds the tree of processes, with a node for each program that one of them ran. */
#include "tools/report/processes.h"

#include <sys/param.h>

#include "base/array.h"
#include "base/path.h"
#include "base/text.h"
#include "tools/report/programs.h"
#include "tools/report/subjects.h"

enum {
    DEEPEST_ADOPTION = 1000,
    MOST_PROGRAMS_BACK = 16,
};

static struct reported_process *find(const struct report *report, int64_t pid)
{
    struct reported_process **found = map_find(&report->pids, &pid, sizeof pid);

    return found ? *found : NULL;
}

static struct reported_process *add(struct report *report, int64_t pid)
{
    if (report->overflow)
        return report->overflow;

    struct reported_process *process = must_allocate(1, sizeof *process);
    process->number = report->process_count;
    process->origin = process;
    report->processes =
        array_grow(report->processes, report->process_count, sizeof(struct reported_process *));
    report->processes[report->process_count++] = process;
    if (report->process_count > MOST_PROCESSES) {
        process->recorded = true;
        return report->overflow = process;
    }
    process->pid = pid;
    process->run = report->run;
    process->is_saved = !span_equal(entry_get(&report->start, "undo"), "false");
    process->orphan = process->number > report->run_start;
    *(struct reported_process **)map_add(&report->pids, &pid, sizeof pid) = process;
    return process;
}

/* A process may be named as a parent before its own is known, and a log can claim a cycle. */
static bool can_adopt(const struct reported_process *parent, const struct reported_process *child)
{
    for (int depth = 0; parent; parent = parent->origin->parent)
        if (parent->origin == child || ++depth > DEEPEST_ADOPTION)
            return false;
    return true;
}

/* Of a process's programs up to `latest`, the last one whose records have that `exe`. */
static struct reported_process *program_with(struct reported_process *latest, struct span exe)
{
    struct reported_process *program = latest;

    for (int i = 0; exe.start && program->image && i < MOST_PROGRAMS_BACK; i++) {
        if (span_equal(exe, program->image))
            return program;
        if (program == program->origin)
            break;
        program = program->parent;
    }
    return latest;
}

/* A child is first heard of some time after its fork, when its parent may have made an exec. */
static void place(struct report *report, struct reported_process *process, int64_t ppid,
                  struct span exe)
{
    const struct reported_process *first = report->processes[report->run_start];

    /* The command's parent is the keeper, which is also where orphans go. */
    if (ppid <= 0 || process == first || ppid == first->ppid)
        return;

    struct reported_process *parent = program_with(find(report, ppid) ?: add(report, ppid), exe);
    if (parent != report->overflow && can_adopt(parent, process)) {
        process->parent = parent;
        process->orphan = false;
        process->roles = parent->roles;
        process->cwd = parent->cwd;
        parent->acted |= parent->recorded;
    }
}

/* Where a process cannot be followed, each of its threads introduces it again. */
static bool is_reused(const struct report *report, const struct reported_process *process,
                      int64_t ppid, struct span exe)
{
    return process->recorded &&
           (process->ending != ENDING_UNKNOWN || (ppid != process->ppid && find(report, ppid)) ||
            (exe.start && process->image && !span_equal(exe, process->image)));
}

static const char *keep_json(struct report *report, struct span value)
{
    AUTO_FREE char *text = value.start ? must_copy_bytes(value.start, value.length) : NULL;
    const struct reported_subject *kept = text ? subject_add(report, text) : NULL;

    return kept ? kept->text : NULL;
}

static const char *keep_member(struct report *report, const struct entry *entry, const char *key)
{
    AUTO_BUFFER struct buffer text = {0};
    const struct reported_subject *kept =
        entry_bytes(entry, key, &text) ? subject_add(report, buffer_text(&text)) : NULL;

    return kept ? kept->text : NULL;
}

void processes_start(struct report *report)
{
    map_free(&report->pids);
    report->run_start = MIN(report->process_count, (size_t)MOST_PROCESSES);
}

struct reported_process *process_of(struct report *report, const struct entry *entry)
{
    struct span exe = entry_get(entry, "exe");
    bool parent_unknown = span_equal(entry_get(entry, "ppid_known"), "false");
    int64_t pid, ppid = 0;

    if (!scan_integer(entry_get(entry, "pid"), &pid))
        return NULL;

    bool introduces = scan_integer(entry_get(entry, "ppid"), &ppid) || parent_unknown;
    struct reported_process *process = find(report, pid);
    if (!process || (introduces && is_reused(report, process, ppid, exe))) {
        map_remove(&report->pids, &pid, sizeof pid);
        process = add(report, pid);
    }
    if (!process->recorded) {
        process->recorded = true;
        process->ppid = ppid;
        process->exe = keep_member(report, entry, "exe");
        process->image = keep_json(report, exe);
        if (!parent_unknown)
            place(report, process, ppid, exe);
    }
    /* What a relay or a draft comes to is recorded later, and perhaps after an exec. */
    return program_with(process, exe);
}

struct reported_process *process_elder(const struct report *report,
                                       const struct reported_process *process)
{
    const struct reported_process *origin = process->origin;

    return origin->parent   ? origin->parent->origin
           : origin->orphan ? report->processes[report->run_start]
                            : NULL;
}

/* A fork that did nothing before its exec needs no node of its own. */
static struct reported_process *begin_program(struct report *report,
                                              struct reported_process *process)
{
    struct reported_process *last = find(report, process->pid) ?: process;

    if (!last->command && !last->acted && !last->suspect)
        return last;
    map_remove(&report->pids, &last->pid, sizeof last->pid);

    struct reported_process *next = add(report, last->pid);
    if (next == report->overflow)
        return next;
    report->exec_count++;
    last->successor = next;
    next->parent = last;
    next->origin = last->origin;
    next->ppid = last->ppid;
    next->under = last->under;
    next->recorded = true;
    next->orphan = false;
    return next;
}

static void note_exec(struct report *report, struct reported_process *process,
                      const struct event *event)
{
    struct span image = entry_get(event->entry, "interpreter");
    AUTO_BUFFER struct buffer command = {0};
    const struct reported_subject *program = subject_add(report, event_subject(event));

    if (!image.start)
        image = entry_get(event->entry, entry_get(event->entry, "to").start ? "to" : "path");
    process->image = keep_json(report, image);
    subjects_credit_exec(report, process, event_subject(event));
    entry_command(event->entry, &command);
    process->roles = program_roles(report, event, buffer_text(&command));
    process->exe = program ? program->text : NULL;
    process->exe_hash = keep_member(report, event->entry, "exe_hash");
    process->cwd = keep_member(report, event->entry, "cwd");
    if (entry_get(event->entry, "to").start)
        buffer_format(&command, " (ran %s)", path_base_name(event_subject(event)));

    /* As room runs out, commands are cut to little more than the program's name. */
    size_t room = report->command_bytes < MOST_COMMAND_BYTES ? LONGEST_COMMAND : 20;
    if (command.length > room) {
        buffer_truncate(&command, room);
        buffer_add_text(&command, "...");
    }
    report->command_bytes += command.length;
    process->command = must_copy(buffer_text(&command));
}

static void note_exit(struct reported_process *process, const struct entry *entry)
{
    int64_t status;

    if (scan_integer(entry_get(entry, "signal"), &status))
        process->ending = ENDING_SIGNAL;
    else if (scan_integer(entry_get(entry, "exit"), &status))
        process->ending = ENDING_EXIT;
    else
        return;
    process->status = (int)status;
}

/* A process only ever comes under more. */
static void note_under(struct report *report, struct reported_process *process,
                       const struct entry *entry)
{
    struct span under = entry_get(entry, "under");

    if (under.length > strlen(process->under ?: ""))
        process->under = keep_json(report, under) ?: process->under;
}

void process_list_under(const struct reported_process *process, struct buffer *out)
{
    const char *array = process && process->under ? process->under : "[]";
    struct cursor commands = scan_array((struct span){array, strlen(array)});

    for (struct span command; scan_next_element(&commands, &command);)
        if (scan_text(command, out))
            buffer_add_byte(out, '\0');
}

void process_note(struct report *report, const struct event *event)
{
    struct reported_process *process = event->process;
    bool execs = event->action == ACTION_EXEC;

    if (process == report->overflow)
        return;
    if (execs && !event->obstacle) {
        process->acted |= event->would_stop;
        process = begin_program(report, process);
        if (process != report->overflow)
            note_exec(report, process, event);
    } else if (event->action == ACTION_EXIT) {
        note_exit(find(report, process->pid) ?: process, event->entry);
    } else {
        process->acted |= !execs || event->denied;
    }
    note_under(report, process, event->entry);
}

void processes_finish(struct report *report)
{
    for (size_t i = report->process_count; i-- > 0;) {
        struct reported_process *process = report->processes[i];
        struct reported_process **first =
            process->parent ? &process->parent->first_child : &report->first_root;

        if (process->successor) {
            process->ending = process->successor->ending;
            process->status = process->successor->status;
        }
        process->next_sibling = *first;
        *first = process;
    }
}

void processes_free(struct report *report)
{
    for (size_t i = 0; i < report->process_count; i++) {
        free(report->processes[i]->command);
        free(report->processes[i]);
    }
    free(report->processes);
    map_free(&report->pids);
}

const struct reported_process *process_next(const struct reported_process *process)
{
    if (process->first_child)
        return process->first_child;
    while (process->parent && !process->next_sibling)
        process = process->parent;
    return process->next_sibling;
}

void process_add_title(const struct report *report, const struct reported_process *process,
                       struct buffer *out)
{
    const struct reported_process *source = process;

    for (int i = 0; i < MOST_PROGRAMS_BACK && !source->command && source->parent &&
                    process->image && source->parent->image == process->image;
         i++)
        source = source->parent;
    if (process->command) {
        buffer_add_text(out, process->command);
    } else if (source->command) {
        buffer_format(out, "%s (forked)", source->command);
    } else if (process->exe) {
        text_quote(out, path_base_name(process->exe));
        buffer_add_text(out, " (forked)");
    } else if (process->number == 0 && entry_is(&report->start, "mode", "undo")) {
        entry_command(&report->start, out);
    } else {
        buffer_add_text(out, process == report->overflow ? "(all later processes)" : "(unknown)");
    }
}
