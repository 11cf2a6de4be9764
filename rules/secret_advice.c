/* Suggests lines of [secrets]. None of this bears on a verdict. */
#include "rules/secret_advice.h"

#include <fnmatch.h>

#include "base/array.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/load/value.h"
#include "rules/masks.h"

#define OPENING "to use it unread: --secret "

const char *advice_hosts_of(const char *variable)
{
    static const struct {
        const char *names, *hosts;
    } known[] = {
        {"@(GH|GITHUB)_TOKEN", "api.github.com github.com"},
        {"GITLAB_TOKEN", "gitlab.com"},
        {"@(ANTHROPIC_API_KEY|ANTHROPIC_AUTH_TOKEN|CLAUDE_CODE_OAUTH_TOKEN)", "api.anthropic.com"},
        {"@(OPENAI|CODEX)_API_KEY", "api.openai.com"},
        {"@(GEMINI|GOOGLE|GOOGLE_GENERATIVE_AI)_API_KEY", "generativelanguage.googleapis.com"},
        {"OPENROUTER_API_KEY", "openrouter.ai"},
        {"@(NPM_TOKEN|NODE_AUTH_TOKEN)", "registry.npmjs.org"},
        {"CARGO_REGISTRY_TOKEN", "crates.io"},
        {"HF_TOKEN", "huggingface.co"},
        {"STRIPE_@(API|SECRET)_KEY", "api.stripe.com"},
        {"SLACK_?(BOT_)TOKEN", "slack.com"},
        {"SENTRY_AUTH_TOKEN", "sentry.io"},
        {"CLOUDFLARE_API_TOKEN", "api.cloudflare.com"},
    };

    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (fnmatch(known[i].names, variable, FNM_EXTMATCH) == 0)
            return known[i].hosts;
    return NULL;
}

/* AWS signs with its key and never sends it, and a database speaks no HTTP. */
bool advice_bind_variable(struct buffer *out, const char *name)
{
    if (text_equal(name, "SSH_AUTH_SOCK")) {
        buffer_add_text(out, OPENING "ssh=HOST");
        return true;
    }
    if (fnmatch("*([A-Z0-9_])@(TOKEN|API_KEY|APIKEY|SECRET_KEY)", name, FNM_EXTMATCH) != 0 ||
        text_after(name, "AWS_"))
        return false;
    buffer_format(out, OPENING "'env=%s -> %s'", name, advice_hosts_of(name) ?: "HOST");
    return true;
}

/* To reach git's cache is to have every password in it. */
bool advice_bind_socket(struct buffer *out, const char *address)
{
    if (fnmatch("unix:*/@(git/credential|.git-credential-cache)/socket", address, FNM_EXTMATCH))
        return false;
    buffer_add_text(out, OPENING "'file=~/.gitconfig -> HOST'");
    return true;
}

bool advice_bind_file(struct buffer *out, const char *path, const char *shown)
{
    AUTO_BUFFER struct buffer line = {0};
    struct error ignored;
    const char *format = mask_format_of_credentials(path, &ignored);
    const char *in_home = text_after(shown, "~/");

    if (fnmatch("~/.config/gh/config.yml", shown, 0) == 0)
        return advice_bind_file(out, "/hosts.yml", "~/.config/gh/hosts.yml");
    if (!format || (text_equal(format, "env") && !text_equal(shown, "./.env")))
        return false;
    if (text_equal(format, "env")) {
        buffer_add_text(out, "to use one unread: --secret 'env=NAME -> HOST'");
        return true;
    }
    buffer_add_text(&line, in_home ? "file=~/" : "file=");
    value_escape(&line, in_home ?: text_after(shown, "./") ?: shown);
    buffer_add_text(out, OPENING);
    text_quote(out, buffer_text(&line));
    return true;
}
