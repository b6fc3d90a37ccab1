/* The look of `profile top`: a browser with its header and its footer. */
#pragma once

#include "top/browser.h"
#include "top/sheet.h"

/* A whole screen. @scroll, the table's first visible line, moves to keep the cursor in sight. */
void draw_screen(struct sheet *sheet, const struct browser *browser, size_t height, size_t *scroll);
/* The header and the first @rows rows, for a pipe. */
void draw_table(struct sheet *sheet, const struct browser *browser, size_t rows);
