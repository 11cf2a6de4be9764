/*
 * Serves one connection to the run's ssh agent. Three requests can reach the user's own: a list, a
 * session binding and a signature. The helper reads the last two, and nothing reads a reply.
 */
#include "supervisor/ssh/client.h"

#include <time.h>

#include "base/memory.h"
#include "base/mutex.h"
#include "base/string_list.h"
#include "base/text.h"
#include "supervisor/ssh/link.h"
#include "supervisor/ssh/outline.h"
#include "supervisor/workers/task.h"

enum {
    MOST_SESSIONS = 65536
};

struct client {
    struct ssh_agent *agent;
    int socket, upstream;
    struct thread process;
    struct inquiry inquiry;
    struct buffer request, reply;

    struct buffer binding; /* the helper's reply to the one that it made, which `bound` lies in */
    struct field bound[BIND_FIELD_COUNT];
    const struct ssh_host *host; /* the first of the run's that has the bound key, or NULL */
    char *barred;                /* why nothing more is done for it, or NULL */
};

static struct record *begin_record(struct client *client, const char *op)
{
    client->inquiry.record = (struct record){.op = op};
    return &client->inquiry.record;
}

/* A signature that is not in the log is not handed over. */
static int end_record(struct client *client, int result)
{
    int failure = gate_record(&client->inquiry, result);

    inquiry_clear(&client->inquiry);
    return failure ?: result;
}

/* `line` is the value of an `ssh` line that would permit it, or NULL. */
static int refuse(struct client *client, const char *subject, const char *reason, const char *line)
{
    struct inquiry *inquiry = &client->inquiry;
    int result = gate_refuse(inquiry, EACCES, RULE_REFUSED, reason);

    inquiry->subject = must_copy(subject);
    if (line) {
        AUTO_FREE char *secret = must_format("ssh=%s", line);
        struct buffer remedy = {0};

        buffer_add_text(&remedy, "--secret ");
        text_quote(&remedy, secret);
        inquiry->remedy = remedy.data;
    }
    return result;
}

static int refuse_request(struct client *client, const char *name, const char *reason, bool routine)
{
    begin_record(client, "agent")->name = name;
    client->inquiry.probing = routine;
    return end_record(client, refuse(client, name, reason, NULL));
}

/* Passes the request to the user's agent, and takes the reply. */
static int pass_on(struct client *client)
{
    const struct ssh_agent *agent = client->agent;

    if (client->upstream < 0)
        client->upstream = agent_link_open(
            client->host ? agent->by_host[client->host - agent->gate->ssh->hosts] : agent->usual);
    if (client->upstream < 0)
        return client->upstream;

    int result = agent_link_send(client->upstream, client->request.data, client->request.length)
                     ?: agent_link_receive(client->upstream, &client->reply);
    if (result < 0)
        close_descriptor(&client->upstream);
    return result;
}

static int list_keys(struct client *client)
{
    if (client->barred || client->request.length > 1)
        return refuse_request(client, "list", client->barred ?: "the request is malformed",
                              client->barred);
    return pass_on(client) < 0
               ? refuse_request(client, "list", "your own ssh agent no longer answers", false)
               : 0;
}

/* A client binds each session once, so a second time is somebody else's copy. */
static bool is_new_session(struct ssh_agent *agent, struct field session)
{
    HOLD(&agent->lock);

    if (map_find(&agent->sessions, session.data, session.length))
        return false;
    if (agent->sessions.count == MOST_SESSIONS) {
        map_free(&agent->sessions);
        agent->sessions = (struct map){.value_size = 1};
    }
    map_add(&agent->sessions, session.data, session.length);
    return true;
}

static int read_binding(struct client *client, struct buffer *reply, struct field *fields,
                        struct error *error)
{
    const struct ssh_access *access = client->agent->gate->ssh;
    AUTO_BUFFER struct buffer job = MESSAGE_EMPTY;
    AUTO_FREE char *now = must_format("%lld", (long long)time(NULL));

