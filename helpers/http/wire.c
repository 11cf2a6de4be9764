/* One side of a connection. */
#include "helpers/http/wire.h"

#include <openssl/err.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/cleanup.h"

enum {
    RECORD = 16 << 10,
    READ_AHEAD = 64 << 10,
};

/* Returns the length, 0 at the end, or -1 if there is nothing now. */
static ssize_t receive(struct wire *wire, char *bytes, size_t room)
{
    if (wire->early.length > 0) {
        room = MIN(room, wire->early.length);
        memcpy(bytes, queue_front(&wire->early), room);
        queue_drop(&wire->early, room);
        return (ssize_t)room;
    }
    if (!wire->readable)
        return -1;

    ssize_t length = read(wire->fd, bytes, room);
    if (length < 0 && errno != EAGAIN) {
        wire->error = errno;
        return 0;
    }
    wire->readable = length == (ssize_t)room || (length >= 0 && wire->hung_up) || length == 0;
    wire->received += (uint64_t)MAX(length, 0);
    return length;
}

static int read_for_tls(BIO *bio, char *bytes, int room)
{
    ssize_t length = receive(BIO_get_data(bio), bytes, (size_t)room);

    BIO_clear_retry_flags(bio);
    if (length < 0)
        BIO_set_retry_read(bio);
    return (int)length;
}

/* Records are gathered, so that many go in one call and a write never has to be repeated. */
static int write_for_tls(BIO *bio, const char *bytes, int length)
{
    struct wire *wire = BIO_get_data(bio);

    if (!wire->shut)
        queue_add(&wire->sealed, bytes, (size_t)length);
    return length;
}

static long control_for_tls(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

void wire_secure(struct wire *wire, SSL_CTX *context)
{
    static BIO_METHOD *method;

    if (!method) {
        method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "wire");
        BIO_meth_set_read(method, read_for_tls);
        BIO_meth_set_write(method, write_for_tls);
        BIO_meth_set_ctrl(method, control_for_tls);
    }

    BIO *bio = BIO_new(method);
    wire->tls = SSL_new(context);
    if (!bio || !wire->tls)
        abort();
    BIO_set_data(bio, wire);
    SSL_set_bio(wire->tls, bio, bio);
    SSL_set_read_ahead(wire->tls, true);
    SSL_set_default_read_buffer_len(wire->tls, READ_AHEAD);
}

/* As receive() does. */
static ssize_t decrypt(struct wire *wire, char *bytes, size_t room)
{
    int length = SSL_read(wire->tls, bytes, (int)room);

    if (length > 0)
        return length;

    int problem = SSL_get_error(wire->tls, length);
    if (problem == SSL_ERROR_SSL &&
        ERR_GET_REASON(ERR_peek_error()) != SSL_R_UNEXPECTED_EOF_WHILE_READING)
        wire->error = wire->error ?: EPROTO;
    ERR_clear_error();
    if (problem == SSL_ERROR_WANT_READ)
        return -1;
    wire->cut = problem != SSL_ERROR_ZERO_RETURN;
    return 0;
}

bool wire_fill(struct wire *wire)
{
    size_t before = wire->in.length;

    if (wire->ended)
        return false;
    /* A peer that does not read could have TLS itself pile up replies. */
    while (wire->in.length < WIRE_ROOM && wire->sealed.length < 8 * (size_t)WIRE_ROOM &&
           (wire->readable || wire->early.length || (wire->tls && SSL_has_pending(wire->tls)))) {
        size_t room = wire->tls ? RECORD : READ_AHEAD;
        char *bytes = queue_reserve(&wire->in, room);
        ssize_t length = wire->tls ? decrypt(wire, bytes, room) : receive(wire, bytes, room);

        if (length == 0) {
            wire->cut |= wire->error != 0;
            return wire->ended = true;
        }
        if (length < 0)
            break;
        wire->in.length += (size_t)length;
    }
    return wire->in.length > before;
}

static void give_up(struct wire *wire, int error)
{
    wire->error = wire->error ?: error;
    wire->shut = true;
    queue_free(&wire->sealed);
    queue_free(&wire->out);
}

static void seal(struct wire *wire)
{
    if (wire->out.length == 0)
        return;
    if (SSL_write(wire->tls, queue_front(&wire->out), (int)wire->out.length) <= 0)
        give_up(wire, EPROTO);
    queue_drop(&wire->out, wire->out.length);
    ERR_clear_error();
}

bool wire_flush(struct wire *wire)
{
    struct queue *ready = wire->tls ? &wire->sealed : &wire->out;

    if (wire->shut) {
        bool discarded = wire->out.length > 0;

        queue_drop(&wire->out, wire->out.length);
        return discarded;
    }
    if (wire->tls)
        seal(wire);

    bool sends = ready->length > 0 && wire->writable;
    if (sends) {
        ssize_t length = write(wire->fd, queue_front(ready), ready->length);

        wire->writable = length == (ssize_t)ready->length;
        if (length < 0 && errno != EAGAIN)
            give_up(wire, errno);
        queue_drop(ready, (size_t)MAX(length, 0));
        wire->sent += (uint64_t)MAX(length, 0);
    }
    if (wire->shutting && ready->length == 0) {
        shutdown(wire->fd, SHUT_WR);
        wire->shut = true;
    }
    return sends || wire->shut;
}

void wire_shut(struct wire *wire, bool whole)
{
    if (wire->shutting || wire->shut)
        return;
    wire->shutting = true;
    if (wire->tls && whole && SSL_is_init_finished(wire->tls)) {
        seal(wire);
        SSL_shutdown(wire->tls);
        ERR_clear_error();
    }
}

void wire_rest(struct wire *wire)
{
    queue_rest(&wire->in);
    queue_rest(&wire->out);
    queue_rest(&wire->early);
    queue_rest(&wire->sealed);
}

/* The supervisor hands a socket over set to reset, so that the helper's death is no clean end. */
void wire_close(struct wire *wire, bool orderly)
{
    if (orderly && wire->fd >= 0)
        setsockopt(wire->fd, SOL_SOCKET, SO_LINGER, &(struct linger){0}, sizeof(struct linger));
    close_descriptor(&wire->fd);
    SSL_free(take_pointer(&wire->tls));
    queue_free(&wire->in);
    queue_free(&wire->early);
    give_up(wire, 0);
    wire->ended = true;
}
