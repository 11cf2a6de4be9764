/* Which bound secrets a request on an opened connection may carry. The HTTP helper puts them in. */
#pragma once

#include "supervisor/network/opened_requests.h"
#include "supervisor/secrets/vault.h"

/* Zeroed, the request has nothing to do with any secret. */
struct carried_secrets {
    char *refusal;             /* why it must not be sent, whatever the rules say; or NULL */
    struct buffer terms;       /* the bytes of ORDER_ALLOW */
    struct buffer names;       /* of those that it carries: a string list */
    struct buffer misdirected; /* of those that it has, and that are not for its host */
    struct buffer refreshable; /* a 1 for each secret that its body may carry */
    bool renewed;
};

void carried_secrets_clear(struct carried_secrets *carried);
bool carried_secrets_may_refresh(const struct carried_secrets *carried);

/* Has the helper know the vault's secrets, now and as more come. */
void opened_secrets_share(struct vault *vault);
/* `texts` are those of REPORT_REQUEST. */
void opened_secrets_judge(const struct opened *opened, char *const *texts, int port,
                          struct carried_secrets *out);
/* Adds the name of the secret that a report says its body carried. False if it could carry none. */
bool opened_secrets_note_refresh(struct carried_secrets *carried, const struct vault *vault,
                                 uint32_t refreshed);
/* The same for one whose placeholder it took to another host. */
void opened_secrets_note_misdirected(struct carried_secrets *carried, const struct vault *vault,
                                     uint32_t misdirected);
/* Takes REPORT_TOKENS. Fails with -EBADMSG if that cannot be true. */
int opened_secrets_renew(struct carried_secrets *carried, struct vault *vault,
                         const struct checked_report *heard);
