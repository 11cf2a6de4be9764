/* The command's environment. */
#include "supervisor/run/environment.h"

#include <fnmatch.h>

#include "audit/credential.h"
#include "base/array.h"
#include "base/text.h"
#include "rules/load.h"
#include "rules/load/value.h"
#include "rules/secret_advice.h"

enum {
    MOST_NAMED = 8,
};

struct environment_plan {
    const struct ruleset *ruleset;
    const struct policy *policy;
    const struct login *user;
    bool enforcing;
    struct environment *out;
    size_t variable_count, withheld_count, withheld_value_count, set_value_count;
    size_t by_rule; /* how many of the withheld names */
};

/* The list is never longer than the variables that there are, so it has room from the start. */
static char **make_list(size_t most)
{
    return must_allocate(most + 1, sizeof(char *));
}

/*
 * Masking PWD or SHELL would blank the paths in the log, which is there to say who went where. So
 * what names a real file, or a part of the run's own setting, is secret only by its variable's
 * name.
 */
static bool is_secret(const struct ruleset *ruleset, const char *name, const char *value)
{
    if (credential_is_variable((struct span){name, strlen(name)}))
        return *value;
    for (size_t i = 0; i < ruleset->source_count; i++)
        if (text_equal(value, ruleset->sources[i].name))
            return false;
    return !strstr(ruleset->workspace, value) && !(ruleset->home && strstr(ruleset->home, value)) &&
           !(*value == '/' && access(value, F_OK) == 0);
}

static const char *from_user(const struct login *user, const char *name)
{
    if (user && (text_equal(name, "USER") || text_equal(name, "LOGNAME")))
        return user->name;
    return user && text_equal(name, "HOME") ? user->home : NULL;
}

static bool is_set_by_rules(const struct environment_plan *plan, const char *name)
{
    return plan->enforcing && ruleset_setting(plan->ruleset, name);
}

static void withhold(struct environment_plan *plan, const char *name, bool by_default)
{
    char **names = plan->out->withheld;
    size_t place = by_default ? plan->withheld_count : plan->by_rule++;

    memmove(names + place + 1, names + place, (plan->withheld_count++ - place) * sizeof *names);
    names[place] = must_copy(name);
}

/*
 * With no variable at all, a tool would ask the public registry for a private package, or go round
 * its proxy. So such a one is passed with its logins cut out. Returns NAME=VALUE, or NULL.
 */
static char *without_logins(const struct environment_plan *plan, const char *name,
                            const char *value)
{
    static const char steering[] = "*@(proxy|index|registry|mirror|find_links|channel)*";
    AUTO_BUFFER struct buffer kept = {0};

    if (fnmatch(steering, name, FNM_EXTMATCH | FNM_CASEFOLD) != 0 ||
        policy_judge_variable(plan->policy, name).verdict != VERDICT_ALLOW)
        return NULL;
    for (struct span login; (login = credential_login((struct span){value, strlen(value)})).length;
         value = login.start + login.length + 1)
        buffer_add(&kept, value, (size_t)(login.start - value));
    buffer_add_text(&kept, value);
    return credential_is_value((struct span){kept.data, kept.length})
               ? NULL
               : must_format("%s=%s", name, kept.data);
}

static void inherit(struct environment_plan *plan, const char *variable)
{
    size_t length = strcspn(variable, "=");
    AUTO_FREE char *name = must_copy_bytes(variable, length);
    const char *value = variable + length + (variable[length] == '=');
    struct ruling ruling = policy_judge_value(plan->policy, name, value);
    bool denied = ruling.verdict != VERDICT_ALLOW;

    if (denied && is_secret(plan->ruleset, name, value))
        plan->out->withheld_values[plan->withheld_value_count++] = must_copy(value);
    if (is_set_by_rules(plan, name) || from_user(plan->user, name))
        return;
    if (denied && plan->enforcing)
        withhold(plan, name, ruling.by_default);

    char *passed =
        denied && plan->enforcing ? without_logins(plan, name, value) : must_copy(variable);
    if (passed)
        plan->out->variables[plan->variable_count++] = passed;
}

static void set(struct environment_plan *plan, const char *name, const char *value)
{
    plan->out->variables[plan->variable_count++] = must_format("%s=%s", name, value);
}

