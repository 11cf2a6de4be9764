/* The two TLS handshakes of a connection. */
#include "helpers/http/handshake.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include "base/memory.h"
#include "helpers/http/authority.h"
#include "helpers/http/sessions.h"
#include "helpers/http/trust.h"
#include "helpers/net/cursor.h"

enum {
    SECURITY_LEVEL = 2 /* no SHA-1, and no RSA below 2,048 bits */
};

static SSL_CTX *to_clients, *to_servers;

/* Only these are passed on, so a server is never asked for a protocol that cannot be read. */
static bool is_http(struct packet_cursor name)
{
    struct span text = {(const char *)name.at, name.left};

    return span_equal(text, "h2") || span_equal(text, "http/1.1") || span_equal(text, "http/1.0");
}

static bool offer_protocols(SSL *client, SSL *server)
{
    AUTO_BUFFER struct buffer offer = {.limit = UINT8_MAX};
    const unsigned char *bytes;
    size_t length;

    if (!SSL_client_hello_get0_ext(client, TLSEXT_TYPE_application_layer_protocol_negotiation,
                                   &bytes, &length))
        return true;

    struct packet_cursor extension = cursor_over(bytes, length),
                         list = cursor_vector(&extension, 2);
    while (list.left > 0 && !list.failed) {
        struct packet_cursor name = cursor_vector(&list, 1);

        if (is_http(name))
            buffer_format(&offer, "%c%.*s", (int)name.left, (int)name.left, name.at);
    }
    return offer.length > 0 &&
           SSL_set_alpn_protos(server, (unsigned char *)offer.data, (unsigned)offer.length) == 0;
}

