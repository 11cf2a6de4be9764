/* Reads what a run sends to its ssh agent: which host it is talking to, and what it wants signed.
 */
#include "helpers/ssh/jobs.h"

#include "base/array.h"
#include "base/text.h"
#include "helpers/message.h"
#include "helpers/ssh/config.h"
#include "helpers/ssh/known_hosts.h"
#include "helpers/ssh/protocol.h"
#include "helpers/ssh/verify.h"

enum {
    SHORTEST_SESSION = 20, /* it is a hash, from SHA-1 to SHA-512 */
    LONGEST_SESSION = 64,
    SHA256_BYTES = 32,
    SHA512_BYTES = 64,
};

static const char malformed[] = "the request is malformed";

struct job_fields {
    const struct buffer *message;
    size_t at;
};

/* One that is missing is empty. */
static struct field next_field(struct job_fields *job)
{
    struct field field = {"", 0};

    message_next(job->message, &job->at, &field);
    return field;
}

static struct packet_cursor next_bytes(struct job_fields *job)
{
    struct field field = next_field(job);

    return cursor_over(field.data, field.length);
}

static void add_bytes(struct buffer *reply, struct packet_cursor bytes)
{
    message_add(reply, bytes.left ? (const char *)bytes.at : "", bytes.left);
}

static void add_fingerprint(struct buffer *reply, const struct ssh_key *key)
{
    AUTO_BUFFER struct buffer text = {0};

    if (key->type)
        key_add_fingerprint(&text, key);
    message_add_text(reply, buffer_text(&text));
}

struct session_binding {
    struct packet_cursor host_key, session;
    struct ssh_key key;
};

/* Returns the fault, or NULL. A host signs the session's id as it proves itself to the client. */
static const char *read_binding(struct packet_cursor request, struct session_binding *out)
{
    struct ssh_key key;

    if (cursor_number(&request, 1) != AGENT_EXTENSION ||
        !wire_is(wire_string(&request), SESSION_BIND))
        return malformed;

    struct packet_cursor host_key = wire_string(&request), session = wire_string(&request);
    struct packet_cursor signature = wire_string(&request);
    bool forwarded = cursor_number(&request, 1);

    if (!cursor_finished(&request) || session.left < SHORTEST_SESSION ||
        session.left > LONGEST_SESSION)
        return malformed;
    if (!key_parse(host_key, &key) || key.type->family == KEY_OTHER)
        return "the host's key is not of the type ed25519, ECDSA or RSA";
    *out = (struct session_binding){host_key, session, key};
    if (forwarded)
        return FAULT_FORWARDED;
    return verify_signature(&key, signature, session, true)
               ? NULL
               : "the session does not have the signature of the host that it names";
}

static void work_on_binding(struct job_fields *job, struct buffer *reply)
{
    AUTO_BUFFER struct buffer hosts = {0}, other_name = {0};
    struct session_binding binding = {0};
    const char *fault = read_binding(next_bytes(job), &binding);
    const char *known = next_field(job).data;
    struct host_claim claim = {.key = &binding.key,
                               .now = strtoull(next_field(job).data, NULL, 10)};

    while (!fault && *(claim.name = next_field(job).data)) {
        claim.principal = next_field(job).data;

        enum host_standing standing = known_hosts_judge(known, &claim);
        buffer_add_text(&hosts, standing == HOST_KNOWN ? YES : NO);
        if (standing == HOST_REVOKED)
            fault = "your ssh settings have the host's key as revoked";
    }
    if (!fault && !strchr(buffer_text(&hosts), *YES))
        known_hosts_add_name(known, &binding.key, &other_name);
    message_add_text(reply, fault ?: "");
    add_bytes(reply, binding.session);
    add_bytes(reply, binding.host_key);
    add_fingerprint(reply, &binding.key);
    message_add_text(reply, buffer_text(&hosts));
    message_add_text(reply, buffer_text(&other_name));
}

struct signing {
    struct packet_cursor session, host_key; /* that the connection is bound to */
    struct ssh_key key;
    struct packet_cursor login, namespace;
};

/* A NUL would let "git\0x" pass for "git". */
static bool is_name(struct packet_cursor text)
{
    return text.left && text.left <= LONGEST_SSH_NAME && !memchr(text.at, '\0', text.left);
}

