/* Makes flat tables as a worker does, and reads them as the privileged process does. */
#pragma once

#include "fuzz.h"
#include "records.h"
#include "symbol/kallsyms.h"
#include "tables/request.h"

/* What a worker answers to each enum request_type. */
struct tables {
	byte_vec answers[REQUEST_UNITS + 1];
};

void tables_deinit(struct tables *tables);
#define AUTO_TABLES CLEANUP(tables_deinit)

/* The unwind table, and the full rule of the first row that needs one. */
void make_unwind_tables(struct tables *tables, struct cursor elf_file);
void describe_file(struct cursor elf_file);
void copy_as_debug_file(struct cursor elf_file);
/* The symbol index, and its units. */
void make_symbol_tables(struct tables *tables, struct cursor elf_file);

/* Walks from each row. @scene has the registers, and then the stack. */
void read_unwind_tables(const struct tables *tables, struct cursor scene);
/* Names addresses at the edges of everything in them, and searches for functions. */
void read_symbol_tables(const struct tables *tables);
void read_kallsyms(const struct kallsyms *list);

#define SCENE_SIZE (sizeof(struct handover) + 336)
/* One in which walks get far. */
void put_scene(byte_vec *seed);
