/* Builds the tree of processes. */
#include "tools/report/processes.h"

#include <sys/param.h>

#include "base/array.h"
#include "base/path.h"
#include "base/text.h"
#include "tools/report/programs.h"
#include "tools/report/subjects.h"

enum {
    DEEPEST_ADOPTION = 1000
};

static struct process *find(const struct report *report, int64_t pid)
{
    struct process **found = map_find(&report->pids, &pid, sizeof pid);

    return found ? *found : NULL;
}

static struct process *add(struct report *report, int64_t pid)
{
    if (report->overflow)
        return report->overflow;

    struct process *process = must_allocate(1, sizeof *process);
    process->number = report->process_count;
    report->processes =
        array_grow(report->processes, report->process_count, sizeof(struct process *));
    report->processes[report->process_count++] = process;
    if (report->process_count > MOST_PROCESSES) {
        process->recorded = true;
        return report->overflow = process;
    }
    process->pid = pid;
    *(struct process **)map_add(&report->pids, &pid, sizeof pid) = process;
    return process;
}

/* A process may be named as a parent before its own is known, and a log can claim a cycle. */
static bool can_adopt(const struct process *parent, const struct process *child)
{
    for (int depth = 0; parent; parent = parent->parent)
        if (parent == child || ++depth > DEEPEST_ADOPTION)
            return false;
    return true;
}

static void place(struct report *report, struct process *process, int64_t ppid)
{
    const struct process *first = report->processes[0];

    /* The command's parent is the keeper, which is also where orphans go. */
    if (ppid <= 0 || process == first || ppid == first->ppid)
        return;

    struct process *parent = find(report, ppid);
    if (!parent)
        parent = add(report, ppid);
    if (parent != report->overflow && can_adopt(parent, process)) {
        process->parent = parent;
        process->roles = parent->roles;
        process->cwd = parent->cwd;
    }
}

/* Each thread's first record repeats the parent, so that alone does not mean a new process. */
static bool is_reused(const struct report *report, const struct process *process, int64_t ppid)
{
    return ppid && process->recorded &&
           (process->ending != ENDING_UNKNOWN || (ppid != process->ppid && find(report, ppid)));
}

static const char *keep_member(struct report *report, const struct entry *entry, const char *key)
{
    AUTO_BUFFER struct buffer text = {0};
    const struct subject *kept =
        entry_bytes(entry, key, &text) ? subject_add(report, buffer_text(&text)) : NULL;

    return kept ? kept->text : NULL;
}

struct process *process_of(struct report *report, const struct entry *entry)
{
    int64_t pid, ppid = 0;

    if (!scan_integer(entry_get(entry, "pid"), &pid))
        return NULL;
    scan_integer(entry_get(entry, "ppid"), &ppid);

    struct process *process = find(report, pid);
    if (!process || is_reused(report, process, ppid)) {
        map_remove(&report->pids, &pid, sizeof pid);
        process = add(report, pid);
    }
    if (!process->recorded) {
        process->recorded = true;
        process->ppid = ppid;
        process->exe = keep_member(report, entry, "exe");
        if (!span_equal(entry_get(entry, "ppid_known"), "false"))
            place(report, process, ppid);
    }
    return process;
}

static void note_exec(struct report *report, struct process *process, const struct event *event)
{
    AUTO_BUFFER struct buffer command = {0};
    const struct subject *program = subject_add(report, event_subject(event));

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
    report->command_bytes -= process->command ? strlen(process->command) : 0;
    free(process->command);
    process->command = must_copy(buffer_text(&command));
}

static void note_exit(struct process *process, const struct entry *entry)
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
static void note_under(struct report *report, struct process *process, const struct entry *entry)
{
    struct span under = entry_get(entry, "under");

    if (under.length <= strlen(process->under ?: ""))
        return;

    AUTO_FREE char *text = must_copy_bytes(under.start, under.length);
    const struct subject *kept = subject_add(report, text);
    process->under = kept ? kept->text : process->under;
}

void process_list_under(const struct process *process, struct buffer *out)
{
    const char *array = process && process->under ? process->under : "[]";
    struct cursor commands = scan_array((struct span){array, strlen(array)});

    for (struct span command; scan_next_element(&commands, &command);)
        if (scan_text(command, out))
            buffer_add_byte(out, '\0');
}

void process_note(struct report *report, const struct event *event)
{
    if (event->process == report->overflow)
        return;
    note_under(report, event->process, event->entry);
    if (event->action == ACTION_EXEC && !event->obstacle)
        note_exec(report, event->process, event);
    else if (event->action == ACTION_EXIT)
        note_exit(event->process, event->entry);
}

void processes_finish(struct report *report)
{
    for (size_t i = report->process_count; i-- > 0;) {
        struct process *process = report->processes[i];
        struct process **first =
            process->parent ? &process->parent->first_child : &report->first_root;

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

const struct process *process_next(const struct process *process, size_t *depth)
{
    if (process->first_child) {
        ++*depth;
        return process->first_child;
    }
    for (; process->parent && !process->next_sibling; --*depth)
        process = process->parent;
    return process->next_sibling;
}

bool process_is_orphan(const struct report *report, const struct process *process)
{
    return !process->parent && process->number > 0 && process != report->overflow;
}

void process_add_title(const struct report *report, const struct process *process,
                       struct buffer *out)
{
    if (process->command) {
        buffer_add_text(out, process->command);
    } else if (process->exe) {
        text_quote(out, path_base_name(process->exe));
        buffer_add_text(out, " (forked)");
    } else if (process->number == 0 && entry_is(&report->start, "mode", "undo")) {
        entry_command(&report->start, out);
    } else {
        buffer_add_text(out, process == report->overflow ? "(all later processes)" : "(unknown)");
    }
}
