/* The options of run and observe that are about undo. */
#include "cli/undo_options.h"

#include "rules/load/amount.h"

static int read_size(const struct invocation *invocation, const char *name, int64_t *out,
                     struct error *error)
{
    const char *text = option_value(invocation, name);
    int result = text ? size_parse(text, out, error) : 0;

    if (text && result == 0 && *out == INT64_MAX)
        result = error_set(error, ERANGE, "'%.60s' is too large", text);
    return result < 0 ? error_wrap(error, result, "--%s", name) : 0;
}

int undo_options_read(const struct invocation *invocation, struct undo_options *out,
                      struct error *error)
{
    *out = (struct undo_options){
        .off = option_given(invocation, "no-undo"),
        .may_lose = option_given(invocation, "allow-unsaved"),
        .reverts = option_given(invocation, "revert-on-failure"),
        .caps = {.file = INT64_MAX, .run = INT64_MAX},
    };
    if (out->off && out->reverts)
        return error_set(error, EINVAL, "--revert-on-failure needs what --no-undo turns off");

    int result = read_size(invocation, "undo-max-file", &out->caps.file, error);
    return result < 0 ? result : read_size(invocation, "undo-max-total", &out->caps.run, error);
}
