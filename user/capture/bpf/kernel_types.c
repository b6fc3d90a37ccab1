#include "capture/bpf/kernel_types.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/interner.h"
#include "base/io.h"
#include "base/prefix.h"
#include "capture/preflight.h"

/* What follows this in one of our names tells the layouts of different kernels apart. */
#define FLAVOUR "___"

#define TRACEPOINT_SECTION "tp_btf/"
#define TRACEPOINT_TYPE	   "btf_trace_"
/* The extract ends in this enum, which has the kernel's id of each of those types. */
#define TRACEPOINT_IDS "tracepoint_ids"

static void btf_free(struct btf **btf)
{
	btf__free(*btf);
}

static bool may_be_relocated(const struct btf_type *type)
{
	return type->name_off &&
	       (btf_is_composite(type) || btf_is_any_enum(type) || btf_is_typedef(type));
}

static bool is_at_tracepoint(const struct bpf_program *program)
{
	return starts_with(bpf_program__section_name(program), TRACEPOINT_SECTION);
}

/* The caller frees it. */
static char *type_of_tracepoint(const struct bpf_program *program)
{
	return must_asprintf(TRACEPOINT_TYPE "%s",
			     bpf_program__section_name(program) + strlen(TRACEPOINT_SECTION));
}

static void find_our_names(struct interner *names, struct cursor elf)
{
	struct bpf_object *object = bpf_object__open_mem(elf.at, cursor_left(&elf), NULL);
	const struct btf *ours = object ? bpf_object__btf(object) : NULL;
	struct bpf_program *program;

	if (!ours)
		return;
	bpf_object__for_each_program(program, object) {
		AUTO_FREE char *name =
			is_at_tracepoint(program) ? type_of_tracepoint(program) : NULL;

		if (name)
			intern(names, name);
	}
	for (u32 id = 1; id < btf__type_cnt(ours); id++) {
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

static bool add_tracepoint_ids(struct btf *extract, const struct btf *kernel,
			       const struct table *kept)
{
	if (btf__add_enum(extract, TRACEPOINT_IDS, sizeof(u32)) < 0)
		return false;
	for (u32 i = 1; i < kept->len; i++) {
		u32 id = *(u32 *)table_at(kept, i);
		const char *name =
			btf__name_by_offset(kernel, btf__type_by_id(kernel, id)->name_off);

		if (starts_with(name, TRACEPOINT_TYPE) && btf__add_enum_value(extract, name, id))
			return false;
	}
	return true;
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
	return add_tracepoint_ids(extract, kernel, &kept);
}

/* Linux 6.16 lets the file be mapped, which spares one of two copies of some megabytes. */
static struct btf *read_kernels_types(void)
{
	AUTO_CLOSE int fd = open(BTF_PATH, O_RDONLY | O_CLOEXEC);
	struct stat status;
	struct btf *kernel;
	void *bytes = fstat(fd, &status)
			      ? MAP_FAILED
			      : mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (bytes == MAP_FAILED)
		return btf__parse_raw(BTF_PATH);
	kernel = btf__new(bytes, status.st_size);
	munmap(bytes, status.st_size);
	return kernel;
}

static bool make_extract(struct cursor elf, byte_vec *bytes)
{
	CLEANUP(btf_free) struct btf *kernel = read_kernels_types();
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

	if (!cache_key_of_boot(&key, 0))
		cache = NULL;
	if (cache_load(cache, &key, CACHE_TYPES, bytes))
		return true;
	bytes->len = 0;
	if (!make_extract(elf, bytes))
		return false;
	cache_store(cache, &key, CACHE_TYPES, BTF_PATH, bytes);
	return true;
}

static int set_tracepoint(struct bpf_program *program, struct bpf_prog_load_opts *options,
			  long cookie)
{
	const struct btf *extract = ((const struct kernel_types *)cookie)->extract;
	const struct btf_type *ids = btf__type_by_id(extract, btf__type_cnt(extract) - 1);
	AUTO_FREE char *name = type_of_tracepoint(program);

	options->attach_prog_fd = 0;
	for (int i = 0; btf_is_enum(ids) && i < btf_vlen(ids); i++)
		if (!strcmp(btf__name_by_offset(extract, btf_enum(ids)[i].name_off), name))
			options->attach_btf_id = btf_enum(ids)[i].val;
	return options->attach_btf_id ? 0 : -ESRCH;
}

static int attach_to_tracepoint(const struct bpf_program *program, long cookie,
				struct bpf_link **link)
{
	(void)cookie;
	*link = bpf_program__attach_trace(program);
	return *link ? 0 : -errno;
}

struct error *kernel_types_init(struct kernel_types *types, struct cache *cache, struct cursor elf)
{
	LIBBPF_OPTS(libbpf_prog_handler_opts, handler, .cookie = (long)types,
		    .prog_prepare_load_fn = set_tracepoint, .prog_attach_fn = attach_to_tracepoint);
	AUTO_BYTES byte_vec bytes = { 0 };

	types->extract = get_extract(cache, elf, &bytes) ? btf__new(bytes.items, bytes.len) : NULL;
	if (!types->extract)
		return error_errno("cannot read the kernel's types in " BTF_PATH);
	types->handler = libbpf_register_prog_handler(TRACEPOINT_SECTION, BPF_PROG_TYPE_TRACING,
						      BPF_TRACE_RAW_TP, &handler);
	types->fd = memfd_create("kernel types", MFD_CLOEXEC);
	if (types->handler < 0 || types->fd < 0 || !write_all(types->fd, bytes.items, bytes.len))
		return error_errno("cannot give libbpf the kernel's types");
	return NULL;
}

void kernel_types_deinit(struct kernel_types *types)
{
	if (!types->extract)
		return;
	libbpf_unregister_prog_handler(types->handler);
	close(types->fd);
	btf__free(types->extract);
}

char *kernel_types_path(const struct kernel_types *types)
{
	return must_asprintf("/proc/self/fd/%d", types->fd);
}

/* libbpf leaves the kernel's BTF alone if it takes the target for a program. We set that right. */
void kernel_types_serve(const struct kernel_types *types, struct bpf_object *object)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object)
		if (is_at_tracepoint(program))
			bpf_program__set_attach_target(program, types->fd, NULL);
}
