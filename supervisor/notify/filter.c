/* The seccomp filter, built from the system call table. */
#include "supervisor/notify/filter.h"

#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/syscall.h>

#include "base/kernel.h"
#include "preload/ring.h"
#include "supervisor/calls/ioctls.h"
#include "supervisor/calls/syscall_rules.h"
#include "supervisor/calls/table.h"
#include "supervisor/gate/gate.h"
#include "supervisor/notify/compile.h"
#include "supervisor/tracee/features.h"
#include "supervisor/tracee/lend.h"
#include "supervisor/tracee/registers.h"

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define JUMP(test, value, then, otherwise) \
    BPF_JUMP(BPF_JMP | (test) | BPF_K, value, then, otherwise)

/*
 * libseccomp cannot speak of a range of numbers. This goes before its program, and traps whatever
 * the table cannot know of: another ABI, x32 included, or a call newer than sysgate.
 */
static const struct sock_filter prologue[] = {
    LOAD(arch),
    JUMP(BPF_JEQ, NATIVE_ARCHITECTURE, 0, 5),
    LOAD(nr),
    JUMP(BPF_JEQ, UINT32_MAX, 4, 0), /* a call that a debugger has cancelled */
    JUMP(BPF_JGT, NR_LAST_KNOWN, 2, 0),
    JUMP(BPF_JGE, NR_FIRST_COMMON, 2, 0),
    JUMP(BPF_JGT, NR_LAST_OWN, 0, 1),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
};

/* Under --fast this comes next. Both machines are little-endian, so a load has the low half. */
static const struct sock_filter fast_lane[] = {
    JUMP(BPF_JEQ, SYS_openat, 0, 6),
    LOAD(args[3]),
    JUMP(BPF_JEQ, FAST_MODE, 0, 4),
    LOAD(args[2]),
    BPF_STMT(BPF_ALU | BPF_AND | BPF_K, BEYOND_READING | O_NOFOLLOW),
    JUMP(BPF_JEQ, O_NOFOLLOW, 0, 1),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
};

/*
 * A TCP socket reaches nothing until a connect or a listen, which are trapped. handle_socket()
 * would only let the call continue, and a row cannot say "all but these".
 */
static const struct sock_filter tcp_lane[] = {
    LOAD(nr),
    JUMP(BPF_JEQ, SYS_socket, 0, 10),
    LOAD(args[0]),
    JUMP(BPF_JEQ, AF_INET, 1, 0),
    JUMP(BPF_JEQ, AF_INET6, 0, 7),
    LOAD(args[1]),
    BPF_STMT(BPF_ALU | BPF_AND | BPF_K, ~(uint32_t)(SOCK_CLOEXEC | SOCK_NONBLOCK)),
    JUMP(BPF_JEQ, SOCK_STREAM, 0, 4),
    LOAD(args[2]),
    JUMP(BPF_JEQ, 0, 1, 0),
    JUMP(BPF_JEQ, IPPROTO_TCP, 0, 1),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
};

static void add_instruction(struct buffer *code, struct sock_filter instruction)
{
    buffer_add(code, &instruction, sizeof instruction);
}

/* Traps each ioctl that is not known to be harmless, and leaves the rest to the table. */
static void add_ioctl_list(struct buffer *code)
{
    const uint8_t after_call = (uint8_t)(harmless_request_count + harmless_family_count + 3);
    uint8_t left = after_call - 1;

    add_instruction(code, (struct sock_filter)LOAD(nr));
    add_instruction(code, (struct sock_filter)JUMP(BPF_JEQ, SYS_ioctl, 0, after_call));
    add_instruction(code, (struct sock_filter)LOAD(args[1]));
    for (size_t i = 0; i < harmless_request_count; i++)
        add_instruction(code, (struct sock_filter)JUMP(BPF_JEQ, harmless_requests[i], --left, 0));
    add_instruction(code, (struct sock_filter)BPF_STMT(BPF_ALU | BPF_AND | BPF_K,
                                                       _IOC_TYPEMASK << _IOC_TYPESHIFT));
    left--;
    for (size_t i = 0; i < harmless_family_count; i++)
        add_instruction(code,
                        (struct sock_filter)JUMP(
                            BPF_JEQ, (uint32_t)harmless_families[i] << _IOC_TYPESHIFT, --left, 0));
    add_instruction(code, (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF));
}

