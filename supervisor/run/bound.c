/* Keeps the real values of bound secrets from the command, the keeper and the log. */
#include "supervisor/run/bound.h"

#include "base/text.h"
#include "supervisor/secrets/vault.h"

static void forget_withheld(struct environment *environment, const char *name)
{
    char **kept = environment->withheld;

    for (char **each = kept; *each; each++)
        if (text_equal(*each, name))
            free(*each);
        else
            *kept++ = *each;
    *kept = NULL;
}

void bound_environment(const struct gate *gate, struct environment *environment)
{
    const struct bound_secret *secret;

    for (size_t i = 0; (secret = vault_at(gate->vault, i)); i++) {
        audit_mask(gate->audit, secret->value);
        if (!secret->variable)
            continue;
        environment_set(environment, secret->variable, secret->placeholder);
        forget_withheld(environment, secret->variable);
    }
}
