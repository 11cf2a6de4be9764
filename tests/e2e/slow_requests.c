/*
 * Real package managers under the read-only profiles, and real runtimes and agents under request
 * rules. In the small internet, the public names lead to the test's own servers.
 */
#include "base/embed.h"
#include "tests/e2e/agents.h"
#include "tests/e2e/requests.h"
#include "tests/e2e/web.h"

ISOLATED_SUITE(slow_requests);

EMBED(packages_source, "tests/fixtures/registry.py");
EMBED(public_registries_source, "tests/fixtures/public_registries.py");
EMBED(secure_model_source, "tests/fixtures/model.py");

#define NAMES                                                                        \
    "registry.npmjs.org pypi.org index.crates.io static.crates.io proxy.golang.org " \
    "github.com github-cloud.githubusercontent.com api.anthropic.com api.openai.com"
#define MANAGERS "--allow exec=$FETCHED "

/* As in start_private_servers(), no client is told of the certificate. */
static void take_public_names(void)
{
    publish_names("192.0.2.10 " NAMES "\n");
    prepare("cd $OUTSIDE && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
            "-subj /CN=test -addext subjectAltName=$(printf 'DNS:%%s\\n' " NAMES " | paste -sd,) "
            "-keyout key.pem -out server.pem");
    setenv("AWS_CA_BUNDLE", absolute("~/outside/server.pem"), true);
    setenv("FETCHED", formatted("%s/managers", npm_packages), true);
}

static struct process *start_registries(void)
{
    take_public_names();
    write_file("~/outside/registry.py", packages_source);
    write_file("~/outside/public.py", public_registries_source);

    struct process *server =
        start(.line = "cd $OUTSIDE && exec python3 -B public.py server.pem key.pem");
    wait_for_output(server, "ready");
    return server;
}

static void expect_install(const char *options, const char *line, const char *host)
{
    struct process *run = supervised(options, "set -e; %s", line);

    expect_status(run, 0);
    expect_text(run->out, "first\n");
    expect_record("op=request", formatted("host=%s", host), "status=200", "rule=*-read:*");
    expect_no_record("op=request", "verdict=deny");
}

HOST_TEST(slow_requests, npm_installs_and_audits_and_does_not_publish)
{
    struct process *server = start_registries();

    write_file("package.json", "{\"name\": \"app\", \"version\": \"1.0.0\"}");
    expect_install("--include npm-read", "npm install first >&2; npm audit >&2; npx first",
                   "registry.npmjs.org");
    expect_record("op=request", "method=POST", "url=*/advisories/bulk", "status=200");

    const char *publish = "npm publish --//registry.npmjs.org/:_authToken=dummy";
    struct process *refused = supervised("--include npm-read", "%s", publish);
    expect_status(refused, 1);
    expect_contains(refused->err, "E403");
    expect_contains(refused->err, "it could publish or change a package");

    expect_status(supervised("--include npm-read --allow 'request=PUT registry.npmjs.org/app'",
                             "%s", publish),
                  0);
    wait_for_output(server, "PUT registry.npmjs.org/app");
    expect_number(count_occurrences(server->out, "PUT "), 1);
}

HOST_TEST(slow_requests, bun_installs)
{
    start_registries();
    write_file("package.json", "{}");
    expect_install(MANAGERS "--include npm-read",
                   "$FETCHED/node_modules/@oven/bun-linux-*/bin/bun add first >&2;"
                   "node_modules/.bin/first",
                   "registry.npmjs.org");
}

HOST_TEST(slow_requests, pip_and_uv_install)
{
    start_registries();
    setenv("PIP_CONFIG_FILE", "/dev/null", true);
    expect_install("--include pypi-read",
                   "python3 -m pip -q install --disable-pip-version-check --retries 0 "
                   "--target lib first; python3 lib/first.py",
                   "pypi.org");
    expect_install(
        MANAGERS "--include pypi-read --allow read=${PATH%%:*}",
        "$FETCHED/uv -q venv; $FETCHED/uv -q pip install first; .venv/bin/python -m first",
        "pypi.org");
}

HOST_TEST(slow_requests, cargo_builds_with_a_crate)
{
    start_registries();
    /* For the sparse index, before cargo 1.70. */
    setenv("RUSTC_BOOTSTRAP", "1", true);
    setenv("CARGO_UNSTABLE_SPARSE_REGISTRY", "true", true);
    write_file("Cargo.toml", "[package]\nname = \"app\"\nversion = \"1.0.0\"\n"
                             "[dependencies]\nfirst = \"1\"\n");
    write_file("src/main.rs", "fn main() { first::tell(); }");
    expect_install("--include cargo-read", "cargo run -q", "static.crates.io");
}

HOST_TEST(slow_requests, go_fetches_a_module)
{
    start_registries();
    write_file("go.mod", "module app\n");
    expect_install("--include go-read",
                   "GOSUMDB=off go mod download -json example.com/first@v1.0.0 > where;"
                   "cat $(jq -r .Dir where)/name; echo",
                   "proxy.golang.org");
}

