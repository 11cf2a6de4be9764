/* Host rewrites. A rewritten name gets a made-up address, by which its connections are known. */
#pragma once

#include "supervisor/gate/gate.h"

/* The rule that rewrites the name, on any port; or NULL. */
const char *redirect_rule(const struct gate *gate, const char *name);
/* An address that stands for this name and no other. */
struct in6_addr redirect_make_up(const struct gate *gate, const char *name);

/* The rewrite for a contact with an address, or NULL; sets `host` to the name that matched. */
const struct host_rewrite *redirect_find(const struct gate *gate, struct contact *contact);
/* If the address is made up, and so must never be contacted, the rule behind it; else NULL. */
const char *redirect_made_up(const struct gate *gate, const struct in6_addr *address);