static int add_table(struct buffer *code, unsigned needs)
{
    const struct variant variant = {needs, lend_channel()};

    for (const struct precompiled *each = precompiled_filters; each && each->length; each++) {
        if (each->variant.needs == variant.needs && each->variant.channel == variant.channel) {
            buffer_add(code, each->code, each->length * sizeof *each->code);
            return 0;
        }
    }
    return compile_table(variant, code);
}

static uint64_t password;

uint64_t filter_password(void)
{
    return password;
}

/* Points each instruction that equals `from` at the end of the code so far. */
static void divert(struct buffer *code, struct sock_filter from)
{
    struct sock_filter *first = (void *)code->data, *end = first + code->length / sizeof *first;

    for (struct sock_filter *at = first; at < end; at++)
        if (at->code == from.code && at->k == from.k)
            *at = (struct sock_filter)BPF_STMT(BPF_JMP | BPF_JA, (uint32_t)(end - at - 1));
}

/* Adds a test for each run of denied numbers, which ends in `denial`. */
static void add_ranges(struct buffer *code, const struct deniable *deniable,
                       struct sock_filter denial)
{
    for (unsigned first = 0, last; first <= NR_LAST_KNOWN; first = last + 1) {
        last = first;
        if (!syscall_rules_deny(deniable, (int)first))
            continue;
        while (syscall_rules_deny(deniable, (int)last + 1))
            last++;

        const struct sock_filter range[] = {JUMP(BPF_JGT, last, 2, 0), JUMP(BPF_JGE, first, 0, 1),
                                            denial};
        buffer_add(code, range, sizeof range);
    }
}

/*
 * Every way in which the code so far allows a call now leads through the rules. So no lane or row
 * can get round a deny, and what the table traps or refuses stays as it is.
 */
static int add_rules(struct buffer *code, const struct deniable *deniable)
{
    const struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    const struct sock_filter placeholder = BPF_STMT(BPF_JMP | BPF_JA, UINT32_MAX);
    AUTO_BUFFER struct buffer ranges = {0};

    add_ranges(&ranges, deniable, placeholder);
    if (!ranges.length)
        return 0;
    if (getrandom(&password, sizeof password, 0) != sizeof password)
        return negative_errno();

    const struct sock_filter denied[] = {
        LOAD(args[5]),
        JUMP(BPF_JEQ, (uint32_t)password, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[5]) + 4),
        JUMP(BPF_JEQ, (uint32_t)(password >> 32), 0, 1),
        allow,
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
    };

    divert(code, allow);
    buffer_add(code, &(struct sock_filter)LOAD(nr), sizeof allow);
    buffer_add(code, ranges.data, ranges.length);
    buffer_add(code, &allow, sizeof allow);
    divert(code, placeholder);
    buffer_add(code, denied, sizeof denied);
    return 0;
}

int filter_build(struct sock_fprog *program, const struct gate *gate, struct error *error)
{
    AUTO_BUFFER struct buffer code = {0};

    buffer_add(&code, prologue, sizeof prologue);
    if (gate->fast)
        buffer_add(&code, fast_lane, sizeof fast_lane);
    buffer_add(&code, tcp_lane, sizeof tcp_lane);
    add_ioctl_list(&code);

    int result = add_table(&code, gate->needs);
    if (result == 0)
        result = add_rules(&code, gate->deniable);
    if (result < 0)
        return error_system(error, result, "cannot build the seccomp filter");
    program->len = (unsigned short)(code.length / sizeof(struct sock_filter));
    program->filter = (struct sock_filter *)buffer_take(&code);
    return 0;
}

int filter_install(const struct sock_fprog *program)
{
    unsigned long flags = SECCOMP_FILTER_FLAG_NEW_LISTENER |
                          (features.killable ? SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV : 0);

    return or_errno((int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, program));
}
