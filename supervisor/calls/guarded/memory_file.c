/* A version as a file in memory, which a program can be given. */
#include "supervisor/calls/guarded/memory_file.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/kernel.h"
#include "base/memfd.h"
#include "supervisor/resolve/resolved_path.h"

int memory_file_reopen(int file, int flags)
{
    return reopen(file, flags & (O_ACCMODE | O_APPEND | O_TRUNC | O_NONBLOCK | KERNEL_O_LARGEFILE),
                  0);
}

int memory_file_make(const struct version *start, int flags, int *own)
{
    AUTO_CLOSE int file =
        memfd_holding_program("draft", buffer_text(&start->bytes), start->bytes.length);
    AUTO_CLOSE int given = file < 0 ? file : memory_file_reopen(file, flags);

    if (given < 0 || (*own = reopen(file, O_RDONLY, 0)) < 0)
        return given < 0 ? given : *own;
    if (fchown(file, start->owner, start->group) < 0 && errno != EPERM && errno != EINVAL)
        return negative_errno();
    fchmod(file, start->mode & ACCESSPERMS);
    return take_descriptor(&given);
}
