/*
 * Takes variables away from a new program. The caller's own list is not touched, since after vfork
 * it is the parent's. The kernel's copy is, which lies on the new stack like this, from low to
 * high:
 *
 *     argc, argv..., 0, envp..., 0, auxv..., AT_NULL 0, other data, argv's strings, envp's strings
 */
#include "supervisor/calls/exec/scrub.h"

#include <elf.h>
#include <fcntl.h>

#include "base/error.h"
#include "base/memory.h"
#include "supervisor/tracee/status.h"

enum {
    LARGEST_STACK = 16 << 20 /* the kernel allows arguments and variables 6 MiB */
};

/* A copy, from the stack pointer to the end of the last variable. */
struct stack {
    uint64_t address;
    char *bytes;
    size_t size;
    size_t strings; /* where the variables' begin */
};

static void stack_wipe(struct stack *stack)
{
    if (stack->bytes)
        explicit_bzero(stack->bytes, stack->size);
    free(stack->bytes);
}

/* Finds where envp starts, its final 0, and the word after auxv, which a C library finds from
 * there. */
static bool find_lists(const struct stack *stack, size_t *first, size_t *last, size_t *end)
{
    const uint64_t *words = (const void *)stack->bytes;
    size_t count = stack->strings / sizeof *words;

    if (count == 0 || words[0] >= count)
        return false;
    *first = *last = words[0] + 2;
    while (*last < count && words[*last])
        ++*last;
    for (*end = *last + 3; *end <= count; *end += 2)
        if (words[*end - 2] == AT_NULL)
            return true;
    return false;
}

/* Returns how many variables went. */
static int edit(struct stack *stack, variable_test *is_denied, void *context)
{
    uint64_t *words = (void *)stack->bytes;
    size_t first, last, end, from = stack->strings, to = from;

    if (!find_lists(stack, &first, &last, &end))
        return -EBADMSG;

    size_t kept = first;
    for (size_t i = first; i < last; i++) {
        if (from >= stack->size || words[i] != stack->address + from)
            return -EBADMSG;

        size_t size = strlen(stack->bytes + from) + 1;
        if (!is_denied(stack->bytes + from, context)) {
            memmove(stack->bytes + to, stack->bytes + from, size);
            words[kept++] = stack->address + to;
            to += size;
        }
        from += size;
    }
    if (from != stack->size)
        return -EBADMSG;
    memset(stack->bytes + to, 0, from - to);
    memmove(words + kept, words + last, (end - last) * sizeof *words);
    memset(words + end - (last - kept), 0, (last - kept) * sizeof *words);
    return (int)(last - kept);
}

int scrub_variables(pid_t pid, variable_test *is_denied, void *context)
{
    AUTO_FREE char *path = must_format("/proc/%d/mem", pid);
    AUTO_CLOSE int memory = or_errno(open(path, O_RDWR | O_CLOEXEC));
    struct stat_fields fields;
    int result = memory < 0 ? memory : status_read_stat(pid, &fields);

    if (result < 0)
        return result;

    uint64_t address = (uint64_t)fields.numbers[STAT_STACK];
    CLEANUP(stack_wipe)
    struct stack stack = {address, .size = (uint64_t)fields.numbers[STAT_VARIABLES_END] - address,
                          .strings = (uint64_t)fields.numbers[STAT_VARIABLES] - address};
    if (!address || stack.size > LARGEST_STACK || stack.strings > stack.size)
        return -EBADMSG;
    stack.bytes = must_allocate(stack.size + 1, 1);
    if (pread(memory, stack.bytes, stack.size, (off_t)address) != (ssize_t)stack.size)
        return -EIO;
    result = edit(&stack, is_denied, context);
    if (result <= 0)
        return result;
    return pwrite(memory, stack.bytes, stack.size, (off_t)address) == (ssize_t)stack.size ? 0
                                                                                          : -EIO;
}
