/* Prints a stack in a line or two, root first, leaving out the frames that say least. */
#pragma once

#include "format/page.h"
#include "model/view.h"

/* Starts at the page's column, with @root for the first label, and does not end the last line. */
void call_path_put(struct page *page, const struct view *view, const struct view_sample *whole,
		   const char *root);
