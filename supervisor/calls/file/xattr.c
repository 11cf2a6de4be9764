/* Extended attributes, by path, by descriptor and in the *xattrat forms. */
#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/param.h>
#include <sys/xattr.h>

#include "base/memory.h"
#include "base/text.h"
#include "supervisor/calls/file/metadata.h"
#include "supervisor/calls/file/set_id.h"
#include "supervisor/calls/guarded/guarding.h"
#include "supervisor/tracee/memory.h"

struct xattr_value {
    uint64_t address;
    uint32_t size;
    uint32_t flags;
};

/* The *xattrat forms take an empty or null path to mean their descriptor as an open file. */
static int decode_place(struct call *call)
{
    int flags = call_int(call, ROLE_FLAGS);

    if (flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
        return -EINVAL;
    if (!(flags & AT_EMPTY_PATH) ||
        (call_word(call, ROLE_PATH) && (call->path_errors[0] || call->paths[0].length)))
        return 0;
    call->path_errors[0] = 0;
    call->arguments[ROLE_FD] = call_word(call, ROLE_DIR);
    if (call_int(call, ROLE_DIR) != AT_FDCWD)
        call->roles |= 1U << ROLE_FD;
    return 0;
}

static int decode_value(struct call *call, struct xattr_value *value)
{
    *value = (struct xattr_value){
        .address = call_word(call, ROLE_DATA),
        .size = (uint32_t)MIN(call_word(call, ROLE_SIZE), UINT32_MAX),
        .flags = (uint32_t)call_word(call, ROLE_MODE),
    };
    int result = !call_has(call, ROLE_ARGS)
                     ? 0
                     : memory_read_struct(call->thread, call_word(call, ROLE_ARGS),
                                          call_word(call, ROLE_ARGS_SIZE), value, sizeof *value);

    return result < 0 ? result : decode_place(call);
}

static int decode_name(struct call *call)
{
    int result =
        memory_read_text(call->thread, call_word(call, ROLE_NAME), XATTR_NAME_MAX + 1, &call->name);

    if (result == -ENAMETOOLONG || (result == 0 && !call->name.length))
        return -ERANGE;
    if (result == 0)
        call->inquiry.record.name = call->name.data;
    return result;
}

/*
 * Older kernels look the file up before they check the other arguments, and each call changed in a
 * release of its own. `trial` is what this kernel says of a call with no file and no name.
 */
static long refuse_arguments(struct call *call, enum kind kind, int problem, long trial)
{
    int found = trial == -ENOENT || trial == -EBADF ? metadata_find(call, kind) : 0;

    return found < 0 ? found : problem;
}

/* Labels and ACLs are part of what "ls -l" shows, like the mode, and what is open is known. */
static int permit_reading(struct call *call)
{
    const char *name = buffer_text(&call->name);

    if (!call_has(call, ROLE_FD) && !text_equal(name, "security.selinux") &&
        !text_after(name, "system.posix_acl_")) {
        call->inquiry.probing = !*name;
        return metadata_permit(call, KIND_READ);
    }

    int result = metadata_find(call, KIND_READ);
    return result < 0 ? result : gate_grant(&call->inquiry, RULE_METADATA);
}

/* Gets one attribute, or with no name the list of them. */
static long fetch(struct call *call, const struct xattr_value *value)
{
    int result = permit_reading(call);

    if (result < 0)
        return result;

    struct handle handle = handle_of(call->resolved[0].object);
    size_t size = MIN(value->size, XATTR_SIZE_MAX);
    AUTO_FREE char *bytes = must_resize(NULL, size, 1);
    long length =
        or_errno_long(call->name.length ? getxattr(handle.path, call->name.data, bytes, size)
                                        : listxattr(handle.path, bytes, size));

    names_unlock();
    if (length > 0 && size > 0)
        result = memory_write(call->thread, value->address, bytes, (size_t)length);
    return result < 0 ? result : length;
}

struct outcome handle_getxattr(struct call *call)
{
    struct xattr_value value;
    int result = decode_value(call, &value);

    if (result == 0)
        result = value.flags ? -EINVAL : decode_name(call);
    if (result < 0)
        return outcome_of(
            refuse_arguments(call, KIND_READ, result,
                             or_errno_long(call_has(call, ROLE_FD) ? fgetxattr(-1, "", NULL, 0)
                                                                   : getxattr("", "", NULL, 0))));
    return outcome_of(fetch(call, &value));
}

struct outcome handle_listxattr(struct call *call)
{
    struct xattr_value value;
    int result = decode_value(call, &value);

    return outcome_of(result < 0 ? result : fetch(call, &value));
}

/* An access ACL sets the mode as well. A user or group that it names counts as "others". */
static bool locks_out(const struct call *call, const char *bytes, size_t size)
{
    const struct stat *status = &call->resolved[0].status;
    mode_t mode = status->st_mode & S_ISVTX;
    struct posix_acl_xattr_entry entry;

    if (!text_equal(call->name.data, "system.posix_acl_access"))
        return false;
    for (size_t at = sizeof(struct posix_acl_xattr_header); at + sizeof entry <= size;
         at += sizeof entry) {
        memcpy(&entry, bytes + at, sizeof entry);
        if (entry.e_tag == ACL_USER_OBJ)
            mode |= (entry.e_perm & 7U) << 6;
        else if (entry.e_tag != ACL_GROUP_OBJ && entry.e_tag != ACL_MASK)
            mode |= entry.e_perm & 7U;
    }
    return metadata_locks_out(status, mode);
}

struct outcome handle_setxattr(struct call *call)
{
    struct xattr_value value;
    int result = decode_value(call, &value);

    if (result == 0)
        result =
            value.flags & ~(unsigned)(XATTR_CREATE | XATTR_REPLACE) ? -EINVAL : decode_name(call);
    if (result == 0 && value.size > XATTR_SIZE_MAX)
        result = -E2BIG;

    AUTO_FREE char *bytes = result < 0 ? NULL : must_resize(NULL, value.size, 1);
    if (result == 0)
        result = memory_read(call->thread, value.address, bytes, value.size);
    if (result < 0)
        return outcome_of(
            refuse_arguments(call, KIND_WRITE, result,
                             or_errno(call_has(call, ROLE_FD) ? fsetxattr(-1, "", "", 0, 0)
                                                              : setxattr("", "", "", 0, 0))));

    result = metadata_find(call, KIND_WRITE);
    if (result == 0)
        result = set_id_permit_attribute(call);
    if (result == 0)
        result =
            metadata_permit_change(call, locks_out(call, bytes, value.size) ? ACT_LOCKS_OUT : 0);
    if (result == 0 && text_equal(call->name.data, "system.posix_acl_access"))
        result = guarding_set_acl(call);
    if (result < 0)
        return outcome_of(result);
    result = or_errno(setxattr(handle_of(call->resolved[0].object).path, call->name.data, bytes,
                               value.size, (int)value.flags));
    return outcome_of(result < 0 ? result : set_id_after_attribute(call));
}

struct outcome handle_removexattr(struct call *call)
{
    int result = decode_place(call);

    if (result == 0)
        result = decode_name(call);
    if (result < 0)
        return outcome_of(refuse_arguments(
            call, KIND_WRITE, result,
            or_errno(call_has(call, ROLE_FD) ? fremovexattr(-1, "") : removexattr("", ""))));

    result = metadata_permit(call, KIND_WRITE);
    if (result < 0)
        return outcome_of(result);
    result = or_errno(removexattr(handle_of(call->resolved[0].object).path, call->name.data));
    return outcome_of(result < 0 ? result : set_id_after_attribute(call));
}
