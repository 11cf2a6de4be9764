/*
 * What each recorded process was under. A record says that itself. The folder is that of the exec
 * by which a process is first under more, and its children inherit it.
 */
#include "tools/learn/placement.h"

#include "base/memory.h"
#include "base/text.h"

enum {
    MOST_PROCESSES = 100000, /* at one time */
    MOST_NAME_BYTES = 32 << 20,
};

/* The `folders` of a process follow it, one for each of the ruleset's `unders`. */
struct placed {
    uint64_t under;
    const char *folders[];
};

static uint64_t read_under(const struct ruleset *ruleset, const struct entry *entry)
{
    struct cursor commands = scan_array(entry_get(entry, "under"));
    AUTO_BUFFER struct buffer text = {0};
    uint64_t set = 0;

    for (struct span command; scan_next_element(&commands, &command); buffer_truncate(&text, 0)) {
        scan_text(command, &text);
        for (size_t i = 0; i < ruleset->under_count; i++)
            if (text_equal(ruleset->unders[i].command, buffer_text(&text)))
                set |= UINT64_C(1) << i;
    }
    return set;
}

static const char *keep_name(struct placement *placement, const char *name)
{
    size_t size = strlen(name) + 1;
    char **kept = map_find(&placement->names, name, size);

    if (!kept && placement->name_bytes < MOST_NAME_BYTES) {
        kept = map_add(&placement->names, name, size);
        *kept = must_copy(name);
        placement->name_bytes += size;
    }
    return kept ? *kept : NULL;
}

static struct placed *find_process(struct placement *placement, const struct entry *entry,
                                   int64_t pid)
{
    struct map *processes = &placement->processes;
    struct placed *process = map_find(processes, &pid, sizeof pid);
    int64_t ppid;

    if (process || processes->count >= MOST_PROCESSES)
        return process;
    process = map_add(processes, &pid, sizeof pid);

    const struct placed *parent = scan_integer(entry_get(entry, "ppid"), &ppid) && ppid != pid
                                      ? map_find(processes, &ppid, sizeof ppid)
                                      : NULL;
    if (parent)
        memcpy(process, parent, processes->value_size);
    return process;
}

void placement_follow(struct placement *placement, const struct entry *entry, const char *cwd)
{
    size_t count = placement->ruleset->under_count;
    int64_t pid;

    if (!count || !scan_integer(entry_get(entry, "pid"), &pid))
        return;
    placement->processes.value_size = sizeof(struct placed) + count * sizeof(char *);
    placement->names.value_size = sizeof(char *);
    placement->under = read_under(placement->ruleset, entry);

    struct placed *process = find_process(placement, entry, pid);
    for (size_t i = 0; i < count; i++) {
        if (process && cwd && (placement->under & ~process->under) >> i & 1)
            process->folders[i] = keep_name(placement, cwd);
        placement->folders[i] = process ? process->folders[i] : NULL;
    }
    if (!process)
        return;
    process->under = placement->under;
    if (entry_is(entry, "op", "exit"))
        map_remove(&placement->processes, &pid, sizeof pid);
}

static bool free_name(void *name, void *context)
{
    (void)context;
    free(*(char **)name);
    return false;
}

void placement_free(struct placement *placement)
{
    map_sweep(&placement->names, free_name, NULL);
    map_free(&placement->names);
    map_free(&placement->processes);
}
