/*
 * Reads objects of the process, and reads ahead where they turn out to be neighbours, as frames on
 * a stack are. In the kernel a read of any size costs as much as all else that a frame does.
 */
#pragma once

#include "script/state.h"

/* A window that moves back keeps so much room for the members of the object that it goes to. */
#define WINDOW_LEEWAY	  128
#define USUAL_TEXT_OBJECT 112

static __always_inline __u64 rest_of_page(__u64 address)
{
	return -address % SMALLEST_PAGE;
}

/* Moves @window, in the direction in which it is going, so that it has the @size bytes. */
SCRIPT_SUBPROGRAM bool move_window(struct script_walk *walk, struct memory_window *window,
				   __u64 address, __u64 size)
{
	__u64 start = address, end = address + size;

	if (!walk || !window)
		return false;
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

/* Has the @size bytes at @address in @window. They are LONGEST_TEXT at most. */
static __always_inline bool bring_into(struct script_walk *walk, struct memory_window *window,
				       __u64 address, __u64 size)
{
	__u64 offset = address - window->start;

	/* One test for two: that it begins at a word, and within reach. */
	return (!(offset & ~(WINDOW_REACH - 8)) && offset + size <= window->end - window->start) ||
	       move_window(walk, window, address, size);
}

static __always_inline const void *in_window(const struct memory_window *window, __u64 address)
{
	return &window->words[(address - window->start) % WINDOW_REACH / 8];
}

/* The start of the object at @address, or NULL. */
static __always_inline const union object_copy *
read_through(struct script_walk *walk, struct memory_window *window, __u64 address, __u64 size)
{
	return bring_into(walk, window, address, size) ? in_window(window, address) : NULL;
}

/* The same, with what follows it: with most texts, their object's header and their end. */
static __always_inline const union object_copy *
read_text_object(struct script_walk *walk, struct memory_window *window, __u64 address, __u64 size)
{
	if (size < USUAL_TEXT_OBJECT)
		size += at_most(rest_of_page(address + size), USUAL_TEXT_OBJECT - size);
	return read_through(walk, window, address, size);
}

/* Of @size bytes that have been brought into @window. */
SCRIPT_SUBPROGRAM __u64 hash_in_window(const struct memory_window *window, __u64 address,
				       __u32 size)
{
	const __u64 *words;
	__u64 hash = size, whole = size / 8;

	if (!window || size > LONGEST_TEXT)
		return 0;
	words = in_window(window, address);
	if (size % 8)
		hash = mix(hash, words[whole] << (64 - 8 * (size % 8)));
	opaque(whole);
	for (__u32 i = 0; i < LONGEST_TEXT / 8 && i != whole; i++)
		hash = mix(hash, words[i]);
	return hash;
}
