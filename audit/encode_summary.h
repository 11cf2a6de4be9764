/* Masks the summary of a start or end record, and fits it into the line. */
#pragma once

#include "audit/encode.h"

void encode_summary(struct encoder *encoder, const struct mask *mask, const struct record *record);
