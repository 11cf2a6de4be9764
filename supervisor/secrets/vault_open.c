/* Fills the vault before the run begins. */
#include "base/memory.h"
#include "supervisor/secrets/vault_parts.h"

static int take_variable(struct vault *vault, const struct binding *binding, struct error *error)
{
    const char *name = binding->subject, *value = getenv(name);
    const char *objection = value && *value ? vault_objection(value) : "is not set";

    if (objection)
        return error_set(error, EINVAL, "the secret %s %s", name, objection);
    vault_add(vault,
              &(struct bound_secret){name, value, .hosts = binding->hosts,
                                     .host_count = binding->host_count, .role = TOKEN_STATIC,
                                     .binding = binding, .variable = name},
              NULL);
    return 0;
}

int vault_open(struct ruleset *ruleset, struct vault **out, struct error *error)
{
    struct vault *vault = NULL;

    for (size_t i = 0; i < ruleset->binding_count; i++) {
        const struct binding *binding = &ruleset->bindings[i];

        if (binding->kind != BINDING_ENV)
            continue;
        if (!vault) {
            vault = must_allocate(1, sizeof *vault);
            *vault = (struct vault){ruleset, .lock = PTHREAD_MUTEX_INITIALIZER};
        }

        int result = take_variable(vault, binding, error);
        if (result < 0) {
            vault_free(vault);
            return error_wrap(error, result, "%s:%u", ruleset->sources[binding->origin.source].name,
                              binding->origin.line);
        }
    }
    *out = vault;
    return 0;
}
