/* Small disks for a test to fill. They are mounted in a namespace of the test's own. */
#pragma once

#include "tests/e2e/harness.h"

/* In place of SUITE. An ordinary user can mount only inside the namespaces of an isolated one. */
#define DISK_SUITE(name) TestSuite(name, .init = harness_set_up_isolated, .fini = disks_tear_down)
void disks_tear_down(void);

/* Mounts an empty tmpfs on the folder, with options such as "size=8m". */
void mount_disk(const char *folder, const char *options);
/* Makes such a disk the workspace; `with_state`, it holds the state folder too. */
void work_on_disk(const char *options, bool with_state);
/* Fills the disk of the file to its last byte. */
void fill_disk(const char *file);
/* On the disk of the current directory. */
long free_kilobytes(void);