HOST_TEST(slow_requests, git_lfs_fetches_and_does_not_store)
{
    struct process *server = start_registries();

    prepare("git init -q && git remote add origin https://github.com/me/app.git && "
            "echo large > file && git lfs pointer --file file > pointer");
    expect_text(supervised("--include github-read", "git lfs smudge < pointer")->out, "large\n");

    struct process *push = supervised(
        "--include github-read", "git lfs push --object-id origin $(sha256sum < file | cut -c-64)");
    expect_true(push->status != 0);
    expect_record("op=request", "method=PUT", "verdict=deny");
    wait_for_output(server, "GET github-cloud");
    expect_lacks(server->out, "PUT ");
}

HOST_TEST(slow_requests, python_requests_needs_no_settings)
{
    start_private_servers();
    expect_fetch("", "/usr/bin/python3 -c 'import requests; "
                     "print(requests.get(\"https://good.test/\").text, end=\"\")'");
}

HOST_TEST(slow_requests, grpc_needs_no_settings)
{
    start_nginx();
    hide_certificate();
    supervised(READ_GOOD,
               "/usr/bin/python3 -c 'import grpc; grpc.secure_channel(\"good.test\", "
               "grpc.ssl_channel_credentials()).unary_unary(\"/t.Store/Erase\")(b\"\")'");
    expect_record("op=request", "method=POST", "url=/t.Store/Erase", "status=403");
}

HOST_TEST(slow_requests, java_needs_no_settings_with_a_store_of_either_format)
{
    start_private_servers();
    write_file("Fetch.java",
               "class Fetch { public static void main(String[] words) throws Exception {"
               " new java.net.URL(words[0]).openStream().transferTo(System.out); } }");
    prepare(
        "javac Fetch.java && mkdir security && keytool -importcert -noprompt -alias own "
        "-J-Dkeystore.pkcs12.certProtectionAlgorithm=NONE -J-Dkeystore.pkcs12.macAlgorithm=NONE "
        "-storetype pkcs12 -storepass changeit -keystore security/cacerts -file $AWS_CA_BUNDLE");

    expect_fetch("", "java -cp . Fetch https://good.test/");
    expect_fetch("",
                 "java -Djavax.net.ssl.trustStorePassword=changeit -cp . Fetch https://good.test/");
    expect_fetch("--allow connect=dual.test",
                 "fetch='java -Djavax.net.ssl.trustStore=security/cacerts -cp . Fetch';"
                 "$fetch https://dual.test/ > /dev/null && $fetch https://good.test/");
}

/* `program` is a glob beneath the packages. */
static void expect_streaming(const char *options, const char *name, const char *program,
                             const char *arguments, const char *url)
{
    take_public_names();
    write_file("~/outside/model.py", secure_model_source);
    prepare("git init -q && ln -s \"$(ls %s/%s | head -n 1)\" %s/%s", npm_packages, program,
            install_shells(), name);
    wait_for_output(start(.line = "cd $OUTSIDE && cat key.pem server.pem > both.pem && "
                                  "MODEL_TLS=both.pem exec python3 model.py 443 'echo 42 > made'"),
                    "ready");

    struct process *run = finish(start(.line = formatted("sysgate run --allow exec=%s %s -- %s %s",
                                                         npm_packages, options, name, arguments),
                                       .input = "", .seconds = 180));
    expect_status(run, 0);
    expect_contains(run->out, "all-done");
    expect_text(read_file("made"), "42\n");
    expect_true(count_records("op=request", "method=POST", url, "status=200") >= 2);
    expect_lacks(read_file(log_path()), "dummy-key");
}

HOST_TEST(slow_requests, codex_streams_from_its_model)
{
    setenv("OPENAI_API_KEY", "dummy-key-51c9", true);
    write_file("~/.codex/config.toml",
               "model = 'mock'\nmodel_provider = 'mock'\ncheck_for_update_on_startup = false\n"
               "analytics.enabled = false\nfeatures.plugins = false\n"
               "[model_providers.mock]\nname = 'mock'\nenv_key = 'OPENAI_API_KEY'\n"
               "base_url = 'https://api.openai.com/v1'\n");
    expect_streaming("--include codex --allow 'request=POST api.openai.com/v1'", "codex",
                     "codex/node_modules/@openai/codex/bin/codex.js",
                     "exec --sandbox danger-full-access go", "url=/v1/responses");
}

HOST_TEST(slow_requests, claude_code_streams_from_its_model)
{
    setenv("ANTHROPIC_API_KEY", "dummy-key-51c9", true);
    setenv("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1", true);
    expect_streaming("--include claude-code --allow 'request=POST api.anthropic.com/v1'", "claude",
                     "claude-code/node_modules/@anthropic-ai/*-linux-*/claude",
                     "-p go --allowedTools Bash", "url=/v1/messages*");
}
