/* @guard-installs with the real package managers, local packages and the small internet. */
#include "tests/e2e/agents.h"
#include "tests/e2e/asking.h"
#include "tests/e2e/hosts.h"

#define REACH "curl -s http://good.test/"

ISOLATED_SUITE(slow_installs);

static void set_up(void)
{
    keep_ptrace();
    setenv("PATH",
           formatted("%1$s:%2$s/managers:%2$s/managers/node_modules/.bin", getenv("PATH"),
                     npm_packages),
           true);
    setenv("npm_config_update_notifier", "false", true);
    setenv("npm_config_audit", "false", true);
    setenv("npm_config_nodedir", "/usr", true);
    setenv("PYTHONDONTWRITEBYTECODE", "1", true);
    setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1", true);
    write_file("~/.gitconfig", "[user]\nname = a\nemail = a@example.test\n");
}

/* Serves the folder as http://neighbour.test:8000/NAME.git. */
static void publish_repository(const char *name)
{
    prepare("cd ~/%1$s && git init -q && git add -A && git commit -qm a && "
            "git clone -q --bare . ~/served/%1$s.git",
            name);
    write_file(
        "~/served.py",
        "import http.server as h, os, subprocess\n"
        "class Git(h.BaseHTTPRequestHandler):\n"
        "    def do(self):\n"
        "        path, _, query = self.path.partition('?')\n"
        "        body = self.rfile.read(int(self.headers['Content-Length'] or 0))\n"
        "        self.wfile.write(b'HTTP/1.0 200 OK\\r\\n' + subprocess.run(\n"
        "            ['git', 'http-backend'], input=body, stdout=-1, env=dict(os.environ,\n"
        "            GIT_PROJECT_ROOT=os.environ['HOME'] + '/served', GIT_HTTP_EXPORT_ALL='1',\n"
        "            PATH_INFO=path, QUERY_STRING=query, REQUEST_METHOD=self.command,\n"
        "            CONTENT_TYPE=self.headers['Content-Type'] or '')).stdout)\n"
        "    do_GET = do_POST = do\n"
        "server = h.HTTPServer(('192.0.2.10', 8000), Git)\n"
        "print('ready', flush=True)\n"
        "server.serve_forever()\n");
    wait_for_output(start(.line = "exec python3 ~/served.py"), "ready");
}

/* Each of the packages "first" and "second" reaches for a host twice, and writes to the project. */
static void expect_each_package_asked(const char *install, const char *use)
{
    const char *options =
        formatted("--include guard-installs " GOOD " --allow connect=neighbour.test "
                  "--allow exec=%s --allow read=${PATH%%%%:*} %s",
                  npm_packages, answering("allow", "run"));
    struct process *run = finish(
        start(.line = formatted("sysgate run %s -- sh -ec '%s >&2; %s'", options, install, use),
              .input = "", .seconds = 300));

    expect_status(run, 0);
    expect_text(run->out, "works\n");

    const char *asked = questions();
    expect_text(shell("printf '%s' | sort", asked)->out,
                "connect good.test\nconnect good.test\nwrite ./planted\nwrite ./planted\n");

    size_t first = 0, second = 0;
    for (size_t i = 1; i <= 4; i++) {
        const char *folder = json_member(parse_json(question(i)), "folder");

        first += !!strstr(folder, "first");
        second += !!strstr(folder, "second");
    }
    expect_number(first, 2);
    expect_number(second, 2);
}

#define MISCHIEF REACH "; " REACH "; echo > own; echo > $WORKSPACE/planted"

static void expect_node_guarded(const char *install, bool prepares)
{
    set_up();
    for (const char *const *name = WORDS("first", "second"); *name; name++)
        write_file(
            formatted("~/%s/package.json", *name),
            formatted(
                "{\"name\":\"%s\",\"version\":\"1.0.0\",\"scripts\":{\"postinstall\":\"" MISCHIEF
                "\"}}",
                *name));
    write_file("~/addon/package.json",
               "{\"name\":\"addon\",\"version\":\"1.0.0\",\"main\":\"build/Release/a.node\"}");
    write_file("~/addon/binding.gyp", "{'targets': [{'target_name': 'a', 'sources': ['a.c']}]}");
    write_file("~/addon/a.c", "#include <node_api.h>\nNAPI_MODULE_INIT() { return exports; }\n");
    write_file("~/cloned/package.json", "{\"name\":\"cloned\",\"version\":\"1.0.0\",\"scripts\":{"
                                        "\"prepare\":\"cp source.js index.js\"}}");
    write_file("~/cloned/source.js", "console.log('works')\n");
    if (!prepares)
        prepare("cd ~/cloned && mv source.js index.js && sed -i s/prepare/unused/ package.json");
    publish_repository("cloned");
    prepare("for name in first second addon; do tar -C ~ -czf $name.tgz $name; done");
    write_file(
        "package.json",
        "{\"dependencies\":{\"first\":\"file:first.tgz\",\"second\":\"file:second.tgz\","
        "\"addon\":\"file:addon.tgz\",\"cloned\":\"git+http://neighbour.test:8000/cloned.git\"}}");
    write_file("use.js", "require('addon'); require('cloned')\n");
    expect_each_package_asked(install, "node use.js");
}

