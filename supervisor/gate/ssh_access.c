/* Judges what a run asks of its ssh agent, and which of ssh's own files it may read. */
#include "supervisor/gate/ssh_access.h"

#include <fnmatch.h>

#include "base/memory.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "rules/advice.h"
#include "rules/match/host.h"
#include "supervisor/gate/settle.h"
#include "supervisor/tracee/identity.h"

void ssh_access_free(struct ssh_access *access)
{
    if (!access)
        return;
    for (struct ssh_host *host = access->hosts; host < access->hosts + access->host_count; host++) {
        free(host->rule);
        free(host->typed);
        free(host->name);
        free(host->known_as);
        free(host->principal);
        free(host->agent);
    }
    free(access->commits);
    free(access->agent);
    free(access->hosts);
    buffer_free(&access->known_hosts);
    buffer_free(&access->files);
    buffer_free(&access->settings);
    buffer_free(&access->warnings);
    free(access);
}

static bool matches(const char *glob, const char *text)
{
    return fnmatch(glob, text, FNM_EXTMATCH) == 0;
}

/* Git's list of signers, if it is kept beside the keys. Elsewhere it needs no secret's help. */
static bool is_named_by_git(struct gate *gate, const struct facts *facts)
{
    const struct followed_path *named = followed_find(gate, facts);

    return matches("*/.ssh/allowed_signers", facts->name) ||
           (named && text_after(named->named_by, "gpg.ssh."));
}

/* A public key is told by its content, so it may lie wherever a setting or an option says. */
bool ssh_access_to_file(struct gate *gate, const struct facts *facts)
{
    const struct ssh_access *access = gate->ssh;

    if (!access || facts->kind != KIND_READ || facts->protection || facts->nameless)
        return false;

    bool is_named = string_list_has(&access->files, facts->name);
    if (facts->directory)
        return is_named;
    is_named = is_named || (access->commits && is_named_by_git(gate, facts));
    if (!is_named && !matches("*.pub", facts->name))
        return false;

    AS_SUPERVISOR;
    AUTO_BUFFER struct buffer text = {0};
    return followed_read_keyless(facts->name, &text) &&
           (is_named || matches("@(ssh|ecdsa|sk)-*", buffer_text(&text)));
}

static bool is_at(const char *name, const struct endpoint *endpoint)
{
    AUTO_FREE char *pattern = must_format(strchr(name, ':') ? "[%s]" : "%s", name);
    struct host_pattern host;
    struct error ignored;

    if (host_parse(pattern, &host, &ignored) < 0)
        return false;
    if (endpoint->type == ENDPOINT_ADDRESS && host.type == HOST_NETWORK)
        return host.network.bits == ADDRESS_BITS &&
               network_holds(&host.network, &endpoint->address);
    if (endpoint->type == ENDPOINT_ADDRESS && host.type == HOST_LOOPBACK)
        return address_is_loopback(&endpoint->address);
    return endpoint->name && text_equal(endpoint->name, name);
}

bool ssh_access_to_host(const struct gate *gate, const struct endpoint *endpoint)
{
    for (size_t i = 0; gate->ssh && i < gate->ssh->host_count; i++) {
        const struct ssh_host *host = &gate->ssh->hosts[i];

        if ((endpoint->port < 0 || endpoint->port == host->port) && is_at(host->name, endpoint))
            return true;
    }
    return false;
}

/* To find a key's public half, OpenSSH opens the private file first and the .pub file second. A
 * program that the run has made must not have its attempts pass for that. */
bool ssh_access_tries_key(const struct gate *gate, const char *program, const char *path)
{
    const struct ssh_access *ssh = gate->ssh;
    const char *name = path_base_name(program);

    if (!ssh || !(text_equal(name, "ssh") ? ssh->host_count > 0
                                          : ssh->commits && text_equal(name, "ssh-keygen")))
        return false;

    AUTO_FREE char *public = must_format("%s.pub", path);
    AUTO_FREE char *installed = followed_trusted_path(gate, program);
    return installed && (advice_is_ssh_key(path) || access(public, F_OK) == 0);
}

void ssh_access_note_seeker(struct ssh_access *access, pid_t pid, bool seeks)
{
    access->seekers[pid % SEEKER_SLOTS] = seeks ? pid : 0;
}

/* OpenSSH comes back to a private file only when none of the agent's keys will do. */
int gate_ssh_key(struct inquiry *inquiry, const char *path)
{
    pid_t pid = inquiry->thread->pid;
    AUTO_FREE char *public = must_format("%s.pub", path);

    const char *reason = "the ssh agent signs in its place";

    inquiry->probing = inquiry->gate->ssh->seekers[pid % SEEKER_SLOTS] != pid;
    if (!inquiry->probing)
        reason = access(public, F_OK) == 0
                     ? "your ssh agent lacks this key; give it to ssh-add outside"
                     : "your ssh agent lacks this key, or it needs its .pub file; outside, give it "
                       "to ssh-add and run ssh-keygen -yf KEY > KEY.pub";

    int result = gate_refuse(inquiry, EACCES, RULE_SSH, reason);
    inquiry->record.kind = kind_name(KIND_READ);
    return result;
}

/* The socket's path is no secret, so a section that takes the variable away must shut it too. */
int gate_ssh_agent(struct inquiry *inquiry, const char *path)
{
    const struct facts variable = {KIND_ENV, .name = SSH_AGENT_VARIABLE, .value = path,
                                   .under = inquiry_under(inquiry), .only_under = true};
    struct ruling ruling = policy_decide(inquiry->gate->policy, &variable).ruling;

    if (ruling.verdict != VERDICT_ALLOW)
        return settle(inquiry,
                      &(struct matter){KIND_ENV, variable.name, variable.name, .endpoint = NULL},
                      &ruling);
    return gate_grant(inquiry, RULE_SSH);
}

int gate_sign(struct inquiry *inquiry, const struct buffer *names, const char *rule)
{
    struct decision strictest = {0};

    FOR_EACH_STRING(name, names) {
        struct decision decision =
            policy_decide(inquiry->gate->policy, &(struct facts){KIND_SIGN, .name = name,
                                                                 .under = inquiry_under(inquiry)});

        if (decision.ruling.verdict > strictest.ruling.verdict)
            strictest = decision;
    }
    if (strictest.ruling.verdict == VERDICT_ALLOW)
        return gate_grant(inquiry, rule);
    return settle(inquiry,
                  &(struct matter){KIND_SIGN, strictest.name, strictest.name, .endpoint = NULL},
                  &strictest.ruling);
}
