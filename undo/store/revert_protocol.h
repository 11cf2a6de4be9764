/*
 * What a supervisor and its reverter say to each other, as in helpers/message.h. The reverter is
 * the process that carries out --revert-on-failure. It has to change files, so it is not confined.
 *
 *     to it:    the version, the run's id, whether to be quiet, whether a key follows, the
 *               environment and the secrets to mask, each of those two as a list of strings
 *     to it:    the signing key, if any
 *     from it:  one field if the plan can be carried out, else none
 *     to it:    an empty message, once the run's log has ended
 *     from it:  a field for each line to be said
 */
#pragma once

#define REVERTER_NAME "sysgate-revert"
