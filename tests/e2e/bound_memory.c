/* Root looks from outside into every process of a run, and into the keeper. */
#include "tests/e2e/harness.h"

#define VALUE "Zq81dummyDUMMY7w2x"

SUITE(root_bound_memory);

static const char search[] =
    "import re, sys\n"
    "def holds(pid):\n"
    "    memory = open(f'/proc/{pid}/mem', 'rb', 0)\n"
    "    for start, end in re.findall(r'(\\w+)-(\\w+) rw', open(f'/proc/{pid}/maps').read()):\n"
    "        start, end = int(start, 16), int(end, 16)\n"
    "        if end - start < 1 << 26 and memory.seek(start):\n"
    "            if re.search(b'" VALUE "', memory.read(end - start)): return True\n"
    "    return False\n"
    "def visit(pid):\n"
    "    print(open(f'/proc/{pid}/comm').read().strip(), holds(pid))\n"
    "    for child in open(f'/proc/{pid}/task/{pid}/children').read().split(): visit(child)\n"
    "visit(sys.argv[1])\n";

Test(root_bound_memory, only_the_supervisor_has_the_values)
{
    require("root");
    setenv("API_TOKEN", VALUE "1", true);
    write_file("~/.npmrc", "//a.test/:_authToken=" VALUE "2\n");
    write_file("~/search.py", search);

    struct process *run = start(.line = "exec sysgate run --secret 'env=API_TOKEN -> a.test' "
                                        "--secret file=~/.npmrc -- sh -c 'echo ready; read go'");
    wait_for_output(run, "ready");

    const char *found = shell("python3 ~/search.py %d", run->pid)->out;
    expect_contains(found, "sysgate True\n");
    expect_contains(found, "sh False\n");
    /* A sanitizer has a heap of its own, which keeps what is freed. */
    if (!*sanitizer())
        expect_contains(found, "sysgate-keeper False\n");
}
