/* Names for a run's own build servers. */
#include "supervisor/run/own_servers.h"

#include <unistd.h>

#include "base/array.h"
#include "base/memory.h"
#include "rules/load.h"

void own_servers_provide(const struct ruleset *ruleset, const char *run_id,
                         struct environment *environment)
{
    static const char *const variables[] = {"SharedCompilationId", "MSBUILDNODEHANDSHAKESALT"};
    AUTO_FREE char *state = must_format("%s/.dotnet", getenv("DOTNET_CLI_HOME") ?: ruleset->home ?: "");

    if (access(state, F_OK) < 0)
        return;

    AUTO_FREE char *name = must_format("sysgate-%s", run_id);
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (!ruleset_setting(ruleset, variables[i]))
            environment_set(environment, variables[i], name);
}
