/* Whether a file is an interpreter whose frames a walk can read, and how. */
#pragma once

#include "script/description.h"
#include "worker/elf_file.h"

/* Writes what tables/runtime.h reads. */
void describe_runtime(struct elf_set *set, byte_vec *flat);

/*
 * Each folder of user/languages/ has one. It knows its runtime by symbols, whatever the file is
 * called and whatever else is in it. For any other file it is false, and changes nothing.
 */
#define DECLARE_DESCRIBE(language, name) \
	bool describe_##name(struct elf_set *set, struct runtime_description *runtime);
FOR_EACH_LANGUAGE(DECLARE_DESCRIBE)

/* From a @text that begins like "3.1.2". */
void take_version(struct cursor text, struct runtime_description *runtime);

struct known_layout {
	u8 major, minor;
	const void *layout;
};

/* Gives @runtime the layout, of @size bytes, that its version has among @known, oldest first. */
enum runtime_refusal take_layout(struct runtime_description *runtime,
				 const struct known_layout *known, size_t count, size_t size);
