/* Gathers the facts that policy_decide() needs. */
#include "supervisor/gate/facts.h"

#include "base/array.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "supervisor/gate/grants.h"
#include "supervisor/gate/host_names.h"
#include "supervisor/gate/ssh_access.h"
#include "supervisor/limits/core_dumps.h"
#include "supervisor/resolve/cache.h"
#include "supervisor/resolve/procfs.h"
#include "supervisor/resolve/temp.h"
#include "supervisor/resolve/view.h"
#include "supervisor/tracee/status.h"

#define RULE_PROXY "sysgate:proxy"

static const char elsewhere_reason[] = "another mount namespace";

/* Each would look names up for the program, unseen. The C library falls back to DNS. */
static const char *const resolver_sockets[] = {
    "/run/nscd/socket",
    "/var/run/nscd/socket",
    "/run/systemd/resolve/io.systemd.Resolve",
    "/run/avahi-daemon/socket",
};

static const char *protection_of(const struct gate *gate, const struct resolved_path *resolved,
                                 const struct facts *facts)
{
    if (resolved->foreign)
        return resolved->above ? "a process that has more rights" : "a process outside the run";
    if (resolved->ambiguous)
        return "a short name whose file cannot be told";
    if (facts->routine)
        return "the run's memory to a collector of crashes";
    if (facts->nameless)
        return facts->kind != KIND_READ && text_equal(facts->name, "/memfd:" PRELOAD_MEMFD_NAME)
                   ? "sysgate's own library"
                   : NULL;
    if (resolved->elsewhere && !resolved->nameless &&
        !(facts->acts & ACT_OPENS && facts->inherited))
        return elsewhere_reason;
    if (facts->seen)
        return NULL; /* stand-ins lie in the state folder */

    /* An empty folder on the way to a file that must stay absent, such as ~/.config, does no harm.
     */
    bool changes_name = facts->acts & (ACT_NAMES | ACT_LOCKS_OUT) && !(facts->acts & ACT_MKDIR);
    const char *reason = self_protection_check(gate->guard, facts->kind, facts->name, changes_name);
    return !reason && facts->outside_caches && cache_is_miscased(gate->files.caches, resolved)
               ? MISNAMED_CACHE_REASON
               : reason;
}

/* Through /proc, the end of a pipe that was handed down could be opened as the other end. */
static bool turns_round(const struct thread *caller, enum kind kind,
                        const struct resolved_path *resolved)
{
    return resolved->held && (resolved->nameless || resolved->unlinked) &&
           (kind == KIND_WRITE ? resolved->held_unwritable : resolved->held_unreadable) &&
           procfs_is_open_above(caller, resolved->object);
}

static void add_view(struct facts *facts, const struct view *view)
{
    const char *inside = path_beneath(facts->name, view->to);

    facts->granted_by = view->rule;
    facts->target = view->target;
    facts->top = !*inside;
    if (view->target != TARGET_PATH)
        facts->seen = must_format("%s%s%s", view->from, *inside ? "/" : "", inside);
}

static bool is_terminal_of(const struct thread *caller, const struct stat *device)
{
    struct lineage lineage;

    return status_lineage(caller->tid, &lineage) == 0 && lineage.terminal == device->st_rdev;
}

/* A terminal that a process with more rights has made is open only to those that it was given to.
 */
static bool is_own_terminal(const struct gate *gate, const struct thread *caller,
                            const struct resolved_path *resolved, unsigned grants)
{
    const struct stat *device = &resolved->status;
    uint64_t rank = label_rank(caller->label);

    if (grants_own_file(gate->grants, device, rank))
        return true;
    return rank && (grants & GRANT_TERMINAL || grants_own_file(gate->grants, device, 0)) &&
           (resolved->held || is_terminal_of(caller, device));
}

uint64_t facts_inside(const struct gate *gate, const struct label *label, const char *path)
{
    uint64_t set = 0;

    for (size_t i = 0; label && i < gate->ruleset->under_count; i++)
        if (label->under >> i & 1 && gate->ruleset->unders[i].marks & MARK_OUTSIDE &&
            policy_is_inside(gate->policy, label_folder(label, i), path))
            set |= UINT64_C(1) << i;
    return set;
}

struct facts facts_of_path(const struct gate *gate, const struct thread *caller, enum kind kind,
                           const struct resolved_path *resolved, unsigned acts)
{
    const char *path = resolved_text(resolved);
    const struct view *view = view_holding(gate->files.views, path);
    unsigned grants = resolved->missing || resolved->presumed
                          ? 0
                          : grants_inherited(gate->grants, &resolved->status);
    bool handed_over = grants & (kind == KIND_READ ? GRANT_READ : GRANT_WRITE);
    struct facts facts = {
        .kind = kind,
        .acts = acts,
        .name = path,
        .aliases = resolved->aliases,
        .under = label_under(caller->label),
        /* Every Java program tries. */
        .routine = kind == KIND_WRITE && !resolved->foreign && core_dumps_depend_on(resolved),
        .inherited = handed_over &&
                     (resolved->held || (grants & GRANT_TERMINAL && !label_rank(caller->label))),
        .directory = resolved_is(resolved, S_IFDIR),
        .ignores_case = resolved->ignores_case,
        .nameless = resolved->nameless && kind != KIND_EXEC,
        .outside_caches = kind == KIND_WRITE && caches_leave_out(gate->files.caches, resolved),
    };

    if (view)
        add_view(&facts, view);
    if (kind == KIND_WRITE && !facts.nameless)
        facts.inside = facts_inside(gate, caller->label, path) |
                       (facts.seen ? facts_inside(gate, caller->label, facts.seen) : 0);
    facts.own = facts.nameless ? resolved->held && !grants
                               : resolved_is(resolved, S_IFCHR) &&
                                     is_own_terminal(gate, caller, resolved, grants);
    /* Opening a file by name gives no more than /dev/stdout would, if the run has inherited it. */
    facts.foreign = !facts.seen && !(acts & ACT_OPENS && handed_over) &&
                    temp_is_foreign(resolved->standing, kind, acts & (ACT_NAMES | ACT_LOCKS_OUT));
    facts.protection = !handed_over && turns_round(caller, kind, resolved)
                           ? "the other end of what a process with more rights has handed down"
                           : protection_of(gate, resolved, &facts);
    return facts;
}

