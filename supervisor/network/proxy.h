/* The HTTP proxies that the command's environment names. */
#pragma once

#include "rules/endpoint.h"
#include "supervisor/gate/host_names.h"

/* Before threads start. Until then there are none. */
void proxy_read(char *const *environment);
bool proxy_has_name(const char *name);
/* Whether the address and port are a proxy's, by its literal address or a name that led there. */
bool proxy_is_at(struct host_names *book, const struct endpoint *endpoint);
