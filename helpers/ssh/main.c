/* The SSH helper's process. It is a program of its own, so that sysgate never loads libcrypto. */
#include "base/error.h"
#include "helpers/exchange.h"
#include "helpers/openssl.h"
#include "helpers/ssh/jobs.h"
#include "helpers/ssh/protocol.h"

int main(void)
{
    close(HELPER_EXTRA);
    if (!openssl_start())
        return EXIT_OWN_FAILURE;
    return helper_serve(SSH_HELPER_NAME, ssh_work);
}
