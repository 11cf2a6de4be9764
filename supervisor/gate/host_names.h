/* Which names stand for an address: those that this run resolved to it, and those of /etc/hosts. */
#pragma once

#include <netinet/in.h>

#include "base/buffer.h"

struct host_names *host_names_create(void);
void host_names_free(struct host_names *book);

/* `rank` is that of the process which looked the name up; see tracee/label.h. */
void host_names_add(struct host_names *book, const struct in6_addr *address, const char *name,
                    uint64_t rank);
/* Whether one of the address's names is listed, or was looked up with no more rights than `rank`.
 */
bool host_names_known(struct host_names *book, const struct in6_addr *address, const char *name,
                      uint64_t rank);
/* Adds each name with its NUL, the latest resolved first. Returns whether there are any. */
bool host_names_of(struct host_names *book, const struct in6_addr *address, struct buffer *out);
/* Whether it is one of those. */
bool host_names_lead_to(struct host_names *book, const char *name, const struct in6_addr *address);
/* Adds what is left of `name` without each search domain, shortest first, each with its NUL. */
void host_names_shorten(const char *name, struct buffer *out);
