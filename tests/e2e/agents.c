/* What the tests of docs/agents.md share. */
#include "tests/e2e/agents.h"

#include "base/embed.h"

EMBED(agents_manual, "docs/agents.md");

const char *agents_example(const char *text)
{
    static const char fence[] = "```sh\n";

    for (const char *at = agents_manual; (at = strstr(at, fence));) {
        at += strlen(fence);

        const char *example = formatted("%.*s", (int)strcspn(at, "`"), at);
        if (strstr(example, text))
            return example;
    }
    EXPECT(formatted("docs/agents.md has no example with %s", text));
    return NULL;
}

const char *npm_packages;

/* Read before the harness clears the environment. */
__attribute__((constructor)) static void find_packages(void)
{
    npm_packages = formatted("%s", getenv("SYSGATE_NPM") ?: "SYSGATE_NPM-is-not-set");
}

void configure_gemini(const char *more)
{
    write_file("~/.gemini/settings.json",
               formatted("{\"security\": {\"auth\": {\"selectedType\": \"gemini-api-key\"}}, "
                         "\"model\": {\"name\": \"gemini-2.5-flash\"}%s}",
                         more));
    write_file("~/.gemini/trustedFolders.json",
               formatted("{\"%s\": \"TRUST_FOLDER\"}", folders.workspace));
}

void configure_opencode(const char *address, const char *more)
{
    write_file(
        "~/.config/opencode/opencode.json",
        formatted("{\"model\": \"anthropic/claude-sonnet-4-5\", \"permission\": \"allow\", "
                  "\"provider\": {\"anthropic\": {\"options\": {\"baseURL\": \"%s/v1\"}}}%s}",
                  address, more));
}