static bool expect_host(SSL *server, const char *host)
{
    X509_VERIFY_PARAM *check = SSL_get0_param(server);

    if (host_is_address(host))
        return X509_VERIFY_PARAM_set1_ip_asc(check, host);
    X509_VERIFY_PARAM_set_hostflags(check, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS |
                                               X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    return X509_VERIFY_PARAM_set1_host(check, host, 0) && SSL_set_tlsext_host_name(server, host);
}

static bool secure_server(struct link *link)
{
    wire_secure(&link->server, to_servers);
    SSL_set_app_data(link->server.tls, link);
    SSL_set_connect_state(link->server.tls);
    sessions_offer(link->server.tls);
    return expect_host(link->server.tls, link->handover.host);
}

/* OpenSSL calls this again each time that the client's handshake is taken up. */
static int on_hello(SSL *client, int *alert, void *context)
{
    struct link *link = SSL_get_app_data(client);

    (void)context;
    if (link->failed) {
        bool unverified = SSL_get_verify_result(link->server.tls) != X509_V_OK;

        *alert = unverified ? SSL_AD_BAD_CERTIFICATE : SSL_AD_HANDSHAKE_FAILURE;
        return SSL_CLIENT_HELLO_ERROR;
    }
    if (!link->server.tls) {
        if (!secure_server(link))
            return SSL_CLIENT_HELLO_ERROR;
        if (!offer_protocols(client, link->server.tls)) {
            link_report_failure(link, FAILURE_REFUSED, "its TLS is for something other than HTTP");
            *alert = SSL_AD_NO_APPLICATION_PROTOCOL;
            return SSL_CLIENT_HELLO_ERROR;
        }
    }
    if (!SSL_is_init_finished(link->server.tls))
        return SSL_CLIENT_HELLO_RETRY;
    return authority_vouch(client, link->handover.host) ? SSL_CLIENT_HELLO_SUCCESS
                                                        : SSL_CLIENT_HELLO_ERROR;
}

static int choose_protocol(SSL *client, const unsigned char **chosen, unsigned char *length,
                           const unsigned char *offer, unsigned offer_length, void *context)
{
    const struct link *link = SSL_get_app_data(client);
    unsigned chosen_length;

    (void)offer, (void)offer_length, (void)context;
    SSL_get0_alpn_selected(link->server.tls, chosen, &chosen_length);
    *length = (unsigned char)chosen_length;
    if (chosen_length == 0)
        return SSL_TLSEXT_ERR_NOACK;
    return is_http(cursor_over(*chosen, chosen_length)) ? SSL_TLSEXT_ERR_OK
                                                        : SSL_TLSEXT_ERR_ALERT_FATAL;
}

static int on_certificate_request(SSL *server, X509 **certificate, EVP_PKEY **key)
{
    (void)certificate, (void)key;
    ((struct link *)SSL_get_app_data(server))->wants_certificate = true;
    return 0;
}

static SSL_CTX *new_context(const SSL_METHOD *method)
{
    SSL_CTX *context = SSL_CTX_new(method);

    if (!context)
        return NULL;
    if (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION)
        SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    if (SSL_CTX_get_security_level(context) < SECURITY_LEVEL)
        SSL_CTX_set_security_level(context, SECURITY_LEVEL);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
    return context;
}

bool handshake_prepare(const struct buffer *roots)
{
    to_clients = new_context(TLS_server_method());
    to_servers = new_context(TLS_client_method());
    if (!to_clients || !to_servers)
        return false;
    SSL_CTX_set_verify(to_servers, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_client_cert_cb(to_servers, on_certificate_request);
    trust_roots(to_servers, roots);
    sessions_keep(to_servers);

    SSL_CTX_set_client_hello_cb(to_clients, on_hello, NULL);
    SSL_CTX_set_alpn_select_cb(to_clients, choose_protocol, NULL);
    SSL_CTX_set_num_tickets(to_clients, 0);
    /* The client's side never leaves this machine, so the fastest cipher comes first. */
    SSL_CTX_set_options(to_clients, SSL_OP_CIPHER_SERVER_PREFERENCE);
    return SSL_CTX_set_ciphersuites(to_clients, "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:"
                                                "TLS_CHACHA20_POLY1305_SHA256");
}

void handshake_begin(struct link *link)
{
    wire_secure(&link->client, to_clients);
    SSL_set_app_data(link->client.tls, link);
    SSL_set_accept_state(link->client.tls);
}

/* SSL_ERROR_NONE once it is done. */
static int shake(SSL *tls)
{
    ERR_clear_error();

    int result = SSL_do_handshake(tls);
    return result == 1 ? SSL_ERROR_NONE : SSL_get_error(tls, result);
}

static const char *last_error(void)
{
    return ERR_reason_error_string(ERR_peek_error()) ?: "the connection was closed";
}

static void blame_server(struct link *link)
{
    long verdict = SSL_get_verify_result(link->server.tls);
    AUTO_FREE char *cause = verdict != X509_V_OK
                                ? must_format("the server's certificate did not verify: %s",
                                              X509_verify_cert_error_string(verdict))
                                : must_format("TLS with the server failed: %s", last_error());

    link_report_failure(link, FAILURE_SERVER,
                        verdict == X509_V_OK && link->wants_certificate ? NO_CERTIFICATE : cause);
}

static void blame_client(struct link *link, int problem)
{
    int reason = ERR_GET_REASON(ERR_peek_error());
    AUTO_FREE char *cause = must_format("TLS with the program failed: %s", last_error());

    /* A client that gives up midway may send its alert under keys that are not in use yet. */
    if (link->client.sent > 0 &&
        (reason >= SSL_AD_REASON_OFFSET || reason == SSL_R_DECRYPTION_FAILED_OR_BAD_RECORD_MAC))
        link_report_failure(link, FAILURE_REJECTED, last_error());
    else if (problem == SSL_ERROR_SYSCALL || reason == SSL_R_UNEXPECTED_EOF_WHILE_READING)
        link_report_failure(link, FAILURE_HUNG_UP, last_error());
    else
        link_report_failure(link, FAILURE_REFUSED, cause);
}

bool handshake_advance(struct link *link)
{
    int problem = shake(link->client.tls);

    if (problem == SSL_ERROR_WANT_CLIENT_HELLO_CB) {
        problem = shake(link->server.tls);
        if (problem == SSL_ERROR_WANT_READ)
            return false;
        if (problem != SSL_ERROR_NONE)
            blame_server(link);
        problem = shake(link->client.tls);
    }
    if (problem != SSL_ERROR_NONE && problem != SSL_ERROR_WANT_READ) {
        blame_client(link, problem);
        link_end(link, false);
    }
    ERR_clear_error();
    return problem == SSL_ERROR_NONE;
}

static bool chose_http2(const SSL *tls)
{
    const unsigned char *name;
    unsigned length;

    SSL_get0_alpn_selected(tls, &name, &length);
    return span_equal((struct span){(const char *)name, length}, "h2");
}

bool handshake_chose_http2(const struct link *link)
{
    return chose_http2(link->client.tls);
}

int handshake_repeat(struct link *link)
{
    bool is_http2 = handshake_chose_http2(link);
    const char *offer = is_http2 ? "\2h2" : "\10http/1.1";

    if (!link->server.tls &&
        (!secure_server(link) || SSL_set_alpn_protos(link->server.tls, (const unsigned char *)offer,
                                                     (unsigned)strlen(offer)) != 0))
        return -ENOMEM;

    int problem = shake(link->server.tls);
    if (problem == SSL_ERROR_WANT_READ)
        return -EAGAIN;
    if (problem != SSL_ERROR_NONE)
        blame_server(link);
    ERR_clear_error();
    return problem == SSL_ERROR_NONE && chose_http2(link->server.tls) == is_http2 ? 0 : -EPROTO;
}
