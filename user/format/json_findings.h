/* The members of a profile's JSON that tell of time and of single waits. */
#pragma once

#include "format/json_writer.h"
#include "model/ranking.h"

/* Each writes nothing where the profile does not have that. */
void json_write_history(struct json_writer *json, struct view *view, const struct ranking *ranking);
void json_write_waits(struct json_writer *json, struct view *view);
