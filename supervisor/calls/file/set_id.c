/* Keeps a run that root started from leaving privileged programs. */
#include "supervisor/calls/file/set_id.h"

#include <sys/xattr.h>

#include "base/text.h"
#include "supervisor/tracee/features.h"

#define CAPABILITIES "security.capability"

enum {
    SET_ID = S_ISUID | S_ISGID
};

static bool run_is_privileged(void)
{
    return features.privileged || features.root;
}

static bool is_guarded(const struct resolved_path *resolved)
{
    return run_is_privileged() && resolved_is(resolved, S_IFREG);
}

static bool has_capabilities(int fd)
{
    ssize_t size = fgetxattr(fd, CAPABILITIES, NULL, 0);

    /* An O_PATH descriptor has to go by its handle. */
    if (size < 0 && errno == EBADF)
        size = getxattr(handle_of(fd).path, CAPABILITIES, NULL, 0);
    return size >= 0;
}

static void note_loss(struct call *call)
{
    call->inquiry.mode_withheld =
        "set-ID bits and capabilities would work outside the run, so the file is left without them";
}

mode_t set_id_strip(struct call *call, mode_t mode)
{
    if (!(mode & SET_ID) || !run_is_privileged())
        return mode;
    note_loss(call);
    return mode & ~(mode_t)SET_ID;
}

bool set_id_is_unchanged(const struct call *call, mode_t mode)
{
    const struct resolved_path *resolved = &call->resolved[0];
    uid_t user = identity_file_user();

    return is_guarded(resolved) && mode & SET_ID && mode == (resolved->status.st_mode & ALLPERMS) &&
           (user == 0 || user == resolved->status.st_uid);
}

/* The kernel does as much on a write, but not for root, and not on one through a mapping. */
static int disarm(struct call *call, int fd)
{
    AS_SUPERVISOR;
    struct handle handle = handle_of(fd);
    struct stat status;

    note_loss(call);
    if (fstat(fd, &status) == 0 &&
        chmod(handle.path, status.st_mode & ALLPERMS & ~(mode_t)SET_ID) == 0 &&
        (!has_capabilities(fd) || removexattr(handle.path, CAPABILITIES) == 0))
        return 0;
    call->inquiry.mode_withheld = NULL;
    return gate_refuse(&call->inquiry, EPERM, RULE_REFUSED,
                       "its set-ID bits or capabilities cannot be taken off");
}

static bool is_armed(const struct resolved_path *resolved, int fd)
{
    return is_guarded(resolved) && (resolved->status.st_mode & SET_ID || has_capabilities(fd));
}

int set_id_disarm(struct call *call, int fd)
{
    return is_armed(&call->resolved[0], fd) ? disarm(call, fd) : 0;
}

int set_id_after_attribute(struct call *call)
{
    /* An ACL says who may run the program, as its mode does. */
    return text_after(call->name.data, "system.") ? set_id_disarm(call, call->resolved[0].object)
                                                  : 0;
}

/* A second name would outlive the program's removal or repair, and may be where anyone can run it.
 */
int set_id_permit_link(struct call *call)
{
    if (!is_armed(&call->resolved[0], call->resolved[0].object))
        return 0;
    return gate_refuse(&call->inquiry, EPERM, RULE_REFUSED,
                       "a program that is set-ID or has capabilities cannot get another name");
}

int set_id_permit_attribute(struct call *call)
{
    if (!run_is_privileged() || !text_equal(call->name.data, CAPABILITIES))
        return 0;
    return gate_refuse(&call->inquiry, EPERM, RULE_REFUSED,
                       "a file's capabilities would work outside the run");
}
