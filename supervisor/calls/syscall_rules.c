/* Puts the rules of the kind `syscall` in force. They can only take away from the table. */
#include "supervisor/calls/syscall_rules.h"

#include "base/array.h"
#include "base/text.h"
#include "rules/syscalls.h"
#include "supervisor/calls/call.h"
#include "supervisor/gate/gate.h"

/* A C library or runtime tries these first, and turns to an older call only on ENOSYS. */
static const char *const with_fallback[] = {
    "close_range", "copy_file_range", "epoll_pwait2", "faccessat2", "fchmodat2", "mlock2",
    "openat2",     "preadv2",         "pwritev2",     "renameat2",  "rseq",      "statx",
};

/* For each number, whether any process could be denied it. */
struct deniable {
    bool calls[SYSCALL_COUNT];
};

int syscall_rules_check(const struct ruleset *ruleset, struct error *error)
{
    for (size_t i = 0; i < ruleset->rule_count; i++) {
        const struct statement *rule = &ruleset->rules[i];

        if (rule->kind != KIND_SYSCALL || rule->verdict != VERDICT_ALLOW || rule->exception)
            continue;

        int result = syscall_check_pattern(rule->pattern, row_refusal, error);
        if (result < 0)
            return error_wrap(error, result, "%s:%u: cannot allow it",
                              ruleset->sources[rule->source].name, rule->line);
    }
    return 0;
}

static bool may_deny(const struct ruleset *ruleset)
{
    for (size_t i = 0; i < ruleset->rule_count; i++)
        if (ruleset->rules[i].kind == KIND_SYSCALL && ruleset->rules[i].verdict == VERDICT_DENY)
            return true;
    return ruleset->defaults[KIND_SYSCALL].verdict == VERDICT_DENY;
}

/* libseccomp may lack the name of a call that the kernel has, which "*" must still cover. */
static char *name_or_number(int number)
{
    return syscall_name(number) ? must_copy(syscall_name(number)) : must_format("%d", number);
}

static struct ruling judge(const struct policy *policy, const char *name, uint64_t under)
{
    return policy_decide(policy, &(struct facts){KIND_SYSCALL, .name = name, .under = under})
        .ruling;
}

struct deniable *syscall_rules_prepare(const struct ruleset *ruleset, const struct policy *policy)
{
    if (!may_deny(ruleset))
        return NULL;

    struct deniable *deniable = must_allocate(1, sizeof *deniable);
    for (int number = 0; number < SYSCALL_COUNT; number++) {
        AUTO_FREE char *name = name_or_number(number);

        deniable->calls[number] = judge(policy, name, UNDER_EVERYTHING).verdict == VERDICT_DENY;
    }
    return deniable;
}

bool syscall_rules_deny(const struct deniable *deniable, int number)
{
    return deniable && number >= 0 && number < SYSCALL_COUNT && deniable->calls[number];
}

static int error_for(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(with_fallback); i++)
        if (text_equal(name, with_fallback[i]))
            return ENOSYS;
    return EPERM;
}

/*
 * What the table refuses keeps its own error and reason. Until the first exec, the only code in the
 * run is sysgate's, as is the preload library's question, which does nothing.
 */
static bool is_exempt(const struct row *row)
{
    return row->error || row->handle == handle_question || !thread_any_exec();
}

long syscall_rules_apply(struct call *call)
{
    int number = call->thread->call.nr;

    if (!syscall_rules_deny(call->inquiry.gate->deniable, number) || is_exempt(call->row))
        return 0;

    AUTO_FREE char *name = name_or_number(number);
    struct ruling ruling = judge(call->inquiry.gate->policy, name, inquiry_under(&call->inquiry));
    int result = ruling.verdict == VERDICT_ALLOW ? 0
                                                 : gate_syscall(call->inquiry.gate, call->thread,
                                                                name, &ruling, error_for(name));

    /* The gate has recorded all that there is to say. */
    if (result < 0)
        call->inquiry.record.op = NULL;
    return result;
}

struct outcome handle_unlisted(struct call *call)
{
    (void)call;
    return outcome_continue();
}
