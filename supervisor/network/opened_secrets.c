/* Which bound secrets a request on an opened connection may carry. */
#include "supervisor/network/opened_secrets.h"

#include <sys/param.h>

#include "base/memory.h"
#include "base/mutex.h"
#include "base/string_list.h"
#include "base/text.h"
#include "supervisor/gate/denials.h"
#include "supervisor/network/http_helper.h"
#include "supervisor/secrets/placeholder.h"

_Static_assert((int)TOKEN_TEXTS == TOKEN_ROLE_COUNT && (int)LONGEST_TOKEN == LONGEST_SECRET,
               "the helper's protocol has room for what the vault has");

#define PLACES_OF_PLACEHOLDER (PLACE_ANYWHERE | PLACE_HEADER | PLACE_NAMED)

/* A request, while its secrets are judged. */
struct secrets_check {
    const struct opened *opened;
    struct vault *vault;
    char *const *texts;
    struct endpoint host;
    size_t reported;       /* how many secrets the helper knew of */
    struct buffer bound;   /* the placeholders that are bound to the host: a string list */
    struct buffer carried; /* those that may be replaced */
    char *withheld;        /* why one that it has may not */
    struct carried_secrets *out;
};

void carried_secrets_clear(struct carried_secrets *carried)
{
    free(carried->refusal);
    buffer_free(&carried->terms);
    buffer_free(&carried->names);
    buffer_free(&carried->misdirected);
    buffer_free(&carried->refreshable);
    *carried = (struct carried_secrets){0};
}

static void list_parameters(const struct bound_secret *secret, struct buffer *parameters)
{
    for (size_t i = 0; i < secret->host_count; i++)
        if (*secret->hosts[i].parameter)
            string_list_add_once(parameters, secret->hosts[i].parameter);
}

static uint16_t place_of_parameter(const struct bound_secret *secret, const char *parameter)
{
    AUTO_BUFFER struct buffer parameters = {0};

    list_parameters(secret, &parameters);
    FOR_EACH_STRING(each, &parameters)
        if (text_equal(each, parameter))
            return (uint16_t)(each - parameters.data);
    return 0;
}

static void send_secret(const struct bound_secret *secret)
{
    AUTO_BUFFER struct buffer texts = {0}, parameters = {0};
    size_t known = placeholder_prefix_length(secret->value), shared = 0;

    while (shared < known && secret->value[shared] == secret->placeholder[shared])
        shared++;
    string_list_add(&texts, secret->value);
    string_list_add(&texts, secret->placeholder);
    list_parameters(secret, &parameters);
    http_helper_order(
        &(struct order){ORDER_SECRET, .status = (uint32_t)shared},
        (struct span[]){{texts.data, texts.length}, {parameters.data, parameters.length}}, NULL, 0);
}

/* There is one helper, and it is never restarted. */
static void send_news(void *vault)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static size_t sent;
    HOLD(&lock);

    for (const struct bound_secret *secret; (secret = vault_at(vault, sent)); sent++)
        send_secret(secret);
}

void opened_secrets_share(struct vault *vault)
{
    vault_watch(vault, send_news, vault);
    send_news(vault);
}

static struct endpoint endpoint_of(const char *host, int port)
{
    struct in6_addr literal;

    return address_parse(host, &literal)
               ? (struct endpoint){.type = ENDPOINT_ADDRESS, .address = literal, .port = port}
               : (struct endpoint){.type = ENDPOINT_NAME, .port = port, .name = host};
}

/* Of those that fit, one with a parameter if there is any. */
static const struct bound_host *find_host(const struct secrets_check *check,
                                          const struct bound_secret *secret)
{
    const struct bound_host *found = NULL;

    for (const struct bound_host *host = secret->hosts; host < secret->hosts + secret->host_count;
         host++)
        if ((check->opened->handover.tls || host->plain) && bound_host_fits(host, &check->host) &&
            !(found && *found->parameter))
            found = host;
    return found;
}

/* Without a certificate, only the address shows that the server is the host that a request names.
 */
static bool leads_to_peer(const struct secrets_check *check)
{
    const struct opened *opened = check->opened;
    struct in6_addr peer = address_endpoint(&opened->connection.peer).address;
    const char *name = check->host.name;

    if (!name)
        return IN6_ARE_ADDR_EQUAL(&check->host.address, &peer);
    return (text_equal(name, "localhost") && address_is_loopback(&peer)) ||
           host_names_lead_to(opened->gate->host_names, name, &peer);
}

