#include "worker/runtime.h"

#include "tables/flat.h"

#define DESCRIBES(language, name) describe_##name(set, &runtime) ||

void describe_runtime(struct elf_set *set, byte_vec *flat)
{
	struct runtime_description runtime = { 0 };
	bool is_one = FOR_EACH_LANGUAGE(DESCRIBES) false;

	flat_put(flat, &runtime, is_one ? sizeof(runtime) : 0);
}

void take_version(struct cursor text, struct runtime_description *runtime)
{
	u8 *const numbers[] = { &runtime->major, &runtime->minor, &runtime->patch };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		for (u8 digit; (digit = cursor_u8(&text) - '0') < 10;)
			*numbers[i] = *numbers[i] * 10 + digit;
	runtime->knows_patch = true;
}

enum runtime_refusal take_layout(struct runtime_description *runtime,
				 const struct known_layout *known, size_t count, size_t size)
{
	for (size_t i = 0; i < count; i++) {
		if (known[i].major == runtime->major && known[i].minor == runtime->minor) {
			memcpy(runtime->layout, known[i].layout, size);
			return RUNTIME_IS_READ;
		}
	}
	return is_before(runtime, known->major, known->minor) ? RUNTIME_TOO_OLD : RUNTIME_TOO_NEW;
}
