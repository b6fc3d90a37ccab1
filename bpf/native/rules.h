/* The unwind tables that userspace publishes, one for each file, and the search in them. */
#pragma once

#include "row_search.h"
#include "workspace.h"

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, __u64);
	__type(value, struct known_file);
} files SEC(".maps");

/* Each table is an array of just its own size. */
struct table {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_INNER_MAP | BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct table_cell));
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__type(key, __u32);
	__array(values, struct table);
} tables SEC(".maps");

static __always_inline struct known_file *find_file(struct walker *walker, __u64 code)
{
	struct known_file *file = bpf_map_lookup_elem(&files, &code);

	if (!file)
		walker->met_new_code = true;
	else if (!file->used)
		file->used = true;
	return file;
}

/* The table of a file, or NO_TABLE. */
static __always_inline __u32 table_of(struct walker *walker, __u64 code)
{
	const struct known_file *file = find_file(walker, code);

	return file ? file->table : NO_TABLE;
}

/* With the table in it, since a file that was out of reach at first gets a better one later. */
static __always_inline __u64 rule_tag(const struct walker *walker, __u64 offset)
{
	return walker->range.code + offset + ((__u64)walker->table << 32);
}

static __always_inline struct table_cell *cell_at(void *table, __u32 index)
{
	return bpf_map_lookup_elem(table, &index);
}

static __always_inline bool row_starts_by(void *table, __u32 index, __u32 place)
{
	struct table_cell *row = cell_at(table, index);

	return row && row->place <= place;
}

/* The row that covers @offset, or NULL beyond the last. The first row is always at offset 0. */
static __always_inline struct table_cell *find_row(struct walker *walker, void *table, __u32 offset)
{
	struct table_cell *stretch = cell_at(table, offset / STRETCH_SIZE);
	struct table_cell *next = cell_at(table, offset / STRETCH_SIZE + 1);

	if (!stretch || !next)
		return NULL;
	walker->row = stretch->rows_before - 1;
	search_rows(table, &walker->row, next->rows_before, STRETCH_BITS + 1,
		    offset % STRETCH_SIZE);
	return cell_at(table, walker->row);
}

/* Fills @cached from the table of the current range. False if there is no table yet. */
__noinline bool search_table(struct walker *walker, __u64 offset, struct cached_rule *cached)
{
	struct table_cell *row;
	void *table;

	if (!walker || !cached)
		return false;
	/* Linux 6.1 takes no key from the argument of a global function. */
	table = bpf_map_lookup_elem(&tables, &(__u32){ walker->table });
	if (!table)
		return false;
	row = offset >> 32 ? NULL : find_row(walker, table, offset);
	cached->rule = row ? row->rule : NO_RULE;
	/* The thorough table will take this one's slot. */
	cached->tag = rule_is(cached->rule, RULE_PENDING) ? 0 : rule_tag(walker, offset);
	return true;
}

static __always_inline struct cached_rule *cache_entry(struct walker *walker, __u64 tag)
{
	struct cached_rule *entry =
		&workspace_of(walker)->rules[mix(0, tag) >> (64 - RULE_CACHE_BITS)];

	opaque(entry); /* or each member would be reached from afar */
	return entry;
}

static __always_inline bool find_rule(struct walker *walker, __u64 offset, struct unwind_rule *rule)
{
	__u64 tag = rule_tag(walker, offset);
	struct cached_rule *cached = cache_entry(walker, tag);

	if (cached->tag != tag && !search_table(walker, offset, cached))
		return false;
	*rule = cached->rule;
	return true;
}
