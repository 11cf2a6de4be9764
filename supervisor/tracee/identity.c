/* Whose rights a performed call has. */
#include "supervisor/tracee/identity.h"

#include <grp.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/array.h"
#include "base/error.h"
#include "base/memory.h"

#define CAPABILITY(name) (UINT64_C(1) << CAP_##name)

/* None of these opens a way round a path or host rule, as mounts, devices or raw sockets would. */
static const uint64_t command_capabilities =
    CAPABILITY(CHOWN) | CAPABILITY(DAC_OVERRIDE) | CAPABILITY(FOWNER) | CAPABILITY(FSETID) |
    CAPABILITY(KILL) | CAPABILITY(SETGID) | CAPABILITY(SETUID) | CAPABILITY(SETPCAP) |
    CAPABILITY(NET_BIND_SERVICE) | CAPABILITY(AUDIT_WRITE) | CAPABILITY(SETFCAP);

static struct identity own;
static bool can_differ;
static _Thread_local const struct identity *assumed;

int identity_read_capabilities(pid_t tid, struct identity *identity)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, tid};
    struct __user_cap_data_struct data[2] = {{0}};
    int result = or_errno((int)syscall(SYS_capget, &header, data));

    identity->effective = (uint64_t)data[1].effective << 32 | data[0].effective;
    identity->permitted = (uint64_t)data[1].permitted << 32 | data[0].permitted;
    return result;
}

static int set_capabilities(uint64_t effective, uint64_t permitted)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct data[2] = {
        {.effective = (uint32_t)effective, .permitted = (uint32_t)permitted},
        {.effective = (uint32_t)(effective >> 32), .permitted = (uint32_t)(permitted >> 32)},
    };

    return or_errno((int)syscall(SYS_capset, &header, data));
}

bool identity_is_privileged(void)
{
    struct identity now;

    identity_read_capabilities(0, &now);
    return now.permitted || getuid() != geteuid() || getgid() != getegid();
}

/* Without CAP_SETPCAP the bounding set stays, and no_new_privs alone keeps exec from using it. */
static void narrow_bounds(const struct identity *now, uint64_t kept)
{
    for (unsigned long bit = 0; bit < 64 && now->effective & CAPABILITY(SETPCAP); bit++)
        if (!(kept >> bit & 1) && prctl(PR_CAPBSET_DROP, bit) < 0)
            break;
}

int identity_confine(void)
{
    struct identity now;

    identity_read_capabilities(0, &now);
    if (!now.permitted)
        return 0;
    narrow_bounds(&now, command_capabilities);
    return set_capabilities(now.effective & command_capabilities,
                            now.permitted & command_capabilities);
}

/*
 * Each step uses a right that the next gives up. The last does not count on the change of user,
 * which keeps capabilities under some securebits; it empties the inheritable and ambient sets too.
 */
int identity_become(const struct identity *to)
{
    struct identity now;

    identity_read_capabilities(0, &now);
    narrow_bounds(&now, 0);
    if (to &&
        (setgroups(to->group_count, to->groups) < 0 || setresgid(to->gid, to->gid, to->gid) < 0 ||
         setresuid(to->uid, to->uid, to->uid) < 0))
        return negative_errno();
    return set_capabilities(0, 0);
}

const char *identity_lacks_for_switching(void)
{
    static const struct {
        uint64_t bit;
        const char *name;
    } needed[] = {
        {CAPABILITY(SETUID), "CAP_SETUID"},         {CAPABILITY(SETGID), "CAP_SETGID"},
        {CAPABILITY(SETPCAP), "CAP_SETPCAP"},       {CAPABILITY(KILL), "CAP_KILL"},
        {CAPABILITY(CHOWN), "CAP_CHOWN"},           {CAPABILITY(DAC_OVERRIDE), "CAP_DAC_OVERRIDE"},
        {CAPABILITY(SYS_PTRACE), "CAP_SYS_PTRACE"},
    };
    struct identity now;

    identity_read_capabilities(0, &now);
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (!(now.effective & needed[i].bit))
            return needed[i].name;
    return NULL;
}

int identity_note_own(void)
{
    int count = getgroups(0, NULL);

    can_differ = identity_is_privileged();
    identity_read_capabilities(0, &own);
    own.uid = getuid();
    own.gid = getgid();
    own.euid = own.fsuid = geteuid();
    own.egid = own.fsgid = getegid();
    free(own.groups);
    own.groups = must_allocate((size_t)count, sizeof(gid_t));
    if (getgroups(count, own.groups) != count)
        return negative_errno();
    own.group_count = (size_t)count;
    return 0;
}

int identity_settle(void)
{
    const uint64_t kept = command_capabilities | CAPABILITY(SYS_PTRACE);
    int result = identity_note_own();

    own.effective &= kept;
    own.permitted &= kept;
    return result == 0 && can_differ ? set_capabilities(own.effective, own.permitted) : result;
}

static bool same_groups(const struct identity *a, const struct identity *b)
{
    return a->group_count == b->group_count &&
           (!a->group_count || memcmp(a->groups, b->groups, a->group_count * sizeof(gid_t)) == 0);
}

static bool is_own(const struct identity *other)
{
    return other->uid == own.uid && other->gid == own.gid && other->euid == own.euid &&
           other->fsuid == own.fsuid && other->egid == own.egid && other->fsgid == own.fsgid &&
           same_groups(other, &own) && other->effective == (own.effective & command_capabilities);
}

/*
 * Raw system calls, because the C library's change every thread. The saved ids stay the
 * supervisor's, as the way back.
 */
static bool change(const struct identity *from, const struct identity *to)
{
    return set_capabilities(own.permitted, own.permitted) == 0 &&
           (same_groups(from, to) || syscall(SYS_setgroups, to->group_count, to->groups) == 0) &&
           syscall(SYS_setresgid, to->gid, to->egid, -1) == 0 &&
           syscall(SYS_setresuid, to->uid, to->euid, -1) == 0 &&
           set_capabilities(own.permitted, own.permitted) == 0 &&
           syscall(SYS_setfsgid, to->fsgid) != -1 && syscall(SYS_setfsuid, to->fsuid) != -1 &&
           set_capabilities(to->effective & own.permitted, own.permitted) == 0;
}

void identity_assume(const struct identity *identity)
{
    if (!can_differ || (identity && is_own(identity)))
        identity = NULL;
    if (identity == assumed)
        return;
    if (!change(assumed ? assumed : &own, identity ? identity : &own)) {
        say("cannot act as user %u: %s", identity ? identity->euid : own.euid, strerror(errno));
        _exit(EXIT_OWN_FAILURE);
    }
    assumed = identity;
}

uid_t identity_file_user(void)
{
    return assumed ? assumed->fsuid : own.fsuid;
}

const struct identity *identity_suspend(bool condition)
{
    const struct identity *suspended = condition ? assumed : NULL;

    if (suspended)
        identity_assume(NULL);
    return suspended;
}

void identity_resume(const struct identity *const *suspended)
{
    int saved = errno;

    if (*suspended)
        identity_assume(*suspended);
    errno = saved;
}