/* Why a value that is sent on this connection could end up with someone else, or NULL. */
static const char *doubt_route(const struct secrets_check *check)
{
    const struct opened *opened = check->opened;
    bool is_socket_file = opened->server.any.sa_family == AF_UNIX;

    if (!opened->proxy && !is_socket_file && opened->is_local &&
        grants_has_listened(opened->gate->grants, (uint16_t)address_endpoint(&opened->server).port))
        return "the run itself has listened on that port";
    if (opened->handover.tls)
        return NULL;
    if (opened->proxy)
        return "the proxy would see it; name the host in no_proxy";
    if (is_socket_file)
        return "without TLS, nothing shows who is behind a unix socket";
    return leads_to_peer(check) ? NULL : "the connection is not to an address of that host";
}

/* The caller frees it. NULL if the value may be sent. */
static char *find_objection(const struct secrets_check *check, const struct bound_secret *secret)
{
    const struct opened *opened = check->opened;
    uint64_t under = label_under(opened->connection.label);
    const char *method = check->texts[TEXT_METHOD], *doubt = doubt_route(check);

    if (under) {
        struct ruling ruling = vault_judge(opened->gate->policy, secret, under);

        if (ruling.verdict != VERDICT_ALLOW)
            return must_format("%s takes the secret %s from this program", ruling.rule,
                               secret->name);
    }
    if (text_equal(method, "TRACE") || text_equal(method, "TRACK"))
        doubt = "the server would send it back";
    return doubt ? must_format("the secret %s is not sent, since %s", secret->name, doubt) : NULL;
}

static unsigned places_of(const struct secrets_check *check, size_t index)
{
    return index < check->reported ? (unsigned)check->texts[TEXT_PLACES][index] : 0;
}

static bool is_refresh_for(const struct secrets_check *check, const struct bound_secret *secret)
{
    return secret->refresh_path && text_equal(check->texts[TEXT_METHOD], "POST") &&
           text_equal(check->texts[TEXT_PATH], secret->refresh_path);
}

/* Where the value would go, if nothing stood in the way. */
static unsigned places_wanted(const struct secrets_check *check, size_t index,
                              const struct bound_host *host)
{
    const struct bound_secret *secret = vault_at(check->vault, index);

    if (secret->role == TOKEN_REFRESH)
        return is_refresh_for(check, secret) ? PLACE_BODY : 0;
    return places_of(check, index) & (PLACE_HEADER | (*host->parameter ? PLACE_NAMED : 0));
}

static uint16_t number_of_current(const struct vault *vault, size_t index)
{
    const struct bound_secret *current = vault_current(vault, vault_at(vault, index));

    while (vault_at(vault, index) != current)
        index++;
    return (uint16_t)index;
}

static void grant(struct secrets_check *check, size_t index, unsigned places)
{
    const struct bound_secret *secret = vault_at(check->vault, index);
    struct carried_secrets *out = check->out;

    if (places & PLACE_BODY)
        out->refreshable.data[index] = 1;
    else if (!string_list_has(&check->carried, secret->placeholder))
        string_list_add_once(&out->names, secret->name);
    string_list_add_once(&check->carried, secret->placeholder);
}

static void add_term(struct secrets_check *check, size_t index, const struct bound_host *host)
{
    const struct bound_secret *secret = vault_at(check->vault, index);
    unsigned places = places_wanted(check, index, host);
    char *objection = places ? find_objection(check, secret) : NULL;

    string_list_add_once(&check->bound, secret->placeholder);
    if (objection) {
        free(check->withheld);
        check->withheld = objection;
    } else if (places) {
        grant(check, index, places);
    }

    struct term term = {
        (uint16_t)index, number_of_current(check->vault, index),
        (uint16_t)((objection ? 0 : places) | (places_of(check, index) & PLACE_ISSUED)),
        place_of_parameter(secret, host->parameter)};
    buffer_add(&check->out->terms, &term, sizeof term);
}

/* Notes the placeholders that are for other hosts. Returns what holds a foreign credential, or "".
 */
static const char *find_strays(const struct secrets_check *check)
{
    const char *foreign = check->texts[TEXT_FOREIGN];

    for (size_t i = 0; i < check->reported; i++) {
        const struct bound_secret *secret = vault_at(check->vault, i);
        unsigned places = places_of(check, i);
        bool is_bound = places != PLACE_NONE && string_list_has(&check->bound, secret->placeholder);
        const struct bound_host *host = places & PLACE_TAKEN ? find_host(check, secret) : NULL;

        if (!is_bound && places & PLACES_OF_PLACEHOLDER)
            string_list_add_once(&check->out->misdirected, secret->name);
        if (!is_bound && places & PLACE_ISSUED)
            foreign = "its head";
        if (host && *host->parameter)
            foreign = strchr(host->parameter, '=') ? "the header that its line names" : "its query";
    }
    return foreign;
}

