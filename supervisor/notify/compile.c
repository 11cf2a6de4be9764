/* Compiles the system call table with libseccomp. */
#include "supervisor/notify/compile.h"

#include <seccomp.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/file.h"
#include "supervisor/calls/table.h"

/* Returns how many comparisons it has written: none if the test always passes. */
static unsigned translate(const struct test *test, struct variant variant, uint64_t bit,
                          struct scmp_arg_cmp *out)
{
    uint64_t channel = (uint64_t)variant.channel;

    if (test->type == TEST_NONE || (test->type == TEST_NOT_CHANNEL && variant.channel < 0))
        return 0;

    const struct scmp_arg_cmp comparisons[] = {
        [TEST_MASKED] = {test->argument, SCMP_CMP_MASKED_EQ, test->mask, test->value},
        [TEST_NOT] = {test->argument, SCMP_CMP_NE, test->value, 0},
        [TEST_ANY_BIT] = {test->argument, SCMP_CMP_MASKED_EQ, bit, bit},
        [TEST_CHANNEL] = {test->argument, SCMP_CMP_MASKED_EQ, UINT32_MAX, channel},
        [TEST_NOT_CHANNEL] = {test->argument, SCMP_CMP_NE, channel, 0},
        [TEST_UP_TO_CHANNEL] = {test->argument, SCMP_CMP_LE, channel, 0},
        [TEST_FROM_CHANNEL] = {test->argument, SCMP_CMP_GE, channel, 0},
        [TEST_ABOVE] = {test->argument, SCMP_CMP_GT, test->value, 0},
    };
    *out = comparisons[test->type];
    return 1;
}

static int add_row(scmp_filter_ctx filter, struct variant variant, const struct row *row)
{
    uint32_t action = row->handle ? SCMP_ACT_NOTIFY : SCMP_ACT_ERRNO((uint32_t)row->error);
    uint64_t bits = row->when[0].type == TEST_ANY_BIT ? row->when[0].mask : 1;
    int result = 0;

    if (row->when[0].type == TEST_UNLISTED_IOCTL)
        return 0; /* libseccomp cannot say "none of these", so filter.c does */
    for (; bits && result == 0; bits &= bits - 1) {
        struct scmp_arg_cmp tests[2];
        unsigned count = translate(&row->when[0], variant, bits & -bits, tests);

        count += translate(&row->when[1], variant, 0, tests + count);
        result = seccomp_rule_add_exact_array(filter, action, row->number, count, tests);
    }
    return result;
}

static void release(scmp_filter_ctx *filter)
{
    seccomp_release(*filter);
}

int compile_table(struct variant variant, struct buffer *code)
{
    CLEANUP(release) scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    AUTO_CLOSE int export = or_errno(memfd_create("filter", MFD_CLOEXEC));
    int result = !filter ? -ENOMEM : export < 0 ? export : 0;

    seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2);
    for (size_t i = 0; result == 0 && i < syscall_table_length; i++)
        if (row_is_among(&syscall_table[i], variant.needs))
            result = add_row(filter, variant, &syscall_table[i]);

    /* Exported, because libseccomp cannot load a filter with the flags that are needed. */
    if (result == 0)
        result = seccomp_export_bpf(filter, export);
    if (result == 0)
        result = lseek(export, 0, SEEK_SET) < 0 ? negative_errno() : file_read_all(export, code);
    return result;
}
