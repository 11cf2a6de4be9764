/* The run's certificate authority. */
#include "helpers/http/authority.h"

#include <arpa/inet.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include "base/map.h"
#include "base/memory.h"

enum {
    DAY = 24 * 60 * 60,
    DAYS_VALID = 365, /* some clients refuse more than 398 */
    MOST_LEAVES = 1024,
};

static EVP_PKEY *authority_key, *leaf_key;
static X509 *authority;
static struct map leaves = {.value_size = sizeof(X509 *)};

static uint64_t random_number(void)
{
    uint64_t number;

    if (RAND_bytes((unsigned char *)&number, sizeof number) != 1)
        abort();
    return number >> 1;
}

static bool extend(X509 *certificate, int kind, const char *value)
{
    X509V3_CTX context;

    X509V3_set_ctx(&context, authority, certificate, NULL, NULL, 0);

    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, kind, value);
    bool added = extension && X509_add_ext(certificate, extension, -1);
    X509_EXTENSION_free(extension);
    return added;
}

static bool fill_in(X509 *certificate, EVP_PKEY *key, const char *name)
{
    return X509_set_version(certificate, X509_VERSION_3) &&
           ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), random_number()) &&
           X509_gmtime_adj(X509_getm_notBefore(certificate), -DAY) &&
           X509_gmtime_adj(X509_getm_notAfter(certificate), (long)DAYS_VALID * DAY) &&
           X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                                      (const unsigned char *)name, -1, -1, 0) &&
           X509_set_issuer_name(certificate, X509_get_subject_name(authority)) &&
           X509_set_pubkey(certificate, key) &&
           extend(certificate, NID_subject_key_identifier, "hash");
}

static bool add_pem(X509 *certificate, struct buffer *pem)
{
    BIO *text = BIO_new(BIO_s_mem());
    bool written = text && PEM_write_bio_X509(text, certificate);
    char *bytes = NULL;

    if (written) {
        long length = BIO_get_mem_data(text, &bytes);

        buffer_add(pem, bytes, (size_t)length);
    }
    BIO_free(text);
    return written;
}

/* The name is random too, since a client that trusts two runs finds an issuer by its name. */
bool authority_create(struct buffer *pem)
{
    AUTO_FREE char *name = must_format("sysgate run %016llx", (unsigned long long)random_number());

    authority_key = EVP_EC_gen("P-256");
    leaf_key = EVP_EC_gen("P-256");
    authority = X509_new();
    return authority_key && leaf_key && authority && fill_in(authority, authority_key, name) &&
           extend(authority, NID_basic_constraints, "critical,CA:TRUE,pathlen:0") &&
           extend(authority, NID_key_usage, "critical,keyCertSign,cRLSign") &&
           X509_sign(authority, authority_key, EVP_sha256()) && add_pem(authority, pem);
}

bool host_is_address(const char *host)
{
    struct in_addr address;

    return strchr(host, ':') || inet_pton(AF_INET, host, &address) == 1;
}

/* Python's strict mode wants the authority's key identifier. */
static X509 *issue(const char *host)
{
    AUTO_FREE char *name = must_format("%s:%s", host_is_address(host) ? "IP" : "DNS", host);
    X509 *leaf = X509_new();

    if (leaf && fill_in(leaf, leaf_key, "opened by sysgate") &&
        extend(leaf, NID_basic_constraints, "critical,CA:FALSE") &&
        extend(leaf, NID_key_usage, "critical,digitalSignature") &&
        extend(leaf, NID_ext_key_usage, "serverAuth") &&
        extend(leaf, NID_authority_key_identifier, "keyid:always") &&
        extend(leaf, NID_subject_alt_name, name) && X509_sign(leaf, authority_key, EVP_sha256()))
        return leaf;
    X509_free(leaf);
    return NULL;
}

static bool discard(void *leaf, void *context)
{
    (void)context;
    X509_free(*(X509 **)leaf);
    return false;
}

bool authority_vouch(SSL *tls, const char *host)
{
    if (leaves.count >= MOST_LEAVES)
        map_sweep(&leaves, discard, NULL);

    X509 **leaf = map_add(&leaves, host, strlen(host));
    if (!*leaf)
        *leaf = issue(host);
    return *leaf && SSL_use_cert_and_key(tls, *leaf, leaf_key, NULL, true) == 1;
}
