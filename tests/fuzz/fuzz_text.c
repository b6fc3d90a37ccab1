/* Text, which is taken for a perf map, for each of the files in /proc, and for a cgroup's path. */
#include "../unit/made_elf.h"
#include "model/cgroup_owner.h"
#include "process/procfs.h"
#include "runtime/perf_map/map.h"
#include "tables.h"

static const char *latest_name(const struct perf_map *map, u64 address)
{
	const char *name = NULL;

	vec_for_each(entry, &map->entries) {
		const char *next = map->text.items + entry->name;

		if (address < entry->start || address >= entry->end)
			continue;
		if (map->must_agree && name && strcmp(name, next) != 0)
			return "[unknown]";
		name = next;
	}
	return name && *name ? name : "[unknown]";
}

static void check_perf_map(const struct perf_map *map)
{
	CLEANUP(names_deinit) struct names names = { 0 };
	dated_addresses addresses = { 0 };
	struct inquiry inquiry;

	for (size_t i = 0; i < MIN(map->entries.len, 16); i++) {
		vec_push(&addresses, { map->entries.items[i].start });
		vec_push(&addresses, { map->entries.items[i].end });
	}
	inquiry = inquiry_begin(&addresses, &names);
	perf_map_answer(map, &inquiry);
	inquiry_end(&inquiry);
	assert(names.frames.len == addresses.len);
	for (size_t i = 0; i < addresses.len; i++)
		assert(!strcmp(names.frames.items[i].name,
			       latest_name(map, addresses.items[i].address)));
	vec_deinit(&addresses);
}

static void read_perf_map(struct cursor text)
{
	CLEANUP(perf_map_deinit) struct perf_map map = { .fd = -1 };

	perf_map_parse(&map, text);
	check_perf_map(&map);
	map.must_agree = true;
	check_perf_map(&map);
}

static void read_growing_perf_map(struct cursor text)
{
	struct cursor half = cursor_slice(&text, cursor_left(&text) / 2);
	struct map_place place = { .root_fd = -1, .folder_fd = -1, .uid = geteuid() };
	CLEANUP(perf_map_deinit)
	struct perf_map map = { .fd = file_in_memory(half.at, cursor_left(&half)) };

	perf_map_update(&map, &place, SIZE_MAX);
	write_all(map.fd, text.at, cursor_left(&text));
	perf_map_update(&map, &place, SIZE_MAX);
	check_perf_map(&map);
}

static void read_maps(struct cursor text)
{
	struct address_space *space = procfs_parse_maps(text);
	u64 end = 0;

	vec_for_each(mapping, &space->mappings) {
		assert(mapping->start >= end && mapping->start < mapping->end);
		assert(address_space_find(space, mapping->end - 1) == mapping);
		end = mapping->end;
	}
	address_space_put(space);
}

static void read_kernel_symbols(struct cursor text)
{
	FILE *file = fmemopen((void *)text.at, cursor_left(&text), "r");
	CLEANUP(kallsyms_deinit) struct kallsyms list = { 0 };

	kallsyms_parse(&list, file);
	if (file)
		fclose(file);
	for (size_t i = 1; i < list.symbols.len; i++)
		assert(list.symbols.items[i - 1].start < list.symbols.items[i].start);
	read_kallsyms(&list);
}

static void read_cgroup(struct cursor text)
{
	AUTO_FREE char *path = strndup((const char *)text.at, cursor_left(&text));
	AUTO_FREE char *container = cgroup_container_id(path);
	AUTO_FREE char *unit = cgroup_systemd_unit(path);

	assert(!container || strlen(container) == CONTAINER_ID_LENGTH);
	assert(!unit || strstr(path, unit));
}

void fuzz_one(struct cursor input)
{
	struct task_status status;

	read_perf_map(input);
	read_growing_perf_map(input);
	read_maps(input);
	task_status_parse(input, &status);
	read_kernel_symbols(input);
	read_cgroup(input);
}

#define HEX "0123456789abcdef"

void fuzz_write_seeds(struct seeds *seeds)
{
	static const char *const texts[] = {
		"1000 40 JS:~outer a.js:1\n0x1020 0x10 long Shop.total(int)\r\n1000 8 inner\nff 1 "
		"x",

		"400000-401000 r-xp 00001000 08:01 42    /usr/bin/app (deleted)\n"
		"400800-400900 rwxs 00000000 00:01 7     /memfd:code\n"
		"500000-501000 rw-p 00000000 00:00 0 \n"
		"7ffc0000a000-7ffc0000c000 r-xp 00000000 00:00 0    [vdso]\n",

		"Name:\tapp\nState:\tZ (zombie)\nTgid:\t42\nPPid:\t1\nUid:\t1\t2\t3\t4\n"
		"NStgid:\t42\t1\nThreads:\t3\n",

		"0000000000000000 A percpu\nffffffff81000000 T _stext\n"
		"ffffffff81000010 t __pfx_read\nffffffff81000020 T __read\n"
		"ffffffff81000020 W read\nffffffff82000000 T _etext\n"
		"ffffffffc0000100 t ext4_b\t[ext4]\nffffffffc0000000 t ext4_a\t[ext4]\n"
		"ffffffffc0100000 t bpf_prog_1\t[bpf]\n",

		"/system.slice/_cpu.service/docker-" HEX HEX HEX HEX ".scope/crio-conmon-1",
		"/kubepods/pod1.slice:cri-containerd:" HEX HEX HEX HEX,
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		seeds_add(seeds, texts[i], strlen(texts[i]));
}
