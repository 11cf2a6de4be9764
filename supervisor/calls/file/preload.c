/* Serves the preload library. */
#include "supervisor/calls/file/preload.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/embed.h"
#include "base/error.h"
#include "base/file.h"
#include "base/mutex.h"
#include "preload/protocol.h"
#include "supervisor/calls/file/cache_table.h"
#include "supervisor/gate/self_protection.h"
#include "supervisor/resolve/resolved_path.h"
#include "supervisor/tracee/identity.h"

EMBED(preload_bytes, PRELOAD_LIBRARY);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int library;
static bool is_made, wants_exits;

void preload_ask_for_exits(void)
{
    wants_exits = true;
}

static int mark_exits(int fd)
{
    const char *mark =
        memmem(preload_bytes, EMBEDDED_LENGTH(preload_bytes), EXITS_MARK, sizeof EXITS_MARK);

    return mark && pwrite(fd, "\1", 1, strchr(mark, '\0') - preload_bytes) == 1 ? 0 : -EIO;
}

static void make_library(const struct gate *gate)
{
    AUTO_CLOSE int fd = or_errno(memfd_create(PRELOAD_MEMFD_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING));

    library = fd < 0 ? fd : file_write_all(fd, preload_bytes, EMBEDDED_LENGTH(preload_bytes));
    if (library == 0)
        library = cache_table_write(gate, fd, preload_bytes, EMBEDDED_LENGTH(preload_bytes));
    if (library == 0 && wants_exits)
        library = mark_exits(fd);
    if (library == 0)
        library = or_errno(
            fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL));
    if (library == 0)
        library = take_descriptor(&fd);
}

void preload_prepare(const struct gate *gate)
{
    HOLD(&lock);

    if (!is_made)
        make_library(gate);
    is_made = true;
}

int preload_open(const struct gate *gate)
{
    AS_SUPERVISOR;

    preload_prepare(gate);
    return library < 0 ? library : reopen(library, O_RDONLY, 0);
}
