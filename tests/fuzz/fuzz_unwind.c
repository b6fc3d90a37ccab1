/* Registers and a stack, then an ELF file: its unwind information is compiled and walked by. */
#include "tables.h"

void fuzz_one(struct cursor input)
{
	struct cursor scene = cursor_slice(&input, SCENE_SIZE);
	AUTO_TABLES struct tables tables = { 0 };

	make_unwind_tables(&tables, input);
	read_unwind_tables(&tables, scene);
}

void fuzz_write_seeds(struct seeds *seeds)
{
	vec_for_each(sample, &seeds->samples) {
		AUTO_BYTES byte_vec seed = { 0 };

		put_scene(&seed);
		vec_append(&seed, sample->items, sample->len);
		seeds_add(seeds, seed.items, seed.len);
	}
}
