/*
 * Which frames an SVG has, and where.
 *
 * In a comparison a frame is as wide as both sides together. Unlike either side alone, that
 * leaves room for the code that was added and for the code that was removed.
 */
#pragma once

#include "format/page.h"
#include "model/comparison.h"
#include "model/flame.h"

/* In pixels. */
#define WIDTH	    1200
#define MARGIN	    16
#define GRAPH_WIDTH (WIDTH - 2 * MARGIN)
#define THINNEST    1.0

/* What the picture needs to know of a node of the flame. */
struct place {
	double x, next_x; /* its own left edge, and that of its next child */
	double merged_width;
	u64 blocked;
	u32 merged; /* how many of its children are not drawn */
	bool drawn;
};

struct picture {
	struct view *views;
	const struct comparison *comparison; /* NULL for a single profile */
	struct flame flame;
	struct page page; /* for its stream and its strings */
	struct place *places;
	double pixels[SIDES]; /* for each unit of a column */
	u32 rows, most_rows;
	int bottom;
	u32 used_paints; /* a bit for each */
};

void picture_init(struct picture *picture, FILE *out, struct view *views,
		  const struct comparison *comparison);
void picture_deinit(struct picture *picture);

static inline double width_of(const struct picture *picture, u32 node)
{
	double width = 0;

	for (size_t column = 0; column < picture->flame.columns; column++)
		width += (double)flame_total(&picture->flame, node, column) *
			 picture->pixels[column];
	return width;
}

static inline const char *name_of(const struct picture *picture, u32 node)
{
	return node == FLAME_TOP
		       ? "all"
		       : flame_string(&picture->flame, flame_frame_of(&picture->flame, node)->text);
}

static inline const u64 *sides_of(const struct picture *picture, u32 node)
{
	return &picture->flame.totals[(size_t)node * SIDES];
}
