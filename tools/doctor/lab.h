/* Runs doctor's trials under sysgate itself, in a temp folder that is removed afterwards. */
#pragma once

#include "base/error.h"
#include "tools/doctor/trials.h"

struct trial_result {
    int result; /* 0 if the call was both denied and allowed as it should be */
    struct error problem;
};

/* Fails if no run can be made at all. Changes the working directory and the environment. */
int lab_run(struct trial_result outcomes[TRIAL_COUNT], struct error *error);
