/*
 * The roots that servers are verified against. OpenSSL 3.0 takes some 40 ms to parse a system's,
 * and a run needs one or two. So a root is parsed only once a server's chain mentions its name.
 */
#include "helpers/http/trust.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include "base/array.h"
#include "base/text.h"

static struct root {
    unsigned char *der; /* NULL once it is in the store */
    long length;
} * roots;
static size_t root_count;

/* Admits those that hold these bytes; with none, all. */
static void admit(X509_STORE *store, const unsigned char *name, size_t length)
{
    for (struct root *root = roots; root < roots + root_count; root++) {
        if (!root->der || (name && !memmem(root->der, (size_t)root->length, name, length)))
            continue;

        X509 *certificate = d2i_X509_AUX(NULL, &(const unsigned char *){root->der}, root->length);
        if (certificate)
            X509_STORE_add_cert(store, certificate);
        X509_free(certificate);
        OPENSSL_free(take_pointer(&root->der));
    }
}

static bool has_issuer(X509_STORE_CTX *check, X509 *certificate)
{
    X509 *issuer = NULL;
    bool found = X509_STORE_CTX_get1_issuer(&issuer, check, certificate) > 0;

    X509_free(issuer);
    return found;
}

static int verify(X509_STORE_CTX *check, void *context)
{
    STACK_OF(X509) *chain = X509_STORE_CTX_get0_untrusted(check);
    bool anchored = false;

    for (int i = 0; i < sk_X509_num(chain); i++) {
        X509 *certificate = sk_X509_value(chain, i);
        const unsigned char *name;
        size_t length;

        if (X509_NAME_get0_der(X509_get_issuer_name(certificate), &name, &length))
            admit(context, name, length);
        anchored = anchored || has_issuer(check, certificate);
    }
    /* Names can be equal though their bytes differ. */
    if (!anchored)
        admit(context, NULL, 0);
    ERR_clear_error();
    return X509_verify_cert(check);
}

/* A block that is damaged is passed over, so that it hides no other file's roots. */
void trust_roots(SSL_CTX *context, const struct buffer *pem)
{
    static const char mark[] = "-----BEGIN ";
    const char *text = buffer_text(pem), *end = text + pem->length;

    while ((text = memmem(text, (size_t)(end - text), mark, strlen(mark)))) {
        BIO *block = BIO_new_mem_buf(text, (int)(end - text));
        char *kind = NULL, *header = NULL;
        struct root root = {0};

        if (PEM_read_bio(block, &kind, &header, &root.der, &root.length) &&
            (text_equal(kind, PEM_STRING_X509) || text_equal(kind, PEM_STRING_X509_TRUSTED))) {
            roots = array_grow(roots, root_count, sizeof *roots);
            roots[root_count++] = root;
        } else {
            OPENSSL_clear_free(root.der, (size_t)root.length);
        }
        OPENSSL_free(kind);
        OPENSSL_free(header);
        BIO_free(block);
        text += strlen(mark);
    }
    ERR_clear_error();
    SSL_CTX_set_cert_verify_callback(context, verify, SSL_CTX_get_cert_store(context));
}
