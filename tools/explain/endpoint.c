/* Puts a connection or a server to the rules. */
#include "tools/explain/endpoint.h"

#include "base/memory.h"
#include "base/text.h"
#include "supervisor/resolve/walk.h"
#include "tools/explain/checks.h"
#include "tools/explain/subject.h"

static void check_contact(struct explanation *explanation, enum kind kind, struct contact *contact)
{
    AUTO_BUFFER struct buffer shown = {0};
    AUTO_FACTS struct facts facts =
        facts_of_contact(&explanation->gate, &explanation->caller, kind, contact);
    struct decision decision = explanation_decide(explanation, &facts, contact->resolved, &shown);
    struct endpoint judged = contact->endpoint;

    if (decision.loopback_only) {
        explanation->note_label = "loopback";
        buffer_add_text(&explanation->note, "only this machine can reach the server");
    }
    if (!explanation->subject.length && contact->resolved)
        buffer_add_text(&explanation->subject, judged.name);
    else if (!explanation->subject.length)
        endpoint_format(&explanation->subject, &judged);

    /* An address gets its names from /etc/hosts, but "localhost" says no more than it did. */
    if (judged.name || (decision.name && !text_equal(decision.name, "localhost")))
        judged.name = decision.name;
    if (!contact->resolved) {
        endpoint_format(&shown, &judged);
        decision.name = buffer_text(&shown);
    }
    if (explanation_consider(explanation, kind, decision))
        policy_endpoint_pattern(explanation->rules.policy, &decision.ruling, &judged,
                                &explanation->pattern);
}

/* `granted_by` is the rewrite that leads there, or NULL. It grants nothing beyond a link. */
static int check_socket(struct explanation *explanation, enum kind kind, const char *path,
                        const char *granted_by)
{
    AUTO_RESOLVED_PATH struct resolved_path file = RESOLVED_PATH_EMPTY;
    unsigned flags = (kind == KIND_CONNECT ? WALK_FOLLOW : 0) | (granted_by ? WALK_TARGET : 0);
    int result = explanation_resolve(explanation, path, flags, &file);

    if (result < 0)
        return result;
    explanation_note_view(explanation, &file, NULL);
    check_contact(
        explanation, kind,
        &(struct contact){{.type = ENDPOINT_UNIX, .name = resolved_text(&file)},
                          .granted_by = text_equal(resolved_text(&file), path) ? granted_by : NULL,
                          .resolved = &file});
    if (kind == KIND_LISTEN)
        explanation_check_file(explanation, KIND_WRITE, &file, ACT_NAMES | ACT_BINDS);
    return 0;
}

static int check_redirection(struct explanation *explanation, const struct endpoint *endpoint,
                             const struct host_rewrite *rewrite)
{
    struct contact target = {rewrite->to, .granted_by = rewrite->rule};
    AUTO_BUFFER struct buffer from = {0};
    AUTO_BUFFER struct buffer to = {0};

    if (target.endpoint.port < 0)
        target.endpoint.port = endpoint->port;
    endpoint_format(&from, endpoint);
    endpoint_format(&to, &target.endpoint);
    explanation_note_rewrite(explanation, rewrite->rule, buffer_text(&from), buffer_text(&to));
    if (explanation->label.under)
        check_contact(explanation, KIND_CONNECT, &(struct contact){*endpoint, .rewritten = true});
    if (target.endpoint.type == ENDPOINT_UNIX)
        return check_socket(explanation, KIND_CONNECT, target.endpoint.name, rewrite->rule);
    check_contact(explanation, KIND_CONNECT, &target);
    return 0;
}

/* A rewritten name is never looked up, so the ports that no rewrite covers lead nowhere. */
static bool check_lost_port(struct explanation *explanation, const struct endpoint *endpoint)
{
    struct endpoint any_port = {.type = ENDPOINT_NAME, .port = -1, .name = endpoint->name};
    const struct host_rewrite *rewrite =
        endpoint->type == ENDPOINT_NAME
            ? rewrites_match_host(explanation->rules.rewrites, &any_port)
            : NULL;
    AUTO_BUFFER struct buffer shown = {0};

    if (!rewrite)
        return false;
    endpoint_format(&shown, endpoint);
    explanation_refuse(explanation, KIND_CONNECT, buffer_text(&shown), rewrite->rule,
                       LOST_PORT_REASON);
    return true;
}

int explain_endpoint(struct explanation *explanation, enum kind kind, char **words)
{
    AUTO_FREE char *text = must_copy(words[0]);
    struct endpoint endpoint = {.type = ENDPOINT_ABSTRACT, .name = text_after(text, "unix:@")};

    if (!endpoint.name && text_after(text, "unix:"))
        return check_socket(explanation, kind, text + strlen("unix:"), NULL);

    int result = endpoint.name ? 0 : subject_parse_host(text, &endpoint, &explanation->error);
    if (result < 0)
        return result;

    const struct host_rewrite *rewrite =
        kind == KIND_CONNECT ? rewrites_match_host(explanation->rules.rewrites, &endpoint) : NULL;
    if (rewrite)
        return check_redirection(explanation, &endpoint, rewrite);
    if (kind != KIND_CONNECT || !check_lost_port(explanation, &endpoint))
        check_contact(explanation, kind,
                      &(struct contact){endpoint, .any_port = kind == KIND_LISTEN &&
                                                              endpoint.type == ENDPOINT_ADDRESS &&
                                                              endpoint.port == 0});
    return 0;
}
