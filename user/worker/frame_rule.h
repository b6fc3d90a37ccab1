/* The rule that fits a frame which was followed through its instructions. */
#pragma once

#include "decode/frame.h"
#include "unwind_row.h"

/* NO_RULE if the caller is out of sight, or a row cannot tell where it is. */
struct unwind_rule rule_of_frame(const struct frame *frame);

/* Whether the frame is being made a page at a time, by a loop that ends at REGISTER_PROBE_LIMIT. */
bool is_probing(const struct frame *frame);
/* As opposed to a pointer that just happens to be in that register. */
bool has_frame_pointer(const struct frame *frame);