    message_add_text(&job, JOB_SSH_BIND);
    message_add(&job, client->request.data, client->request.length);
    message_add_text(&job, buffer_text(&access->known_hosts));
    message_add_text(&job, now);
    for (size_t i = 0; i < access->host_count; i++) {
        message_add_text(&job, access->hosts[i].known_as);
        message_add_text(&job, access->hosts[i].principal);
    }
    return ssh_helper_ask(&client->agent->helper, &job, reply, fields, BIND_FIELD_COUNT, error);
}

static bool is_bound_to(const struct client *client, size_t host)
{
    const struct field *hosts = &client->bound[BIND_HOSTS];

    return host < hosts->length && hosts->data[host] == *YES;
}

/*
 * A host that is none of the run's is refused only once there is something to sign: the client may
 * get in without a key. The user's agent hears of the binding too, for its keys' own constraints.
 */
static int bind_session(struct client *client)
{
    const struct ssh_access *access = client->agent->gate->ssh;
    AUTO_BUFFER struct buffer reply = MESSAGE_EMPTY;
    struct field fields[BIND_FIELD_COUNT];
    struct error error;
    const char *fault =
        read_binding(client, &reply, fields, &error) < 0 ? error.text : fields[BIND_FAULT].data;

    if (client->barred || client->binding.length)
        fault = client->barred ?: "a connection is bound to one session only";
    else if (!*fault && !is_new_session(client->agent, fields[BIND_SESSION]))
        fault = "that session has been bound before";
    if (*fault) {
        client->barred = client->barred ?: must_copy(fault);
        return refuse_request(client, text_equal(fault, FAULT_FORWARDED) ? "forward" : "bind",
                              fault, false);
    }

    client->binding = reply;
    reply = (struct buffer){0};
    memcpy(client->bound, fields, sizeof fields);
    for (size_t i = access->host_count; i-- > 0;)
        if (is_bound_to(client, i))
            client->host = &access->hosts[i];
    close_descriptor(&client->upstream);
    pass_on(client);
    buffer_truncate(&client->reply, 0);
    buffer_add_byte(&client->reply, AGENT_SUCCESS);
    return 0;
}

/* Hosts that share a key cannot be told apart, so the rules on each of them hold. */
static int permit_login(struct client *client)
{
    const struct ssh_access *access = client->agent->gate->ssh;
    const char *other = client->bound[BIND_OTHER_NAME].data;
    AUTO_BUFFER struct buffer names = {0};

    if (!client->host && other && *other)
        return refuse(client, client->inquiry.record.host = other,
                      "no ssh secret of the run names that host", other);
    if (!client->host)
        return refuse(client, "a log-in",
                      "known_hosts does not give the server's key to a host that an ssh secret "
                      "names; connect to it once outside sysgate",
                      "HOST");
    for (size_t i = 0; i < access->host_count; i++) {
        if (is_bound_to(client, i)) {
            string_list_add(&names, access->hosts[i].typed);
            string_list_add(&names, access->hosts[i].name);
        }
    }
    return gate_sign(&client->inquiry, &names, client->host->rule);
}

static int permit_file_signature(struct client *client)
{
    const char *rule = client->agent->gate->ssh->commits;
    AUTO_BUFFER struct buffer names = {0};

    if (!outline_is_git_signature(&client->request))
        return refuse(client, client->inquiry.record.namespace ?: "data",
                      "of the signatures on files, a run gets only git's", NULL);
    if (!rule)
        return refuse(client, SSH_COMMITS, "the run's ssh secrets are for log-ins only",
                      SSH_COMMITS);
    string_list_add(&names, SSH_COMMITS);
    return gate_sign(&client->inquiry, &names, rule);
}

static const char *unless_empty(struct field field)
{
    return field.length ? field.data : NULL;
}

