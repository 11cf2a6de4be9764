/*
 * What a step of a call can report besides success and an errno. A detour is negative, so it passes
 * up through the steps as a failure would; but the call is not over, and no program ever sees one.
 */
#pragma once

enum detour {
    /* The names lock has been let go, so whatever was resolved under it must be resolved again. */
    DETOUR_AGAIN = -4096, /* the kernel's errors end at -4095 */
    /* The gate has a question, which cannot be put while the names lock is held. */
    DETOUR_ASK = -4097,
    /* Undo cannot save what the change would destroy. Nothing has been noted as lost. */
    DETOUR_UNSAVED = -4098,
};
