/* A command as notices and questions show it. */
#include "supervisor/gate/shown.h"

#include "audit/mask.h"
#include "audit/writer.h"
#include "base/array.h"
#include "base/memory.h"
#include "base/string_list.h"
#include "base/text.h"
#include "rules/policy.h"

/* A pattern escapes the brackets, which would only puzzle a reader. */
static char *with_plain_masks(const char *pattern)
{
    struct buffer out = {0};

    while (*pattern) {
        const char *after = text_after(pattern, "\\[masked\\]");

        buffer_add(&out, after ? MASK_TEXT : pattern, after ? strlen(MASK_TEXT) : 1);
        pattern = after ? after : pattern + 1;
    }
    return buffer_take(&out);
}

/* Masking comes first, since escapes would disguise both secrets and what announces them. */
char *shown_command(const struct audit_writer *audit, char *const *argv, const char *folder)
{
    AUTO_BUFFER struct buffer arguments = {0}, pattern = {0};

    string_list_add_all(&arguments, argv);
    mask_arguments(audit_secrets(audit), &arguments, folder);

    AUTO_FREE char **masked = string_list_words(&arguments);
    policy_command_pattern(masked, &pattern);
    return with_plain_masks(buffer_text(&pattern));
}

void shown_arguments(struct buffer *arguments, const void *audit)
{
    mask_arguments(audit_secrets(audit), arguments, NULL);
}

char *shown_request(const struct audit_writer *audit, const char *request)
{
    const char *target = strchrnul(request, ' '), *path = strchrnul(target, '/');
    struct buffer out = {0};

    buffer_add(&out, request, (size_t)(path - request));

    AUTO_FREE char *host = must_copy(out.data + (target - request) + (*target != '\0'));
    AUTO_FREE char *masked = mask_url(audit_secrets(audit), host, path);
    buffer_add_text(&out, masked);
    return buffer_take(&out);
}
