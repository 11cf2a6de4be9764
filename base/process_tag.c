/* Tags a process by its id, its start time and the boot, and tells whether it is still alive. */
#include "base/process_tag.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

enum {
    /* By their places in proc_pid_stat(5). */
    FIELD_STATE = 3,
    FIELD_THREADS = 20,
    FIELD_START = 22,
};

/* The command's name comes before these, and can hold anything. */
static const char *field(const struct buffer *stat, int place)
{
    const char *next = strrchr(buffer_text(stat), ')');

    for (int at = FIELD_STATE; next && at <= place; at++)
        next = strchr(next + 1, ' ');
    return next ? next + 1 : NULL;
}

char *process_tag(pid_t pid)
{
    AUTO_FREE char *path = must_format("/proc/%d/stat", pid);
    AUTO_BUFFER struct buffer stat = {0}, boot = {0};
    const char *start = file_read(AT_FDCWD, path, &stat) < 0 ? NULL : field(&stat, FIELD_START);

    /* A process whose first thread has ended before the others looks like a zombie too. */
    if (!start ||
        (*field(&stat, FIELD_STATE) == 'Z' && text_after(field(&stat, FIELD_THREADS), "1 ")))
        return NULL;
    file_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id", &boot);
    return must_format("%d-%.*s-%.8s", pid, (int)strcspn(start, " "), start, buffer_text(&boot));
}

pid_t process_tag_id(const char *tag)
{
    return (pid_t)strtol(tag, NULL, 10);
}

bool process_tag_is_alive(const char *tag)
{
    AUTO_FREE char *now = process_tag(process_tag_id(tag));

    return now && text_equal(now, tag);
}
