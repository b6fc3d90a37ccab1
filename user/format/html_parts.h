/*
 * The parts of a flame, for viewer/parts.js to read: a row of numbers for each column, in the form
 * of letters.h.
 *
 * Parts that differ only in their step are a group, and groups come in the order of their nodes:
 *
 *   group:  node, less that of the group before; place; timed or value
 *   place:  0 for the file and line of the culprit's node; or the line plus 1, and the file
 *   timed:  process; number of steps; for each the step, less the one before, and its value
 *
 * Without a timeline, groups of place 0 are left out: they are the rest of their node's value.
 */
#pragma once

#include "format/json_writer.h"
#include "model/flame.h"

/* Writes nothing if there are none. */
void html_write_parts(struct json_writer *json, const struct flame *flame, bool is_timed);