static char *find_refusal(struct secrets_check *check)
{
    const struct carried_secrets *out = check->out;
    const char *foreign = find_strays(check);

    if (out->misdirected.length > 0)
        return must_format("it has the placeholder of %s, which is not bound to this host%s",
                           out->misdirected.data,
                           check->opened->handover.tls ? "" : " over plain HTTP");
    if (check->withheld)
        return take_pointer(&check->withheld);
    if (*foreign && out->terms.length > 0)
        return must_format("a secret is bound to this host, and %s has another credential",
                           foreign);
    return NULL;
}

/* The server will turn it down, and say nothing that would help. */
static void tell_if_unreplaced(const struct secrets_check *check)
{
    static atomic_bool has_told;

    for (size_t i = 0; i < check->reported; i++) {
        const struct bound_secret *secret = vault_at(check->vault, i);

        if (places_of(check, i) & PLACE_ANYWHERE &&
            !string_list_has(&check->carried, secret->placeholder) && denials_are_noticed() &&
            !atomic_exchange(&has_told, true))
            say("%s was sent the placeholder of %s; the real value goes only into a header for "
                "credentials, or where the line says, as in \"%s?key\" or \"?header=X-Name\"",
                check->texts[TEXT_HOST], secret->name, check->texts[TEXT_HOST]);
    }
}

/* Another run, or the agent outside, may have used the refresh token up since it was read. */
static void reread_if_refresh(const struct secrets_check *check)
{
    for (size_t i = vault_count(check->vault); i-- > 0;) {
        const struct bound_secret *secret = vault_at(check->vault, i);

        if (is_refresh_for(check, secret) && find_host(check, secret) &&
            vault_current(check->vault, secret) == secret)
            vault_reread(check->vault, secret);
    }
}

void opened_secrets_judge(const struct opened *opened, char *const *texts, int port,
                          struct carried_secrets *out)
{
    struct vault *vault = opened->gate->vault;

    if (!vault)
        return;

    struct secrets_check check = {opened,
                                  vault,
                                  texts,
                                  endpoint_of(texts[TEXT_HOST], port),
                                  MIN(strlen(texts[TEXT_PLACES]), vault_count(vault)),
                                  .out = out};
    reread_if_refresh(&check);

    size_t count = vault_count(vault);
    buffer_add(&out->refreshable, (char[MOST_SECRETS]){0}, count);
    for (size_t i = 0; i < count; i++) {
        const struct bound_host *host = find_host(&check, vault_at(vault, i));

        if (host)
            add_term(&check, i, host);
    }
    /* A term may name a secret that another thread has only just added. */
    send_news(vault);
    out->refusal = find_refusal(&check);
    if (!out->refusal)
        tell_if_unreplaced(&check);
    free(check.withheld);
    buffer_free(&check.bound);
    buffer_free(&check.carried);
}

static const struct bound_secret *find_refreshed(const struct carried_secrets *carried,
                                                 const struct vault *vault, uint32_t refreshed)
{
    const struct buffer *allowed = &carried->refreshable;

    return refreshed > 0 && refreshed <= allowed->length && allowed->data[refreshed - 1]
               ? vault_at(vault, refreshed - 1)
               : NULL;
}

bool opened_secrets_note_refresh(struct carried_secrets *carried, const struct vault *vault,
                                 uint32_t refreshed)
{
    const struct bound_secret *secret = find_refreshed(carried, vault, refreshed);

    if (secret)
        string_list_add_once(&carried->names, secret->name);
    return secret;
}

void opened_secrets_note_misdirected(struct carried_secrets *carried, const struct vault *vault,
                                     uint32_t misdirected)
{
    if (misdirected > 0 && misdirected <= vault_count(vault))
        string_list_add_once(&carried->misdirected, vault_at(vault, misdirected - 1)->name);
}

bool carried_secrets_may_refresh(const struct carried_secrets *carried)
{
    return memchr(buffer_text(&carried->refreshable), 1, carried->refreshable.length);
}

int opened_secrets_renew(struct carried_secrets *carried, struct vault *vault,
                         const struct checked_report *heard)
{
    const struct bound_secret *secret = find_refreshed(carried, vault, heard->report.refreshed);
    struct tokens values, placeholders;
    struct error error;

    if (!secret || carried->renewed)
        return -EBADMSG;
    carried->renewed = true;
    for (size_t i = 0; i < TOKEN_ROLE_COUNT; i++)
        values.of[i] = *heard->texts[i] ? heard->texts[i] : NULL;
    if (vault_renew(vault, secret, &values, heard->report.lifetime, &placeholders, &error) == 0)
        return 0;
    say("cannot take the new tokens for %s: %s", secret->name, error.text);
    return -EIO;
}