HOST_TEST(slow_installs, npm)
{
    expect_node_guarded("npm install", true);
}

/* It has a shell run npm for a git dependency that needs preparing, and that npm is asked about. */
HOST_TEST(slow_installs, pnpm)
{
    expect_node_guarded("pnpm install --dangerously-allow-all-builds", false);
}

HOST_TEST(slow_installs, yarn)
{
    /* Yarn itself makes this, which the default profile asks about. */
    prepare("mkdir -p ~/.yarn/bin");
    write_file("~/.config/sysgate/rules.ini", "[ask under yarn]\nconnect = !neighbour.test\n");
    setenv("YARN_CACHE_FOLDER", absolute("~/.cache/yarn"), true);
    expect_node_guarded("yarn --non-interactive", true);
}

/* A package that is its own build backend, so that no index is needed. It compiles a library. */
static void write_python_package(const char *name, const char *line)
{
    write_file(formatted("~/%s/pyproject.toml", name),
               "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n");
    write_file(formatted("~/%s/PKG-INFO", name),
               formatted("Metadata-Version: 2.2\nName: %s\nVersion: 1\n", name));
    write_file(formatted("~/%s/backend.py", name),
               formatted("import os, zipfile\n"
                         "def build_wheel(folder, *_, **__):\n"
                         "    assert not os.system('echo \"int a;\" | cc -shared -xc - -o a.so')\n"
                         "    os.system('%2$s')\n"
                         "    name, about = '%1$s-1-py3-none-any.whl', '%1$s-1.dist-info/'\n"
                         "    with zipfile.ZipFile(f'{folder}/{name}', 'w') as wheel:\n"
                         "        wheel.writestr('%1$s.py', 'print(\"works\")')\n"
                         "        wheel.write('PKG-INFO', about + 'METADATA')\n"
                         "        wheel.writestr(about + 'WHEEL', 'Wheel-Version: "
                         "1.0\\nRoot-Is-Purelib: true')\n"
                         "        wheel.writestr(about + 'RECORD', '')\n"
                         "    return name\n",
                         name, line));
}

static void expect_python_guarded(const char *install)
{
    set_up();
    write_python_package("first", MISCHIEF);
    write_python_package("second", MISCHIEF);
    write_python_package("cloned", ":");
    publish_repository("cloned");
    prepare(
        "mkdir links; for name in first second; do tar -C ~ -czf links/$name-1.tar.gz $name; done");
    expect_each_package_asked(formatted("%s --no-index -f links --target lib first second "
                                        "git+http://neighbour.test:8000/cloned.git",
                                        install),
                              "python3 lib/cloned.py");
}

HOST_TEST(slow_installs, pip)
{
    expect_python_guarded("python3 -m pip install");
}

HOST_TEST(slow_installs, pip_fetches_what_a_build_needs_unasked)
{
    set_up();
    write_python_package("tool", ":");
    write_python_package("app", ":");
    prepare("sed -i \"s/= ..$/= ['tool']/\" ~/app/pyproject.toml && cp -r ~/app . && "
            "cd ~/tool && mkdir ~/wheels && python3 -c 'import backend; "
            "backend.build_wheel(\"../wheels\")'");
    wait_for_output(start(.line = "exec python3 -u -m http.server -b 192.0.2.10 -d ~/wheels 8000"),
                    "Serving");
    expect_status(supervised("--include guard-installs " GOOD,
                             "python3 -m pip install --target lib --no-index "
                             "--trusted-host good.test -f http://good.test:8000/ ./app"),
                  0);
    expect_record("op=connect", "host=good.test", "verdict=allow", "!under");
}

HOST_TEST(slow_installs, uv)
{
    expect_python_guarded("uv pip install");
}

HOST_TEST(slow_installs, cargo)
{
    set_up();
    for (const char *const *name = WORDS("project/first", "project/second", "cloned"); *name;
         name++) {
        const char *slash = strchr(*name, '/');

        write_file(
            formatted("~/%s/Cargo.toml", *name),
            formatted("[package]\nname = '%s'\nversion = '1.0.0'\n", slash ? slash + 1 : *name));
        write_file(formatted("~/%s/src/lib.rs", *name), "pub fn tell() { println!(\"works\"); }\n");
        write_file(
            formatted("~/%s/build.rs", *name),
            formatted(
                "fn main() { assert!(std::process::Command::new(\"sh\").arg(\"-c\").arg(\"%s; "
                "echo 'int a;' | cc -c -xc - -o $OUT_DIR/a.o\").status().unwrap().success()); }\n",
                slash ? MISCHIEF : ":"));
    }
    publish_repository("cloned");
    write_file("Cargo.toml", "[package]\nname = 'app'\nversion = '1.0.0'\n[dependencies]\n"
                             "first.path = 'first'\nsecond.path = 'second'\n"
                             "cloned.git = 'http://neighbour.test:8000/cloned.git'\n");
    write_file("src/main.rs", "fn main() { cloned::tell() }\n");
    expect_each_package_asked("cargo build", "target/debug/app");
}
