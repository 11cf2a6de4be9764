/* sysgate trust: approves a project's sysgate.ini as it stands, lists approvals, or revokes one. */
#include "rules/trust.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/command.h"
#include "rules/policy.h"
#include "tools/ruleset/view.h"

struct output {
    struct buffer text;
    bool json;
};

static void add_listed(const char *path, void *context)
{
    struct output *out = context;

    if (out->json) {
        json_begin_object(&out->text, NULL);
        json_add_text(&out->text, "path", path);
        json_end_object(&out->text);
    } else {
        text_escape(&out->text, path);
        buffer_add_byte(&out->text, '\n');
    }
}

static int list(struct output *out, struct error *error)
{
    if (out->json)
        json_begin_array(&out->text, NULL);

    int result = trust_each(add_listed, out, error);

    if (out->json)
        json_end_array(&out->text);
    return result;
}

static int revoke_trust(const char *folder, struct output *out, struct error *error)
{
    AUTO_FREE char *workspace = realpath(folder ? folder : ".", NULL);

    /* A project that has been removed is still known by the path that --list shows. */
    if (!workspace && folder && *folder == '/') {
        workspace = must_copy(folder);
        path_normalize(workspace);
    }
    if (!workspace)
        return error_system(error, negative_errno(), "cannot find %s", folder ? folder : ".");

    AUTO_FREE char *path = workspace_rules_path(workspace);
    int was_trusted = trust_revoke(path, error);
    if (was_trusted < 0)
        return was_trusted;
    if (out->json) {
        json_begin_object(&out->text, NULL);
        json_add_text(&out->text, "path", path);
        json_add_boolean(&out->text, "trusted", false);
        json_add_boolean(&out->text, "revoked", was_trusted);
        json_end_object(&out->text);
    } else {
        text_escape(&out->text, path);
        buffer_add_text(&out->text, was_trusted ? " is no longer trusted\n" : " was not trusted\n");
    }
    return 0;
}

static void add_granted_json(struct buffer *out, const struct ruleset *ruleset, const char *path)
{
    json_begin_object(out, NULL);
    json_add_text(out, "path", path);
    json_add_boolean(out, "trusted", true);
    view_sources_json(out, ruleset);
    view_ruleset_json(out, ruleset, false);
    json_end_object(out);
}

static void add_granted(struct buffer *out, const struct ruleset *ruleset, const char *path)
{
    view_ruleset(out, ruleset, false);
    buffer_add_text(out, out->length ? "\ntrusted " : "trusted ");
    text_escape(out, path);
    buffer_add_text(out, "\nrules come from ");
    view_sources(out, ruleset);
    buffer_add_byte(out, '\n');
}

static int grant_trust(const char *folder, struct output *out, struct error *error)
{
    AUTO_RULES struct rules rules = {0};
    AUTO_BUFFER struct buffer seal = {0};
    int result = ruleset_load_for_review(folder, &rules.ruleset, &seal, error);

    if (result == 0)
        result = policy_compile(rules.ruleset, &rules.policy, error);
    if (result < 0)
        return result;

    AUTO_FREE char *path = workspace_rules_path(rules.ruleset->workspace);
    (out->json ? add_granted_json : add_granted)(&out->text, rules.ruleset, path);
    return trust_grant(path, buffer_text(&seal), error);
}

static int act(const struct invocation *invocation, struct output *out, struct error *error)
{
    const char *folder = option_value(invocation, "workspace");
    bool revoking = option_given(invocation, "revoke");

    if (!option_given(invocation, "list"))
        return (revoking ? revoke_trust : grant_trust)(folder, out, error);
    if (revoking)
        return error_set(error, EINVAL, "give --list or --revoke, not both");
    return list(out, error);
}

static int run_trust(const struct invocation *invocation)
{
    struct output out = {.json = option_given(invocation, "json")};
    struct error error;
    int result = act(invocation, &out, &error);

    if (out.json)
        buffer_add_byte(&out.text, '\n');

    int status = result < 0 ? error_report(&error) : view_print(&out.text, 0);
    buffer_free(&out.text);
    return status;
}

const struct command command_trust = {
    .name = "trust",
    .operands = "",
    .summary = "approve this project's sysgate.ini as it stands",
    .example = "sysgate trust",
    .options =
        (const struct option_row[]){
            {"workspace", 'w', "DIR", "the project's folder; default: the current directory"},
            {"revoke", 0, NULL, "stop trusting the project's sysgate.ini"},
            {"list", 0, NULL, "list the trusted files"},
            {"json", 0, NULL, "print JSON"},
            {0},
        },
    .run = run_trust,
};
