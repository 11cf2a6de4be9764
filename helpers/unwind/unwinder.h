/*
 * The unwinder, a process of its own. Unwind tables are small programs that the traced process
 * wrote, and libunwind is not made to withstand them. So it runs where a crash costs the rest of
 * one trace, and where it can open nothing and reach no one but the supervisor.
 */
#pragma once

/* The whole of that process. Returns its exit status. */
int unwinder_main(void);
