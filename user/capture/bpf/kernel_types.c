#include "capture/bpf/kernel_types.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <sys/mman.h>

#include "base/interner.h"
#include "base/io.h"
#include "capture/preflight.h"

/* What follows this in one of our names tells the layouts of different kernels apart. */
#define FLAVOUR "___"

static void btf_free(struct btf **btf)
{
	btf__free(*btf);
}

static bool may_be_relocated(const struct btf_type *type)
{
	return type->name_off &&
	       (btf_is_composite(type) || btf_is_any_enum(type) || btf_is_typedef(type));
}

static void find_our_names(struct interner *names, struct cursor elf)
{
	struct bpf_object *object = bpf_object__open_mem(elf.at, cursor_left(&elf), NULL);
	const struct btf *ours = object ? bpf_object__btf(object) : NULL;

	for (u32 id = 1; ours && id < btf__type_cnt(ours); id++) {
		const struct btf_type *type = btf__type_by_id(ours, id);
		const char *name = btf__name_by_offset(ours, type->name_off);
		const char *flavour = strstr(name, FLAVOUR);

		if (may_be_relocated(type))
			intern_n(names, name, flavour ? (size_t)(flavour - name) : strlen(name));
	}
	bpf_object__close(object);
}

/*
 * Has the types that the copy @type holds copied in their turn, and gives them their new ids: their
 * places in @kept. What a pointer leads to matters to no relocation, so that becomes void.
 */
static void keep_parts(struct table *kept, const struct btf *kernel, struct btf_type *type)
{
	if (btf_is_composite(type)) {
		for (int i = 0; i < btf_vlen(type); i++)
			btf_members(type)[i].type =
				table_intern(kept, &btf_members(type)[i].type, NULL);
	} else if (btf_is_array(type)) {
		btf_array(type)->type = table_intern(kept, &btf_array(type)->type, NULL);
		btf_array(type)->index_type =
			table_intern(kept, &btf_array(type)->index_type, NULL);
	} else if (btf_is_typedef(type) || btf_is_mod(type)) {
		type->type = btf_is_func_proto(btf__type_by_id(kernel, type->type))
				     ? 0
				     : table_intern(kept, &type->type, NULL);
	} else if (btf_is_ptr(type)) {
		type->type = 0;
	}
}

static bool copy_types(struct btf *extract, const struct btf *kernel, const struct interner *names)
{
	CLEANUP(table_deinit) struct table kept = SET_OF(u32);

	table_intern(&kept, &(u32){ 0 }, NULL); /* void */
	for (u32 id = 1, count = btf__type_cnt(kernel); id < count; id++) {
		const struct btf_type *type = btf__type_by_id(kernel, id);

		if (may_be_relocated(type) &&
		    is_interned(names, btf__name_by_offset(kernel, type->name_off)))
			table_intern(&kept, &id, NULL);
	}
	for (u32 id = 1; id < kept.len; id++) {
		if (btf__add_type(extract, kernel,
				  btf__type_by_id(kernel, *(u32 *)table_at(&kept, id))) < 0)
			return false;
		keep_parts(&kept, kernel, (struct btf_type *)btf__type_by_id(extract, id));
	}
	return kept.len > 1;
}

static bool make_extract(struct cursor elf, byte_vec *bytes)
{
	CLEANUP(btf_free) struct btf *kernel = btf__parse_raw(BTF_PATH);
	CLEANUP(btf_free) struct btf *extract = btf__new_empty();
	CLEANUP(interner_deinit) struct interner names;
	const void *raw;
	u32 size;

	interner_init(&names);
	find_our_names(&names, elf);
	if (!kernel || !extract || !copy_types(extract, kernel, &names))
		return false;
	raw = btf__raw_data(extract, &size);
	if (raw)
		vec_append(bytes, raw, size);
	return raw != NULL;
}

static bool get_extract(struct cache *cache, struct cursor elf, byte_vec *bytes)
{
	struct cache_key key;

	/* Without a cache, reading the kernel's types twice would cost about what it saves. */
	if (!cache || !cache_key_of_boot(&key, 0))
		return false;
	if (cache_load(cache, &key, CACHE_TYPES, bytes))
		return true;
	bytes->len = 0;
	if (!make_extract(elf, bytes))
		return false;
	cache_store(cache, &key, CACHE_TYPES, BTF_PATH, bytes);
	return true;
}

int kernel_types_open(struct cache *cache, struct cursor elf)
{
	AUTO_BYTES byte_vec bytes = { 0 };
	AUTO_CLOSE int fd = -1;

	if (get_extract(cache, elf, &bytes))
		fd = memfd_create("kernel types", MFD_CLOEXEC);
	return fd >= 0 && write_all(fd, bytes.items, bytes.len) ? take_fd(&fd) : -1;
}
