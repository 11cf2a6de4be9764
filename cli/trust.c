/* sysgate trust: approves a project's sysgate.ini as it stands, lists approvals, or revokes one. */
#include "rules/trust.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/command.h"
#include "rules/policy.h"
#include "tools/ruleset/changes.h"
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

    AUTO_FREE char *nearest = workspace_nearest_rules(workspace);
    AUTO_FREE char *path = workspace_rules_path(nearest ?: workspace);
    int was_trusted = trust_revoke(path, error);
    if (was_trusted < 0)
        return was_trusted;

    AUTO_FREE char *twin = workspace_trusted_twin(nearest ?: workspace);
    if (twin)
        return error_set(error, EPERM, "%s is trusted as a copy of %s; revoke that, in its folder",
                         path, twin);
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

struct review {
    struct rules rules;
    struct trust_version version;
    char *path;
    char *old_seal; /* NULL if it was not trusted */
    bool compared;  /* the files of that seal have been kept */
    struct buffer changes;
};

static void review_free(struct review *review)
{
    view_close(&review->rules);
    trust_version_free(&review->version);
    free(review->path);
    free(review->old_seal);
    buffer_free(&review->changes);
}

static void add_granted_json(struct buffer *out, const struct review *review)
{
    json_begin_object(out, NULL);
    json_add_text(out, "path", review->path);
    json_add_boolean(out, "trusted", true);
    json_add_text(out, "changes", review->compared ? buffer_text(&review->changes) : NULL);
    view_sources_json(out, review->rules.ruleset);
    view_ruleset_json(out, review->rules.ruleset, false);
    json_end_object(out);
}

static void add_changes(struct buffer *out, const struct review *review)
{
    if (review->changes.length)
        buffer_format(out, "changed since it was last trusted:\n%s\n", review->changes.data);
    else if (review->compared || text_equal(review->old_seal, review->version.seal.data))
        buffer_add_text(out, "no line has changed since it was last trusted\n");
    else
        buffer_add_text(out, "it has changed, and no copy was kept of what was last trusted\n");
}

static void add_granted(struct buffer *out, const struct review *review)
{
    view_ruleset(out, review->rules.ruleset, false);
    buffer_add_text(out, out->length ? "\n" : "");
    if (review->old_seal)
        add_changes(out, review);
    buffer_add_text(out, "trusted ");
    text_escape(out, review->path);
    buffer_add_text(out, "\nrules come from ");
    view_sources(out, review->rules.ruleset);
    buffer_add_byte(out, '\n');
}

static int open_review(const char *typed, struct review *review, struct error *error)
{
    AUTO_FREE char *workspace = NULL;
    AUTO_BUFFER struct buffer old = {0};
    struct rules *rules = &review->rules;
    int result = workspace_choose(typed, &workspace, error);
    if (result < 0)
        return result;

    AUTO_FREE char *nearest = workspace_nearest_rules(workspace);
    review->path = workspace_rules_path(nearest ?: workspace);
    result =
        ruleset_load_for_review(nearest ?: workspace, &rules->ruleset, &review->version, error);
    if (result == 0)
        result = policy_compile(rules->ruleset, &rules->policy, error);
    if (result == 0)
        result = trust_find(review->path, &review->old_seal, error);
    review->compared = review->old_seal && trust_recall_copies(review->old_seal, &old);
    if (review->compared)
        rule_changes_add(&review->changes, &old, &review->version.texts);
    return result;
}

static int grant_trust(const char *folder, struct output *out, struct error *error)
{
    CLEANUP(review_free) struct review review = {0};
    int result = open_review(folder, &review, error);

    if (result < 0)
        return result;
    (out->json ? add_granted_json : add_granted)(&out->text, &review);
    result = trust_grant(review.path, &review.version, error);
    if (result == 0 && !review.old_seal)
        view_mention_outer_rules(review.rules.ruleset->workspace);
    return result;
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
            {"workspace", 'w', "DIR", "a folder of the project; default: the current directory"},
            {"revoke", 0, NULL, "stop trusting the project's sysgate.ini"},
            {"list", 0, NULL, "list the trusted files"},
            {"json", 0, NULL, "print JSON"},
            {0},
        },
    .run = run_trust,
};
