/*
 * Each fuzz_*.c is a libFuzzer program, which defines the first two functions here.
 *
 * `fuzz_NAME --seeds FOLDER SAMPLE...` writes its first inputs, where the samples are ELF files.
 */
#pragma once

#include <assert.h>

#include "base/error.h"
#include "base/io.h"

struct seeds {
	const char *folder;
	VEC(byte_vec) samples;
	u32 count;
};

void fuzz_one(struct cursor input);
void fuzz_write_seeds(struct seeds *seeds);

void seeds_add(struct seeds *seeds, const void *bytes, size_t size);

/* Frees @error, which has to say something. Returns whether there was none. */
bool succeeded(struct error *error);

/* A copy without spare room, so that ASan sees a read past its end. */
static inline byte_vec exact_copy(struct cursor bytes)
{
	size_t size = cursor_left(&bytes);

	return (byte_vec){ must_memdup(bytes.at, size), size, size };
}