static void add_socket_file(struct facts *facts, const struct gate *gate, uint64_t rank,
                            const struct resolved_path *resolved)
{
    const struct view *scratch = view_scratch(gate->files.views, facts->endpoint.name);

    facts->name = resolved_text(resolved);
    facts->aliases = resolved->aliases;
    if (scratch) {
        add_view(facts, scratch);
        if (rank && facts->kind == KIND_CONNECT &&
            !grants_own_file(gate->grants, &resolved->status, rank))
            facts->protection = "a scratch folder's socket of a process that has more rights";
        return;
    }
    for (size_t i = 0; i < COUNT_OF(resolver_sockets) && !gate->observing; i++)
        facts->routine |= text_equal(facts->name, resolver_sockets[i]);
    facts->protection = facts->routine ? "a resolver that would look names up unseen"
                        : resolved->elsewhere
                            ? elsewhere_reason
                            : self_protection_check(gate->guard, facts->kind, facts->name, false);
}

static struct facts facts_of_host(const struct gate *gate, struct endpoint endpoint,
                                  const char *name, uint64_t under)
{
    struct facts facts = {KIND_CONNECT, .under = under, .endpoint = endpoint,
                          .host = must_copy(name)};

    facts.endpoint.name = facts.host;
    facts.for_ssh = ssh_access_to_host(gate, &facts.endpoint);
    host_names_shorten(name, &facts.short_names);
    return facts;
}

/* Which name the program meant is not known yet, so any that a rule allows will do. */
static int preference(const struct ruling *ruling)
{
    if (ruling->by_default || ruling->verdict != VERDICT_ALLOW)
        return !ruling->by_default;
    return ruling->kind == KIND_REQUEST ? 2 : 3;
}

/* A name that only processes with more rights have looked up can count against the caller alone. */
static bool objects_more(const struct ruling *named, const struct ruling *bare)
{
    return named->verdict != VERDICT_ALLOW && !named->by_default && named->verdict >= bare->verdict;
}

static struct facts facts_of_address(const struct gate *gate, const struct label *label,
                                     struct contact *contact)
{
    const struct policy *policy = gate->policy;
    AUTO_BUFFER struct buffer names = {0};
    struct facts chosen = {KIND_CONNECT, .under = label_under(label), .endpoint = contact->endpoint,
                           .datagram = contact->datagram,
                           .for_ssh = ssh_access_to_host(gate, &contact->endpoint)};
    struct ruling bare = policy_decide(policy, &chosen).ruling, best = bare;

    host_names_of(gate->host_names, &contact->endpoint.address, &names);
    FOR_EACH_STRING(name, &names) {
        struct facts named = facts_of_host(gate, contact->endpoint, name, chosen.under);

        named.datagram = contact->datagram;

        struct ruling ruling = policy_decide(policy, &named).ruling;
        bool counts = host_names_known(gate->host_names, &contact->endpoint.address, name,
                                       label_rank(label)) ||
                      objects_more(&ruling, &bare);
        bool better = counts && (!chosen.host || preference(&ruling) > preference(&best));

        facts_free(better ? &chosen : &named);
        if (better) {
            chosen = named;
            best = ruling;
        }
    }
    contact->by_name = best.verdict == VERDICT_ALLOW && bare.verdict != VERDICT_ALLOW;
    return chosen;
}

struct facts facts_of_contact(const struct gate *gate, const struct thread *caller, enum kind kind,
                              struct contact *contact)
{
    const struct endpoint *endpoint = &contact->endpoint;
    struct facts facts = {kind, .under = label_under(caller->label), .endpoint = *endpoint,
                          .any_port = contact->any_port};

    if (kind == KIND_CONNECT &&
        (endpoint->type == ENDPOINT_ADDRESS || endpoint->type == ENDPOINT_NAME))
        facts = endpoint->name ? facts_of_host(gate, *endpoint, endpoint->name, facts.under)
                               : facts_of_address(gate, caller->label, contact);
    facts.datagram = contact->datagram;
    facts.only_under = contact->rewritten;
    facts.granted_by = contact->granted_by ?: contact->proxy ? RULE_PROXY : NULL;
    if (contact->resolved)
        add_socket_file(&facts, gate, label_rank(caller->label), contact->resolved);
    return facts;
}
