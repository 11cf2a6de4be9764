/* The gate for the network. */
#include "base/memory.h"
#include "base/text.h"
#include "supervisor/gate/answers.h"
#include "supervisor/gate/facts.h"
#include "supervisor/gate/grants.h"
#include "supervisor/gate/listeners.h"
#include "supervisor/gate/peers.h"
#include "supervisor/gate/requests.h"
#include "supervisor/gate/settle.h"

bool contact_is_own(const struct inquiry *inquiry, const struct contact *contact)
{
    const struct gate *gate = inquiry->gate;
    uint64_t rank = label_rank(inquiry->thread->label);

    if (contact->resolved)
        return grants_own_file(gate->grants, &contact->resolved->status, rank) ||
               (!contact->resolved->missing &&
                peers_own_file(gate->peers, &contact->resolved->status, rank));
    return contact->endpoint.type != ENDPOINT_NAME && !contact->beyond_proxy &&
           listeners_are_own(gate, contact, rank);
}

/* `*judged` is the endpoint under the name that the ruling is on. */
static struct decision judge(const struct inquiry *inquiry, enum kind kind, struct contact *contact,
                             struct endpoint *judged)
{
    const struct gate *gate = inquiry->gate;
    AUTO_FACTS struct facts facts = facts_of_contact(gate, inquiry->thread, kind, contact);
    struct decision decision = policy_decide(gate->policy, &facts);

    facts.own = decision.yields && contact_is_own(inquiry, contact);
    if (facts.own)
        decision = policy_decide(gate->policy, &facts);
    snprintf(contact->host, sizeof contact->host, "%s", facts.host ? decision.name : "");
    if (facts.host)
        decision.name = contact->host;
    else if (facts.seen)
        decision.name = contact->endpoint.name; /* the other ends with the facts */
    contact->loopback_only = decision.loopback_only;
    if (kind == KIND_CONNECT)
        contact->opening = decision.requests_only
                               ? OPENING_ALWAYS
                               : gate_opening(inquiry, contact, facts.endpoint.name);
    *judged = contact->endpoint;
    judged->name = decision.name;
    return decision;
}

/* Many names lead to loopback, and "localhost" says no more than the address. */
static struct endpoint plainly(const struct endpoint *endpoint)
{
    struct endpoint shown = *endpoint;

    if (shown.type == ENDPOINT_ADDRESS && shown.name && text_equal(shown.name, "localhost"))
        shown.name = NULL;
    return shown;
}

/* A question from a rule on addresses is about the address, since the name may give another. */
static struct endpoint subject_of(const struct endpoint *endpoint, const struct ruling *ruling)
{
    struct endpoint subject = plainly(endpoint);

    if (subject.type == ENDPOINT_ADDRESS && ruling->verdict == VERDICT_ASK &&
        ruling_goes_by_address(ruling))
        subject.name = NULL;
    return subject;
}

/* An answer about a name opens no more than a rule on it would. */
static void note_approval(struct contact *contact, const struct endpoint *judged)
{
    contact->by_name = judged->type == ENDPOINT_ADDRESS && plainly(judged).name;
}

bool gate_may_listen(const struct inquiry *inquiry, const struct endpoint *endpoint)
{
    const struct facts facts = {KIND_LISTEN, .under = inquiry_under(inquiry),
                                .endpoint = *endpoint};

    return policy_decide(inquiry->gate->policy, &facts).ruling.verdict == VERDICT_ALLOW;
}

struct ruling gate_preview(const struct inquiry *inquiry, struct contact *contact)
{
    AUTO_BUFFER struct buffer subject = {0};
    struct endpoint judged;
    struct ruling ruling = judge(inquiry, KIND_CONNECT, contact, &judged).ruling;
    enum choice choice;

    if (ruling.verdict != VERDICT_ASK)
        return ruling;

    struct endpoint shown = subject_of(&judged, &ruling);
    endpoint_format(&subject, &shown);
    if (answers_recall(&(struct matter){KIND_CONNECT, buffer_text(&subject), .endpoint = &shown},
                       &ruling, inquiry, NULL, &choice) &&
        choice == CHOICE_ALLOW) {
        ruling.verdict = VERDICT_ALLOW;
        note_approval(contact, &judged);
    }
    return ruling;
}

int settle_endpoint(struct inquiry *inquiry, enum kind kind, const struct endpoint *endpoint,
                    const struct ruling *ruling)
{
    AUTO_BUFFER struct buffer subject = {0};
    AUTO_BUFFER struct buffer pattern = {0};
    struct endpoint shown = subject_of(endpoint, ruling);

    if (ruling->verdict == VERDICT_ALLOW)
        return gate_grant(inquiry, ruling->rule);
    endpoint_format(&subject, &shown);
    policy_endpoint_pattern(inquiry->gate->policy, ruling, &shown, &pattern);
    return settle(
        inquiry,
        &(struct matter){kind, buffer_text(&subject), buffer_text(&pattern), .endpoint = &shown},
        ruling);
}

int gate_contact(struct inquiry *inquiry, enum kind kind, struct contact *contact)
{
    struct endpoint judged;
    struct decision decision = judge(inquiry, kind, contact, &judged);

    if (decision.reason)
        return settle_refusal(inquiry, &decision);
    if (judged.name && (judged.type == ENDPOINT_ADDRESS || judged.type == ENDPOINT_NAME)) {
        free(inquiry->host);
        inquiry->record.host = inquiry->host = must_copy(judged.name);
    }

    int result = settle_endpoint(inquiry, kind, &judged, &decision.ruling);
    if (result == 0 && decision.ruling.verdict == VERDICT_ASK && !inquiry->gate->observing)
        note_approval(contact, &judged);
    return result;
}
