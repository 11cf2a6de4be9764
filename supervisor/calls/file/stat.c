/*
 * Calls that are trapped only where a path is rewritten, so that they agree with the rest: the stat
 * family, readlink, the working directory, and O_PATH. None of them is judged.
 */
#include <limits.h>
#include <sys/param.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "supervisor/calls/file/access.h"
#include "supervisor/resolve/cache.h"
#include "supervisor/resolve/name.h"
#include "supervisor/resolve/procfs.h"
#include "supervisor/resolve/view.h"
#include "supervisor/tracee/descriptor.h"
#include "supervisor/tracee/memory.h"

/* Pins the object. Only what was rewritten is recorded. */
static int find(struct call *call, int flags)
{
    call->arguments[ROLE_FLAGS] = (unsigned)flags;
    HOLD_NAMES(HOLD_SHARED);
    int result = call_resolve_object(call, KIND_READ);

    if (!call->inquiry.rewritten_by)
        call->inquiry.record.op = NULL;
    return result;
}

static long give(struct call *call, int result, const void *bytes, size_t length)
{
    return result < 0 ? result
                      : memory_write(call->thread, call_word(call, ROLE_DATA), bytes, length);
}

/*
 * Returns a descriptor for the object. The filter cannot tell fstat from a call with a path, so
 * that comes here too, and is about the open file whatever has become of its name.
 */
static int find_to_stat(struct call *call)
{
    int flags = call_int(call, ROLE_FLAGS), directory = call_int(call, ROLE_DIR);

    if (flags & AT_EMPTY_PATH && directory >= 0 && !call->path_errors[0] &&
        !call->paths[0].length) {
        call->inquiry.record.op = NULL;
        return descriptor_pin(call->thread, directory);
    }
    if (flags & ~(AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH | AT_STATX_SYNC_TYPE))
        return -EINVAL;

    int result = find(call, flags);
    return result < 0 ? result : take_descriptor(&call->resolved[0].object);
}

struct outcome handle_stat(struct call *call)
{
    AUTO_CLOSE int fd = find_to_stat(call);
    struct stat status;

    return outcome_of(
        give(call, fd < 0 ? fd : or_errno(fstat(fd, &status)), &status, sizeof status));
}

struct outcome handle_statx(struct call *call)
{
    AUTO_CLOSE int fd = find_to_stat(call);
    struct statx status;
    int result = fd < 0 ? fd
                        : or_errno(statx(fd, "", call_int(call, ROLE_FLAGS) | AT_EMPTY_PATH,
                                         (unsigned)call_int(call, ROLE_MODE), &status));

    return outcome_of(give(call, result, &status, sizeof status));
}

struct outcome handle_statfs(struct call *call)
{
    struct statfs status;
    int result = find(call, 0);

    if (result == 0)
        result = or_errno(fstatfs(call->resolved[0].object, &status));
    return outcome_of(give(call, result, &status, sizeof status));
}

struct outcome handle_exists(struct call *call)
{
    int flags = call_int(call, ROLE_FLAGS);

    return outcome_of(flags & ~(AT_EACCESS | AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)
                          ? -EINVAL
                          : access_as_asked(call, find, flags));
}

/* A process's links in /proc hold real paths. */
static int read_link(const struct call *call, const struct resolved_path *resolved,
                     struct buffer *out)
{
    AS_SUPERVISOR_IF(resolved->own_proc);
    char text[PATH_MAX + 1] = "";
    const char *entry;

    if (procfs_read_self(call->thread, resolved_text(resolved), out))
        return 0;
    if (readlinkat(resolved->object, "", text, PATH_MAX) < 0)
        return negative_errno();
    if (text[0] == '/' && procfs_owner(resolved_text(resolved), &entry))
        view_guess_seen_path(call->inquiry.gate->files.views, text, out);
    else
        buffer_add_text(out, text);
    return 0;
}

struct outcome handle_readlink(struct call *call)
{
    const struct resolved_path *resolved = &call->resolved[0];
    AUTO_BUFFER struct buffer text = {0};
    int room = call_int(call, ROLE_SIZE);
    int result = room <= 0 ? -EINVAL : find(call, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);

    if (result < 0)
        return outcome_of(result);
    if (!resolved_is(resolved, S_IFLNK))
        return outcome_of(call->paths[0].length ? -EINVAL : -ENOENT);
    result = read_link(call, resolved, &text);

    size_t length = MIN(text.length, (size_t)room);
    result = (int)give(call, result, buffer_text(&text), length);
    return outcome_of(result < 0 ? result : (long)length);
}

/* Some file systems count no links at all. */
static bool is_removed_folder(const struct resolved_path *resolved)
{
    struct stat found;

    return S_ISDIR(resolved->status.st_mode) && resolved->status.st_nlink == 0 &&
           !(lstat(resolved_text(resolved), &found) == 0 && same_file(&found, &resolved->status));
}

struct outcome handle_getcwd(struct call *call)
{
    struct resolved_path *resolved = &call->resolved[0];
    AUTO_BUFFER struct buffer seen = {0};
    int cwd = descriptor_pin(call->thread, AT_FDCWD);
    long result = cwd < 0 ? cwd : resolved_adopt(call->inquiry.gate->files.caches, resolved, cwd);

    if (is_removed_folder(resolved))
        return outcome_of(-ENOENT);
    if (result < 0)
        return outcome_of(result);
    view_adopt(call->inquiry.gate->files.views, resolved);
    if (!view_rule(resolved) && !resolved->layer)
        return outcome_continue();

    view_seen_path(resolved, &seen);
    size_t size = seen.length + 1;
    if (size > PATH_MAX || size > call_word(call, ROLE_SIZE))
        return outcome_of(size > PATH_MAX ? -ENAMETOOLONG : -ERANGE);

    result = give(call, 0, seen.data, size);
    return outcome_of(result < 0 ? result : (long)size);
}

/* Only the caller can do these, so it is made to, by the real path. */
static void repeat_with_real_path(struct call *call)
{
    AUTO_BUFFER struct buffer real = {0};
    const struct buffer *path = &real;
    uint64_t flags = call_word(call, ROLE_VALUE);

    cache_kernel_path(call->inquiry.gate->files.caches, &call->resolved[0], &real);
    long address = trace_map(&call->trace, path->length + 1), result = address;

    if (address >= 0)
        result = trace_write(&call->trace, (uint64_t)address, path->data, path->length + 1);
    if (result == 0)
        result = flags & O_PATH
                     ? trace_call(&call->trace, SYS_openat,
                                  (uint64_t[6]){(uint64_t)AT_FDCWD, (uint64_t)address, flags})
                     : trace_call(&call->trace, SYS_chdir, (uint64_t[6]){(uint64_t)address});
    trace_unmap(&call->trace, address, path->length + 1);
    if (call_record(call, result) < 0)
        trace_kill(&call->trace);
    trace_finish(&call->trace, result);
}

/*
 * Should the path be swapped before the kernel reads it, the caller stands in or points at the real
 * FROM. That gives it nothing, since every use of that is walked through the rewrite again.
 */
struct outcome handle_enter(struct call *call)
{
    int flags = call_int(call, ROLE_VALUE);
    int result = find(call, flags & O_NOFOLLOW ? AT_SYMLINK_NOFOLLOW : 0);

    if (result < 0)
        return outcome_of(result);
    view_note_entry(call->inquiry.gate->files.views, &call->resolved[0]);
    if (!call->resolved[0].redirected)
        return outcome_continue();
    call->follow_up = repeat_with_real_path;
    return outcome_stop();
}
