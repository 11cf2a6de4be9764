/* The HTTP proxies that the command's environment names. */
#pragma once

#include "rules/endpoint.h"
#include "supervisor/gate/host_names.h"

struct proxies *proxies_read(char *const *environment);
bool proxy_has_name(const struct proxies *proxies, const char *name);
/* Whether the address and port are a proxy's, by its literal address or a name that led there. */
bool proxy_is_at(const struct proxies *proxies, struct host_names *book,
                 const struct endpoint *endpoint);
