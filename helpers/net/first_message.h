/* The host that a client names in the first bytes of a connection. Nothing here does I/O. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    LONGEST_FIRST_MESSAGE = 64 << 10
};

enum first_message_result {
    FIRST_MESSAGE_INCOMPLETE, /* so far it could be TLS or HTTP; never at LONGEST_FIRST_MESSAGE
                                 bytes */
    FIRST_MESSAGE_OTHER,      /* it is neither */
    FIRST_MESSAGE_MALFORMED, /* it is one of them, but servers could disagree on which host it names
                              */
    FIRST_MESSAGE_NAMELESS,  /* well formed, with no server name or Host */
    FIRST_MESSAGE_NAMED,
};

struct first_message {
    bool tls;
    /* In lower case with no trailing dot, or an address with no brackets. From the server name; or
     * the target of a CONNECT or an absolute URL; or else Host. */
    char host[254];
    int port; /* of a CONNECT or an absolute URL (by its scheme if need be); otherwise -1 */

    /* For HTTP. */
    bool tunnel;   /* the method is CONNECT */
    size_t length; /* of the request line and headers */
    int64_t body;  /* the length of what follows them; -1 under Transfer-Encoding */
};

/* `bytes` is everything that the client has sent so far. */
enum first_message_result first_message_read(const uint8_t *bytes, size_t length,
                                             struct first_message *parsed);
