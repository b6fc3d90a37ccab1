/*
 * Reads objects of the process, and reads ahead where they turn out to be neighbours, as frames on
 * a stack are. In the kernel a read of any size costs as much as all else that a frame does.
 */
#pragma once

#include "script/state.h"

/* No machine has smaller pages. A read that stays within one fails no more often for its size. */
#define SMALLEST_PAGE 4096ULL

/* A window that moves back still begins near enough to the members that follow an object's start.
 */
#define WINDOW_LEEWAY 128

static __always_inline __u64 at_most(__u64 value, __u64 limit)
{
	return value < limit ? value : limit;
}

static __always_inline __u64 rest_of_page(__u64 address)
{
	return -address % SMALLEST_PAGE;
}

/* Moves @window, in the direction in which it is going, so that it has the @size bytes. */
static __always_inline bool move_window(struct script_walk *walk, struct memory_window *window,
					__u64 address, __u64 size)
{
	__u64 start = address, end = address + size;

	if (window->start - address < WINDOW_REACH)
		start -= at_most(address % SMALLEST_PAGE & ~7ULL, WINDOW_REACH - WINDOW_LEEWAY);
	else if (address - window->start < 2 * WINDOW_REACH)
		end += at_most(rest_of_page(end), WINDOW_REACH - size);
	size = end - start;
	window->start = window->end = start;
	opaque(size);
	if (size > sizeof(window->words) || !script_read(walk, window->words, size, start))
		return false;
	window->end = end;
	return true;
}

/* The @size bytes at @address, which are LONGEST_TEXT at most; or NULL. */
static __always_inline const void *
read_through(struct script_walk *walk, struct memory_window *window, __u64 address, __u64 size)
{
	bool is_within = address >= window->start && address < window->end &&
			 size <= window->end - address && (address - window->start) % 8 == 0 &&
			 address - window->start < WINDOW_REACH;

	if (!is_within && !move_window(walk, window, address, size))
		return NULL;
	return &window->words[(address - window->start) % WINDOW_REACH / 8];
}
