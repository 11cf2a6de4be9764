/* Turns off what ssh could only fail at in a run. This guards nothing: the rules do that. */
#include "supervisor/calls/file/ssh_config.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "base/path.h"
#include "base/text.h"
#include "supervisor/calls/guarded/guarding.h"
#include "supervisor/calls/guarded/memory_file.h"
#include "supervisor/ssh/settings.h"

/*
 * ssh keeps the first value that it reads for a key. A master outside would serve the run with no
 * signature, and one inside would serve the user's later sessions.
 */
static const char overrides[] = "IdentityAgent " SSH_AGENT_VARIABLE "\n"
                                "ControlMaster no\n"
                                "ControlPath none\n"
                                "UpdateHostKeys no\n"
                                "CheckHostIP no\n"
                                "AddKeysToAgent no\n"
                                "ForwardAgent no\n";

bool ssh_config_stands_in(const struct call *call)
{
    const struct ssh_access *access = call->inquiry.gate->ssh;
    const char *path = buffer_text(&call->paths[0]);

    return access && access->host_count && text_equal(path_base_name(call->thread->exe), "ssh") &&
           (text_equal(path, SSH_SYSTEM_CONFIG) || fnmatch("*/.ssh/config", path, 0) == 0);
}

int ssh_config_read(struct call *call, int flags, int *copy)
{
    struct resolved_path *resolved = &call->resolved[0];
    AUTO_VERSION struct version settings = {0};
    AUTO_CLOSE int own = -1;

    if (!ssh_config_stands_in(call) || !resolved_is(resolved, S_IFREG))
        return 0;

    /* Where this fails, the open goes on to the real file, and fails there if it must. */
    AUTO_CLOSE int fd = resolved_open(resolved, (flags & O_NOFOLLOW) | O_NONBLOCK | O_NOCTTY, 0);
    if (fd < 0 || version_read(fd, &settings) < 0)
        return 0;

    AUTO_BUFFER struct buffer original = settings.bytes;
    settings.bytes = (struct buffer){.limit = original.length + sizeof overrides};
    buffer_add_text(&settings.bytes, overrides);
    buffer_add(&settings.bytes, buffer_text(&original), original.length);
    settings.mode |= S_IRUSR;
    *copy = memory_file_make(&settings, flags, &own);
    return *copy < 0 ? *copy : GUARDING_DONE;
}
