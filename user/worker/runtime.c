#include "worker/runtime.h"

#include "tables/flat.h"
#include "worker/hotspot.h"
#include "worker/python.h"
#include "worker/v8.h"

void describe_runtime(struct elf_set *set, byte_vec *flat)
{
	struct runtime_description runtime = { 0 };
	bool is_one = describe_python(set, &runtime) || describe_hotspot(set, &runtime) ||
		      describe_v8(set, &runtime);

	flat_put(flat, &runtime, is_one ? sizeof(runtime) : 0);
}
