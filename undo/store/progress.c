/* Progress and interruption of long work. */
#include "undo/store/progress.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/disk.h"
#include "base/error.h"

enum {
    PROGRESS_MILLISECONDS = 1000,
    ASK_BYTES = 1 << 20,
};

static _Thread_local struct progress_meter *current;

void pace_begin(struct progress_meter *pace)
{
    pace->shown_at = clock_milliseconds();
    pace->outer = current;
    current = pace;
}

void pace_end(const struct progress_meter *pace)
{
    current = pace->outer;
}

static void show(struct progress_meter *pace)
{
    AUTO_BUFFER struct buffer amount = {0};

    if (!pace->doing || clock_milliseconds() - pace->shown_at < PROGRESS_MILLISECONDS)
        return;
    if (pace->files)
        buffer_format(&amount, "%" PRId64 " files%s", pace->files, pace->bytes ? " and " : "");
    if (pace->bytes)
        disk_add_size(&amount, (uint64_t)pace->bytes);
    say("%s: %s so far", pace->doing, buffer_text(&amount));
    pace->shown_at = clock_milliseconds();
}

bool pace_allows(int64_t bytes)
{
    if (!current)
        return true;
    if (current->halts && !current->halted && current->bytes - current->asked_at >= ASK_BYTES) {
        current->asked_at = current->bytes;
        current->halted = current->halts(current->context);
    }
    if (current->halted)
        return false;
    current->bytes += bytes;
    show(current);
    return true;
}

void pace_count_file(void)
{
    if (!current)
        return;
    current->files++;
    show(current);
}
