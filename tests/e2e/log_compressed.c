/* Logs that were compressed for keeping. */
#include "tests/e2e/harness.h"

SUITE(log_compressed);

Test(log_compressed, a_gzipped_log_reads_as_the_plain_one_does)
{
    supervised("--log log", "cat ~/outside/file; for i in $(seq 400); do : < /dev/null; done");
    prepare("gzip -k log");

    for (const char *const *verb = WORDS("verify", "log", "export --format csv"); *verb; verb++)
        expect_text(shell("sysgate %s log.gz", *verb)->out, shell("sysgate %s log", *verb)->out);
    expect_status(sysgate("verify", "log.gz"), 0);
    expect_contains(sysgate("report", "log.gz")->out, "outside/file");
}

Test(log_compressed, damage_is_still_found)
{
    supervised("--log log", "true");
    prepare("sed 3d log | gzip > dropped.gz; gzip < log | head -c -100 > cut.gz\n"
            "{ gzip < log | head -c -8; echo 1234567; } > spoiled.gz");

    expect_status(sysgate("verify", "dropped.gz"), 1);
    expect_status(sysgate("verify", "cut.gz"), 2);
    expect_status(sysgate("verify", "spoiled.gz"), 125);
}

Test(log_compressed, another_compression_is_named_and_not_called_altered)
{
    write_file("log.zst", "\x28\xb5\x2f\xfd\x04");
    struct process *verify = sysgate("verify", "log.zst");

    expect_status(verify, 125);
    expect_contains(verify->err, "is compressed; give it as <(zstdcat FILE)");
}