void environment_plan(const struct ruleset *ruleset, const struct policy *policy,
                      const struct login *user, bool enforcing, struct environment *out)
{
    static const char *const personal[] = {"HOME", "USER", "LOGNAME"};
    struct environment_plan plan = {ruleset, policy, user, enforcing, .out = out};
    size_t count = 0;

    while (environ[count])
        count++;
    *out = (struct environment){
        .variables = make_list(count + COUNT_OF(personal) + ruleset->setting_count),
        .withheld = make_list(count),
        .withheld_values = make_list(count),
        .set_values = make_list(ruleset->setting_count),
    };
    for (size_t i = 0; i < count; i++)
        inherit(&plan, environ[i]);
    for (size_t i = 0; i < COUNT_OF(personal); i++)
        if (from_user(user, personal[i]) && !is_set_by_rules(&plan, personal[i]))
            set(&plan, personal[i], from_user(user, personal[i]));
    for (size_t i = 0; i < ruleset->setting_count; i++) {
        const struct setting *setting = &ruleset->settings[i];

        if (enforcing)
            set(&plan, setting->name, setting->value);
        if (is_secret(ruleset, setting->name, setting->value))
            out->set_values[plan.set_value_count++] = must_copy(setting->value);
    }
}

/* Where the variable is in the list, or else the end of the list. */
static size_t place_of(const struct environment *environment, const char *name)
{
    size_t length = strlen(name), at = 0;

    for (const char *each; (each = environment->variables[at]); at++)
        if (strncmp(each, name, length) == 0 && each[length] == '=')
            break;
    return at;
}

const char *environment_get(const struct environment *environment, const char *name)
{
    const char *variable = environment->variables[place_of(environment, name)];

    return variable ? variable + strlen(name) + 1 : NULL;
}

void environment_set(struct environment *environment, const char *name, const char *value)
{
    char *variable = must_format("%s=%s", name, value);
    size_t at = place_of(environment, name);

    if (!environment->variables[at]) {
        environment->variables = must_resize(environment->variables, at + 2, sizeof(char *));
        environment->variables[at + 1] = NULL;
    }
    free(environment->variables[at]);
    environment->variables[at] = variable;
}

void environment_replace(struct environment *environment, const char *name, const char *value)
{
    char **kept = environment->withheld;

    for (char **each = kept; *each; each++) {
        if (text_equal(*each, name))
            free(*each);
        else
            *kept++ = *each;
    }
    *kept = NULL;
    environment_set(environment, name, value);
}

static void free_list(char **list)
{
    for (char **item = list; item && *item; item++)
        free(*item);
    free(list);
}

void environment_free(struct environment *environment)
{
    free_list(environment->variables);
    free_list(environment->withheld);
    free_list(environment->withheld_values);
    free_list(environment->set_values);
}

void environment_each_secret(const struct environment *environment,
                             void (*visit)(const char *value, void *context), void *context)
{
    char *const *const lists[] = {environment->withheld_values, environment->set_values};

    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (char *const *value = lists[i]; *value; value++) {
            AUTO_BUFFER struct buffer pattern = {0};

            visit(*value, context);
            value_escape(&pattern, *value);
            if (!text_equal(buffer_text(&pattern), *value))
                visit(buffer_text(&pattern), context);
        }
    }
}

void environment_describe(const struct environment *environment, const struct policy *policy,
                          struct buffer *out)
{
    char *const *names = environment->withheld;
    AUTO_BUFFER struct buffer pattern = {0};
    size_t count = 0;

    if (!names[0])
        return;
    for (; names[count]; count++)
        if (count < MOST_NAMED)
            buffer_format(out, "%s%.60s", count ? ", " : "withheld ", names[count]);
    if (count > MOST_NAMED)
        buffer_format(out, " and %zu more", count - MOST_NAMED);

    struct ruling ruling = policy_judge_value(policy, names[0], getenv(names[0]));
    value_escape(&pattern, names[0]);
    buffer_add_text(out, " (");
    for (char *const *name = names; *name && name < names + MOST_NAMED; name++) {
        if (advice_bind_variable(out, *name)) {
            buffer_add_text(out, "; ");
            break;
        }
    }
    buffer_format(out, "to pass %s: ", count == 1 ? "it" : "one");
    policy_remedy(policy, &ruling, KIND_ENV, buffer_text(&pattern), out);
    buffer_add_byte(out, ')');
}
