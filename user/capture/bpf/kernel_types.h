/*
 * The little of the kernel's BTF that our BPF programs need, as a BTF file of its own: the types
 * that they name, and the ids of their tracepoints.
 *
 * For those libbpf would read all of it, and search it once for each of our types. That is a third
 * of the CPU time of a short run, and half of its memory.
 */
#pragma once

#include <bpf/libbpf.h>

#include "files/cache.h"

struct kernel_types {
	struct btf *extract;
	int fd;
	int handler; /* of libbpf's, for the programs at tracepoints */
};

/*
 * For the BPF object in @elf, from the cache or made now. Only one may exist at a time, and it must
 * stay in place for longer than the objects do. _deinit is safe on zeroes and after a failure.
 */
struct error *kernel_types_init(struct kernel_types *types, struct cache *cache, struct cursor elf);
void kernel_types_deinit(struct kernel_types *types);

/* The caller frees it. For btf_custom_path, to open an object with. */
char *kernel_types_path(const struct kernel_types *types);
/* For such an object, before it is loaded. */
void kernel_types_serve(const struct kernel_types *types, struct bpf_object *object);
