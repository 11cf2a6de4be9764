/* The lock that keeps a session's runs from starting during its rewind. */
#include "undo/store/pausing.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/home.h"
#include "base/path.h"

int pausing_lock_sessions(int operation)
{
    AUTO_FREE char *state = home_state_folder();
    AUTO_FREE char *path = state ? path_join(state, "rewinding") : NULL;
    int fd = path ? or_errno(open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600)) : -ENOENT;

    while (fd >= 0 && flock(fd, operation) < 0 && errno == EINTR)
        continue;
    return fd;
}
