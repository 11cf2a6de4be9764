/* Writes a request as people read it, and as a rule names it. */
#include "rules/request.h"

#include "base/memory.h"
#include "rules/load/value.h"
#include "rules/match/compiled.h"

bool policy_has_requests(const struct policy *policy)
{
    return policy->has_requests;
}

void request_format(struct buffer *out, const char *method, const char *host, int port,
                    const char *path)
{
    buffer_format(out, strchr(host, ':') ? "%s [%s]" : "%s %s", method, host);
    if (port != HTTPS_PORT)
        buffer_format(out, ":%d", port);
    buffer_add_text(out, path);
}

/* The program chose every part, so none may turn into a wildcard. */
void request_pattern(struct buffer *out, const char *request)
{
    AUTO_FREE char *method = must_copy(request);
    char *host = method;

    strsep(&host, " ");
    value_escape(out, method);
    if (!host)
        return;

    const char *path = strchrnul(host, '/');
    size_t address = *host == '[' ? strspn(host, "[]:.0123456789abcdef") : 0;
    AUTO_FREE char *name = must_copy_bytes(host + address, (size_t)(path - host) - address);
    const char *colon = memrchr(host, ':', (size_t)(path - host));

    buffer_format(out, " %.*s", (int)address, host);
    value_escape(out, name);
    if (!colon || path[-1] == ']')
        buffer_format(out, ":%d", HTTPS_PORT);
    value_escape(out, path);
}