/* PROTOCOL.sshsig: what is signed is the hash of a file, and what the signature is for. */
static const char *read_file_signature(struct packet_cursor data, struct signing *signing)
{
    struct packet_cursor namespace = wire_string(&data), reserved = wire_string(&data);
    struct packet_cursor algorithm = wire_string(&data), hash = wire_string(&data);

    if (!cursor_finished(&data) || !is_name(namespace) || reserved.left ||
        !(wire_is(algorithm, "sha512") ? hash.left == SHA512_BYTES
                                       : wire_is(algorithm, "sha256") && hash.left == SHA256_BYTES))
        return malformed;
    signing->namespace = namespace;
    return signing->session.left ? "a connection that is bound to a host signs only log-ins" : NULL;
}

/* RFC 4252, section 7. OpenSSH's host-bound form adds the host's key. */
static const char *read_login(struct packet_cursor data, struct signing *signing)
{
    struct packet_cursor session = wire_string(&data);
    uint32_t type = cursor_number(&data, 1);
    struct packet_cursor login = wire_string(&data), service = wire_string(&data);
    struct packet_cursor method = wire_string(&data);
    uint32_t has_signature = cursor_number(&data, 1);
    struct packet_cursor algorithm = wire_string(&data), offered = wire_string(&data);
    bool host_bound = wire_is(method, "publickey-hostbound-v00@openssh.com");
    struct packet_cursor host_key = host_bound ? wire_string(&data) : signing->host_key;
    struct ssh_key key;

    if (!cursor_finished(&data) || type != USERAUTH_REQUEST || has_signature != 1 ||
        !is_name(login) || !is_name(algorithm) || !wire_is(service, "ssh-connection") ||
        !(host_bound || wire_is(method, "publickey")))
        return "it is neither a log-in nor a git signature";
    signing->login = login;
    if (!key_parse(offered, &key) || !key_equal(&key, &signing->key))
        return "the log-in is for another key than the one that is to sign it";
    if (!signing->session.left)
        return "the client did not say which host it is logging in to; use OpenSSH 8.9 or later";
    if (!wire_equal(session, signing->session) || !wire_equal(host_key, signing->host_key))
        return "the log-in is for another session or host than the one that was bound";
    return NULL;
}

static const char *read_signing(struct packet_cursor request, struct signing *signing)
{
    uint32_t type = cursor_number(&request, 1);
    struct packet_cursor signer = wire_string(&request), data = wire_string(&request);
    struct ssh_key key;

    cursor_number(&request, sizeof(uint32_t)); /* flags, which choose RSA's hash */
    if (type != AGENT_SIGN || !cursor_finished(&request) || !key_parse(signer, &key))
        return malformed;
    signing->key = key;
    return cursor_skip(&data, FILE_SIGNATURE) ? read_file_signature(data, signing)
                                              : read_login(data, signing);
}

static void work_on_signing(struct job_fields *job, struct buffer *reply)
{
    struct packet_cursor request = next_bytes(job);
    struct signing signing = {.session = next_bytes(job)};

    signing.host_key = next_bytes(job);
    message_add_text(reply, read_signing(request, &signing) ?: "");
    add_fingerprint(reply, &signing.key);
    add_bytes(reply, signing.login);
    add_bytes(reply, signing.namespace);
}

static void work_on_settings(struct job_fields *job, struct buffer *reply)
{
    const char *text = next_field(job).data, *typed = next_field(job).data;
    const char *name = next_field(job).data;

    config_list(text, typed, name, strtoul(next_field(job).data, NULL, 10), reply);
}

static void work_on_name(struct job_fields *job, struct buffer *reply)
{
    const char *known = next_field(job).data;

    message_add_text(reply, known_hosts_has(known, next_field(job).data) ? YES : NO);
}

void ssh_work(const struct buffer *message, struct buffer *reply)
{
    static const struct {
        const char *name;
        void (*work)(struct job_fields *job, struct buffer *reply);
    } jobs[] = {
        {JOB_SSH_SETTINGS, work_on_settings},
        {JOB_SSH_KNOWN, work_on_name},
        {JOB_SSH_BIND, work_on_binding},
        {JOB_SSH_SIGN, work_on_signing},
    };
    struct job_fields job = {message, 0};
    const char *name = next_field(&job).data;

    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        if (text_equal(name, jobs[i].name))
            jobs[i].work(&job, reply);
}
