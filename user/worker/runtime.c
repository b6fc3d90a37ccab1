#include "worker/runtime.h"

#include "tables/flat.h"
#include "worker/python.h"

void describe_runtime(struct elf_set *set, byte_vec *flat)
{
	struct runtime_description runtime = { 0 };

	flat_put(flat, &runtime, describe_python(set, &runtime) ? sizeof(runtime) : 0);
}
