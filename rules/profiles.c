/* The built-in profiles. A new one needs its .ini file, an EMBED line and a row. */
#include "rules/profiles.h"

#include "base/array.h"
#include "base/embed.h"
#include "base/text.h"

EMBED(profile_text_default, "rules/profiles/default.ini");
EMBED(profile_text_fast, "rules/profiles/fast.ini");
EMBED(profile_text_none, "rules/profiles/none.ini");
EMBED(profile_text_readonly, "rules/profiles/readonly.ini");
EMBED(profile_text_strict, "rules/profiles/strict.ini");
EMBED(profile_text_cargo, "rules/profiles/cargo.ini");
EMBED(profile_text_cargo_read, "rules/profiles/cargo-read.ini");
EMBED(profile_text_claude_code, "rules/profiles/claude-code.ini");
EMBED(profile_text_codex, "rules/profiles/codex.ini");
EMBED(profile_text_gemini, "rules/profiles/gemini.ini");
EMBED(profile_text_github, "rules/profiles/github.ini");
EMBED(profile_text_github_read, "rules/profiles/github-read.ini");
EMBED(profile_text_go, "rules/profiles/go.ini");
EMBED(profile_text_go_read, "rules/profiles/go-read.ini");
EMBED(profile_text_gpu, "rules/profiles/gpu.ini");
EMBED(profile_text_guard_installs, "rules/profiles/guard-installs.ini");
EMBED(profile_text_guarded, "rules/profiles/guarded.ini");
EMBED(profile_text_npm, "rules/profiles/npm.ini");
EMBED(profile_text_npm_read, "rules/profiles/npm-read.ini");
EMBED(profile_text_offline, "rules/profiles/offline.ini");
EMBED(profile_text_opencode, "rules/profiles/opencode.ini");
EMBED(profile_text_plain_shell, "rules/profiles/plain-shell.ini");
EMBED(profile_text_private_home, "rules/profiles/private-home.ini");
EMBED(profile_text_private_tmp, "rules/profiles/private-tmp.ini");
EMBED(profile_text_pypi, "rules/profiles/pypi.ini");
EMBED(profile_text_pypi_read, "rules/profiles/pypi-read.ini");
EMBED(profile_text_secrets, "rules/profiles/secrets.ini");

const struct profile profiles[] = {
    {"default", profile_text_default, TRAIT_WORKTREE},
    {"fast", profile_text_fast, TRAIT_WORKTREE | TRAIT_FAST},
    {"none", profile_text_none, 0},
    {"readonly", profile_text_readonly, TRAIT_WORKTREE | TRAIT_READ_ONLY},
    {"strict", profile_text_strict, TRAIT_WORKTREE | TRAIT_READ_ONLY},
    /* The rest are for including: they set no defaults. */
    {"cargo", profile_text_cargo, 0},
    {"cargo-read", profile_text_cargo_read, 0},
    {"claude-code", profile_text_claude_code, 0},
    {"codex", profile_text_codex, 0},
    {"gemini", profile_text_gemini, 0},
    {"github", profile_text_github, 0},
    {"github-read", profile_text_github_read, 0},
    {"go", profile_text_go, 0},
    {"go-read", profile_text_go_read, 0},
    {"gpu", profile_text_gpu, 0},
    {"guard-installs", profile_text_guard_installs, 0},
    {"guarded", profile_text_guarded, TRAIT_APART},
    {"npm", profile_text_npm, 0},
    {"npm-read", profile_text_npm_read, 0},
    {"offline", profile_text_offline, 0},
    {"opencode", profile_text_opencode, 0},
    {"plain-shell", profile_text_plain_shell, 0},
    {"private-home", profile_text_private_home, 0},
    {"private-tmp", profile_text_private_tmp, 0},
    {"pypi", profile_text_pypi, 0},
    {"pypi-read", profile_text_pypi_read, 0},
    {SECRETS_PROFILE, profile_text_secrets, 0},
};
const size_t profile_count = COUNT_OF(profiles);

const struct profile *profile_named(const char *name)
{
    for (size_t i = 0; i < profile_count; i++)
        if (text_equal(profiles[i].name, name))
            return &profiles[i];
    return NULL;
}
