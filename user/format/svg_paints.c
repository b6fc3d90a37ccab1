#include "format/svg_paints.h"

#include <math.h>

#include "base/hash.h"

#define SHADES 4

/* All are light enough for dark text. A paint with one shade has only the first. */
static const struct {
	const char *legend;
	u32 shades[SHADES];
} paints[PAINTS] = {
	[PAINT_USER] = { "user", { 0xf9b872, 0xf7a862, 0xfbc784, 0xf59c66 } },
	[PAINT_INLINED] = { "inlined", { 0xfce7a2, 0xfadf8c, 0xfdecb4, 0xf8e197 } },
	[PAINT_KERNEL] = { "kernel", { 0xc5b0f2, 0xb8a1ed, 0xd0bff5, 0xc3a5e8 } },
	[PAINT_JIT] = { "JIT", { 0x97d9a0, 0x86d094, 0xa9e0ae, 0x8dd6ac } },
	[PAINT_SCRIPT] = { "script", { 0xc6e07a, 0xbbd968, 0xd0e68e, 0xb3dc7c } },
	[PAINT_BLOCKED] = { "blocked", { 0x93c5f0 } },
	[PAINT_ROOT] = { "process", { 0xc6ced8 } },
	[PAINT_FLAW] = { "lost or incomplete", { 0xf2a3b3 } },
	[PAINT_NEW] = { "new", { 0xf2665c } },
	[PAINT_GROWN] = { "grew", { 0xfad2cd, 0xf8b7b0, 0xf69c93, 0xf48278 } },
	[PAINT_SAME] = { "no clear change", { 0xdde1e6 } },
	[PAINT_SHRUNK] = { "shrank", { 0xcde2fa, 0xb1d1f7, 0x95c0f4, 0x7ab0f1 } },
	[PAINT_GONE] = { "removed", { 0x5a9cee } },
	[PAINT_MERGED] = { "not drawn", { 0xa9b1bb } },
};

u32 use_paint(struct picture *picture, enum paint paint, size_t shade)
{
	picture->used_paints |= 1U << paint;
	return paints[paint].shades[shade] ?: paints[paint].shades[0];
}

/* A name has the same shade in every picture. */
static u32 colour_by_kind(struct picture *picture, u32 node)
{
	static const enum paint by_kind[] = {
		[LABEL_USER] = PAINT_USER,   [LABEL_KERNEL] = PAINT_KERNEL,
		[LABEL_JIT] = PAINT_JIT,     [LABEL_ROOT] = PAINT_ROOT,
		[LABEL_MARKER] = PAINT_FLAW, [LABEL_DELIMITER] = PAINT_ROOT,
		[LABEL_LOST] = PAINT_FLAW,   [LABEL_WAKER] = PAINT_BLOCKED,
	};
	const struct flame_frame *frame = flame_frame_of(&picture->flame, node);
	const char *name = name_of(picture, node);
	enum paint paint = frame->inlined ? PAINT_INLINED : by_kind[frame->kind];

	if (node == FLAME_TOP)
		paint = PAINT_ROOT;
	else if (flame_marked_state(&picture->flame, node) != STATE_RUNNING)
		paint = PAINT_BLOCKED;
	else if (frame->language)
		paint = PAINT_SCRIPT;
	return use_paint(picture, paint, XXH3_64bits(name, strlen(name)) % SHADES);
}

static u32 colour_by_change(struct picture *picture, u32 node)
{
	static const double shade_starts[SHADES] = { 1.02, 1.15, 1.4, 2 };
	const u64 *values = sides_of(picture, node);
	double before = comparison_scaled(picture->comparison, BEFORE, values[BEFORE]);
	double after = comparison_scaled(picture->comparison, AFTER, values[AFTER]);
	size_t shades = 0;

	if (comparison_is_noise(picture->comparison, values))
		return use_paint(picture, PAINT_SAME, 0);
	if (!values[BEFORE] || !values[AFTER])
		return use_paint(picture, values[BEFORE] ? PAINT_GONE : PAINT_NEW, 0);
	while (shades < SHADES && fmax(before, after) >= shade_starts[shades] * fmin(before, after))
		shades++;
	if (!shades)
		return use_paint(picture, PAINT_SAME, 0);
	return use_paint(picture, after > before ? PAINT_GROWN : PAINT_SHRUNK, shades - 1);
}

u32 colour_of(struct picture *picture, u32 node)
{
	return picture->comparison ? colour_by_change(picture, node)
				   : colour_by_kind(picture, node);
}

const char *legend_of(const struct picture *picture, enum paint paint)
{
	return picture->used_paints & 1U << paint ? paints[paint].legend : NULL;
}
