/* Resumes TLS with a server that has verified before. */
#include "helpers/http/sessions.h"

#include "base/map.h"
#include "base/memory.h"
#include "helpers/http/link.h"

enum {
    MOST_SESSIONS = 256
};

static struct map sessions = {.value_size = sizeof(SSL_SESSION *)};

static bool discard(void *session, void *context)
{
    (void)context;
    SSL_SESSION_free(*(SSL_SESSION **)session);
    return false;
}

/* A session vouches only for the name that its certificate was checked against. */
static SSL_SESSION **place_for(const SSL *server)
{
    const struct link *link = SSL_get_app_data(server);
    AUTO_FREE char *key = must_format("%s %d", link->handover.host, link->handover.port);

    if (sessions.count >= MOST_SESSIONS)
        map_sweep(&sessions, discard, NULL);
    return map_add(&sessions, key, strlen(key));
}

/* A copy, since OpenSSL spoils the session of a connection that is not closed in good order. */
static int on_session(SSL *server, SSL_SESSION *session)
{
    SSL_SESSION **place = place_for(server);

    SSL_SESSION_free(*place);
    *place = SSL_SESSION_dup(session);
    return 0;
}

void sessions_keep(SSL_CTX *context)
{
    SSL_CTX_clear_options(context, SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
    SSL_CTX_sess_set_new_cb(context, on_session);
}

void sessions_offer(SSL *server)
{
    SSL_SESSION *session = take_pointer(place_for(server));

    if (session)
        SSL_set_session(server, session);
    SSL_SESSION_free(session);
}
