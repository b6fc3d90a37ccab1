/* The colours of an SVG, as 0xRRGGBB. The picture notes which it uses, for its legend. */
#pragma once

#include "format/svg_picture.h"

enum paint {
	PAINT_USER,
	PAINT_INLINED,
	PAINT_KERNEL,
	PAINT_JIT,
	PAINT_SCRIPT,
	PAINT_BLOCKED,
	PAINT_ROOT,
	PAINT_FLAW,
	PAINT_NEW,
	PAINT_GROWN,
	PAINT_SAME,
	PAINT_SHRUNK,
	PAINT_GONE,
	PAINT_MERGED,
	PAINTS,
};

u32 use_paint(struct picture *picture, enum paint paint, size_t shade);
u32 colour_of(struct picture *picture, u32 node);
/* NULL if the picture has not used it. */
const char *legend_of(const struct picture *picture, enum paint paint);
