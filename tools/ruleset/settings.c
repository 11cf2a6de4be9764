/* Shows [env], and keeps secret values out of what is printed about the rules. */
#include "tools/ruleset/settings.h"

#include "audit/mask.h"
#include "base/json.h"
#include "base/memory.h"
#include "supervisor/run/environment.h"

void view_settings_json(struct buffer *out, const struct ruleset *ruleset, bool with_built_in)
{
    for (size_t i = 0; i < ruleset->setting_count; i++) {
        const struct setting *setting = &ruleset->settings[i];
        const struct source *source = &ruleset->sources[setting->origin.source];
        AUTO_FREE char *place = must_format("%s:%u", source->name, setting->origin.line);
        AUTO_FREE char *text = must_format("%s = " MASK_TEXT, setting->name);

        if (!with_built_in && source->built_in)
            continue;
        json_begin_object(out, NULL);
        json_add_text(out, "rule", place);
        json_add_text(out, "section", "env");
        json_add_text(out, "name", setting->name);
        json_add_text(out, "text", text);
        json_end_object(out);
    }
}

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
