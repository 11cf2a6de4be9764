/* What the text of known_hosts files says. A name is "host", or "[host]:port" on another than 22.
 */
#pragma once

#include "helpers/ssh/key.h"

struct host_claim {
    const char *name;
    const char *principal; /* that a certificate must be for */
    const struct ssh_key *key;
    uint64_t now;
};

enum host_standing {
    HOST_UNKNOWN,
    HOST_KNOWN,
    HOST_REVOKED,
};

enum host_standing known_hosts_judge(const char *text, const struct host_claim *claim);
/* Whether the name has any key or authority. */
bool known_hosts_has(const char *text, const char *name);
/* Adds a host that has the key, as HOST[:PORT], if a line spells one out. */
void known_hosts_add_name(const char *text, const struct ssh_key *key, struct buffer *out);