static int permit_signature(struct client *client, struct buffer *reply, struct error *error)
{
    AUTO_BUFFER struct buffer job = MESSAGE_EMPTY;
    struct record *record = &client->inquiry.record;
    struct field fields[SIGN_FIELD_COUNT];

    message_add_text(&job, JOB_SSH_SIGN);
    message_add(&job, client->request.data, client->request.length);
    for (enum bind_field i = BIND_SESSION; i <= BIND_HOST_KEY; i++)
        message_add(&job, client->bound[i].data ?: "", client->bound[i].length);
    if (ssh_helper_ask(&client->agent->helper, &job, reply, fields, SIGN_FIELD_COUNT, error) < 0)
        return refuse(client, "anything", error->text, NULL);
    record->fingerprint = unless_empty(fields[SIGN_FINGERPRINT]);
    record->login = unless_empty(fields[SIGN_LOGIN]);
    record->namespace = unless_empty(fields[SIGN_NAMESPACE]);

    const char *fault = client->barred ?: unless_empty(fields[SIGN_FAULT]);
    if (fault)
        return refuse(client, record->login ? "a log-in" : "data", fault, NULL);
    return outline_is_login(&client->request) ? permit_login(client)
                                              : permit_file_signature(client);
}

static int sign(struct client *client)
{
    AUTO_BUFFER struct buffer reply = MESSAGE_EMPTY, secrets = {0};
    struct record *record = begin_record(client, kind_name(KIND_SIGN));
    struct error error;

    record->host = client->host ? client->host->name : NULL;
    record->port = client->host ? client->host->port : 0;
    record->host_key = unless_empty(client->bound[BIND_FINGERPRINT]);

    int result = permit_signature(client, &reply, &error) ?: pass_on(client);
    if (result == 0 && *client->reply.data != AGENT_SIGNED)
        result = -EKEYREJECTED;
    string_list_add(&secrets, "ssh");
    record->secrets = result == 0 ? &secrets : NULL;
    return end_record(client, result);
}

static const char *name_of_request(uint8_t type)
{
    switch (type) {
    case AGENT_ADD:
    case AGENT_ADD_CONSTRAINED:
    case AGENT_ADD_CARD:
    case AGENT_ADD_CARD_CONSTRAINED:
        return "add";
    case AGENT_REMOVE:
    case AGENT_REMOVE_ALL:
    case AGENT_REMOVE_ALL_OLD:
    case AGENT_REMOVE_CARD:
        return "remove";
    case AGENT_LOCK:
        return "lock";
    case AGENT_UNLOCK:
        return "unlock";
    default:
        return "other";
    }
}

static int answer(struct client *client)
{
    uint8_t type = (uint8_t)*client->request.data;

    ssh_access_note_seeker(client->agent->gate->ssh, client->process.pid, type == AGENT_LIST);
    if (type == AGENT_LIST)
        return list_keys(client);
    if (outline_is_binding(&client->request))
        return bind_session(client);
    if (type == AGENT_EXTENSION)
        return refuse_request(client, "extension", "it is an extension other than session binding",
                              true);
    if (type == AGENT_SIGN)
        return sign(client);
    return refuse_request(client, name_of_request(type),
                          "the run's ssh agent only lists keys and signs", type == AGENT_LIST_OLD);
}

static void client_free(struct client *client)
{
    close_descriptor(&client->socket);
    close_descriptor(&client->upstream);
    free(client->process.exe);
    free(client->barred);
    buffer_free(&client->request);
    buffer_free(&client->reply);
    buffer_free(&client->binding);
    free(client);
}

static void serve(void *context)
{
    struct client *client = context;
    int result;

    do {
        result = agent_link_receive(client->socket, &client->request);
        if (result == -EMSGSIZE)
            refuse_request(client, "other", "a request has from 1 byte to 256 KiB", false);
        else if (result == 0 && answer(client) < 0)
            result = agent_link_send(client->socket, &(char){AGENT_FAILURE}, 1);
        else if (result == 0)
            result = agent_link_send(client->socket, client->reply.data, client->reply.length);
    } while (result == 0);
    ssh_access_note_seeker(client->agent->gate->ssh, client->process.pid, false);
    client->agent->client_count--;
    client_free(client);
}

int ssh_client_start(struct ssh_agent *agent, const struct thread *caller, int socket)
{
    struct client *client = must_allocate(1, sizeof *client);

    *client = (struct client){
        agent,
        socket,
        .upstream = -1,
        .process = {.pid = caller->pid, .exe = must_copy(caller->exe), .label = caller->label},
        .inquiry = {.gate = agent->gate, .thread = &client->process},
    };

    int result = task_start(serve, client);
    if (result < 0)
        client_free(client);
    return result;
}
