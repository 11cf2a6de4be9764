/*
 * Sets only the variables of programs that read no bundle by themselves. Others, such as
 * GIT_SSL_CAINFO and REQUESTS_CA_BUNDLE, would override the bundle that a tool's settings name.
 */
#include "supervisor/run/authority.h"

#include "base/memory.h"
#include "base/text.h"
#include "supervisor/calls/file/bundles.h"
#include "supervisor/network/roots.h"

static bool names_a_file(const struct environment *environment, const char *name)
{
    AUTO_FREE char *start = must_format("%s=", name);

    for (char *const *variable = environment->variables; *variable; variable++)
        if (text_after(*variable, start))
            return access(*variable + strlen(start), F_OK) == 0;
    return false;
}

static void offer(struct environment *environment, const char *name, const char *path)
{
    if (!names_a_file(environment, name))
        environment_set(environment, name, path);
}

void authority_announce(struct gate *gate, struct environment *environment)
{
    if (!policy_has_requests(gate->policy))
        return;
    /* This one takes the place of a program's roots. The others add to them. */
    offer(environment, "SSL_CERT_FILE", roots_system_file() ?: AUTHORITY_PATH);
    offer(environment, "NODE_EXTRA_CA_CERTS", AUTHORITY_PATH);
    offer(environment, "DENO_CERT", AUTHORITY_PATH);
    bundles_prepare(gate, environment->variables);
}
