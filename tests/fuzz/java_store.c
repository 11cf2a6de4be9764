/* Fuzzes adding a certificate to Java's store. What comes out must be a store that takes another.
 */
#include "helpers/settings/java_store.h"

#include <stdint.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    AUTO_BUFFER struct buffer store = {0}, pem = {0};

    buffer_add_text(&pem, "-----BEGIN CERTIFICATE-----\nZHVtbXk=\n-----END CERTIFICATE-----\n");
    buffer_add(&store, bytes, length);
    for (int round = 0; round < 2; round++) {
        if (java_store_add(&store, &pem))
            continue;
        if (round > 0 || store.length != length)
            abort();
        break;
    }
    return 0;
}
