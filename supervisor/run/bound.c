/* Keeps the real values of bound secrets from the command, the keeper and the log. */
#include "supervisor/run/bound.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "supervisor/secrets/vault_git.h"

#define GIT_SETTINGS "GIT_CONFIG_PARAMETERS"

static void forget_withheld(struct environment *environment, const char *name)
{
    char **kept = environment->withheld;

    for (char **each = kept; *each; each++)
        if (text_equal(*each, name))
            free(*each);
        else
            *kept++ = *each;
    *kept = NULL;
}

static void give_git_helpers(const struct vault *vault, struct environment *environment)
{
    AUTO_BUFFER struct buffer settings = {0};

    for (char **each = environment->variables; *each; each++)
        buffer_add_text(&settings, text_after(*each, GIT_SETTINGS "=") ?: "");
    vault_add_git_helpers(vault, &settings);
    if (settings.length)
        environment_set(environment, GIT_SETTINGS, settings.data);
}

static void hide_in_words(const struct vault *vault, char *const *words, bool after_name)
{
    for (; *words; words++) {
        char *sign = after_name ? strchr(*words, '=') : NULL, *text = sign ? sign + 1 : *words;

        vault_hide(vault, text, strlen(text));
    }
}

void bound_prepare(struct run *run)
{
    const struct vault *vault = run->gate.vault;
    const struct bound_secret *secret;

    if (!vault)
        return;
    hide_in_words(vault, run->environment.variables, true);
    hide_in_words(vault, run->options->command, false);
    for (size_t i = 0; (secret = vault_at(vault, i)); i++) {
        audit_mask(run->gate.audit, secret->value);
        audit_mask(run->gate.audit, vault_written(secret));
        if (!secret->variable)
            continue;
        environment_set(&run->environment, secret->variable, vault_assigned(secret));
        forget_withheld(&run->environment, secret->variable);
    }
    give_git_helpers(vault, &run->environment);
}

/* Freed memory has copies too, so the whole heap is searched, and not what is known to hold one. */
void bound_forget(const struct vault *vault)
{
    AUTO_BUFFER struct buffer maps = {0};

    if (!vault)
        return;
    hide_in_words(vault, environ, true);
    file_read(AT_FDCWD, "/proc/self/maps", &maps);

    const char *line = strstr(buffer_text(&maps), " [heap]\n");
    while (line && line > maps.data && line[-1] != '\n')
        line--;

    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as text
    char *start = line ? (char *)strtoul(line, NULL, 16) : NULL;
    vault_wipe(vault, start, start ? (size_t)((char *)sbrk(0) - start) : 0);
}
