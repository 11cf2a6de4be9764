/* The SSH helper's process. It is a program of its own, so that sysgate never loads libcrypto. */
#include <openssl/crypto.h>

#include "base/error.h"
#include "helpers/exchange.h"
#include "helpers/ssh/jobs.h"
#include "helpers/ssh/protocol.h"

int main(void)
{
    close(HELPER_EXTRA);
    /* OpenSSL reads the system's settings here, while it can. */
    if (!OPENSSL_init_crypto(OPENSSL_INIT_LOAD_CONFIG, NULL))
        return EXIT_OWN_FAILURE;
    return helper_serve(SSH_HELPER_NAME, ssh_work);
}
