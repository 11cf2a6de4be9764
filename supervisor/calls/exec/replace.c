/* Running something other than what the caller's own arguments name. */
#include "supervisor/calls/exec/replace.h"

#include <sys/syscall.h>

#include "base/memory.h"
#include "base/string_list.h"
#include "supervisor/resolve/cache.h"

bool replace_command(struct call *call, struct plan *plan, bool found)
{
    const struct rewrites *rewrites = call->inquiry.gate->rewrites;
    struct record *record = &call->inquiry.record;
    size_t matched;
    const struct command_rewrite *rewrite =
        rewrites
            ? rewrites_match_command(rewrites, found ? resolved_text(&call->resolved[0]) : NULL,
                                     buffer_text(&call->paths[0]), plan->argv, &matched)
            : NULL;

    if (!rewrite)
        return false;
    buffer_truncate(&plan->arguments, 0);
    string_list_add_all(&plan->arguments, rewrite->words);
    string_list_add_all(&plan->arguments, plan->argv + matched);
    plan->replaced = plan_list(&plan->replacement, &plan->arguments);
    record->to_argv = plan->replaced;

    buffer_add_text(&call->name, record->path ? record->path : buffer_text(&call->paths[0]));
    buffer_truncate(&call->paths[0], 0);
    buffer_add_text(&call->paths[0], rewrite->program);
    call->arguments[ROLE_FLAGS] &= AT_EXECVE_CHECK;
    resolved_clear(&call->resolved[0]);
    record->rule = NULL;
    plan->rule = rewrite->rule;
    return true;
}

/*
 * The new arguments go into a mapping of their own, as the stack may be a small one, or after vfork
 * the parent's. A successful exec after vfork leaves the mapping behind in that parent.
 */
long replace_exec(struct call *call, const struct plan *plan)
{
    AUTO_BUFFER struct buffer program = {0};
    const struct buffer *words = &plan->arguments, *path = &program;
    AUTO_BUFFER struct buffer block = {0};
    size_t count = 0;

    cache_kernel_path(call->inquiry.gate->files.caches, &plan->image, &program);
    for (size_t at = 0; at < words->length; at++)
        count += !words->data[at];

    size_t table = (count + 1) * sizeof(uint64_t), size = table + words->length + path->length + 1;
    long result = trace_map(&call->trace, size);
    uint64_t start = (uint64_t)result;
    if (result < 0) {
        trace_finish(&call->trace, result);
        return result;
    }

    FOR_EACH_STRING(word, words)
        buffer_add(&block, &(uint64_t){start + table + (size_t)(word - words->data)},
                   sizeof(uint64_t));
    buffer_add(&block, &(uint64_t){0}, sizeof(uint64_t));
    buffer_add(&block, words->data, words->length);
    buffer_add(&block, path->data, path->length + 1);

    result = trace_write(&call->trace, start, block.data, block.length);
    if (result == 0)
        result = trace_call(
            &call->trace, SYS_execve,
            (uint64_t[6]){start + table + words->length, start, call_word(call, ROLE_VALUE)});
    if (result < 0) {
        trace_unmap(&call->trace, (long)start, size);
        trace_finish(&call->trace, result);
    }
    return result;
}
