/* Keeps secret values out of what is printed about the rules. */
#include "tools/ruleset/masking.h"

#include "audit/mask.h"
#include "supervisor/run/environment.h"

static void add_secret(const char *value, void *mask)
{
    mask_add(mask, value);
}

void view_mask(struct buffer *text, const struct rules *rules, bool json)
{
    CLEANUP(environment_free) struct environment environment;
    CLEANUP(mask_free) struct mask mask = {0};
    AUTO_BUFFER struct buffer masked = {0};

    environment_plan(rules->ruleset, rules->policy, NULL, true, &environment);
    environment_each_secret(&environment, add_secret, &mask);
    mask_add_credentials(&mask, environ);
    if (text->overflowed ||
        (json ? mask_json : mask_text)(&mask, buffer_text(text), &masked) == buffer_text(text))
        return;
    buffer_free(text);
    *text = masked;
    masked = (struct buffer){0};
}
