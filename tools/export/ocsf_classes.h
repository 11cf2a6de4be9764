/* Which class of OCSF event a record becomes, and which of that class's activities. */
#pragma once

#include "tools/export/ocsf_event.h"

/* The base class, if the record fits no other. */
const struct ocsf_mapping *ocsf_mapping_of(const struct entry *entry);
int ocsf_activity_of(const struct ocsf_event *event);
