#include "runtime/jitdump/dump.h"

#include "base/hash.h"
#include "base/io.h"
#include "base/log.h"

#define CHUNK_SIZE (4 * LONGEST_LOAD)

struct known_load {
	u64 code_index;
	u64 tenant;
};

/* With its share of the table's slots. */
#define MEMORY_OF_LOAD (2 * sizeof(struct known_load))

struct jitdump *jitdump_create(const char *path, int pinned_fd)
{
	struct jitdump dump = { must_strdup(path), pinned_fd, -1, NO_MAP_PLACE,
				.loads = TABLE_OF(struct known_load, tenant) };

	return must_memdup(&dump, sizeof(dump));
}

static void forget_records(struct jitdump *dump)
{
	vec_deinit(&dump->tenants);
	table_deinit(&dump->loads);
	dump->offset = dump->horizon_ns = dump->whole_tenants = dump->lines.offset = 0;
	dump->has_moves = false;
}

void jitdump_destroy(struct jitdump *dump)
{
	forget_records(dump);
	close_fd(&dump->pinned_fd);
	close_fd(&dump->fd);
	free(dump->path);
	free(dump);
}

size_t jitdump_memory(const struct jitdump *dump)
{
	return dump->tenants.len * sizeof(struct tenant) + dump->loads.len * MEMORY_OF_LOAD +
	       dump->copied.size;
}

u64 hash_of_name(struct cursor name)
{
	return cursor_left(&name) ? XXH3_64bits(name.at, cursor_left(&name)) | 1 : 0;
}

static struct cursor read_at(const struct jitdump *dump, u64 offset, size_t size, byte_vec *bytes)
{
	ssize_t got = pread(dump->fd, vec_reserve(bytes, size), size, (off_t)offset);

	bytes->len = (size_t)MAX(got, 0);
	return cursor_over_bytes(bytes);
}

/* Most records that are asked for are short, or have their name early. */
bool jitdump_read_record(const struct jitdump *dump, u64 offset, size_t limit, byte_vec *bytes,
			 struct dump_record *record)
{
	if (!parse_dump_record(read_at(dump, offset, MIN(limit, 512), bytes), record))
		return false;
	if (record->size <= bytes->len || cursor_left(&record->name))
		return true;
	return parse_dump_record(read_at(dump, offset, MIN(limit, record->size), bytes), record);
}

static void warn_once(struct jitdump *dump, const char *what, const char *why)
{
	if (!dump->warned)
		log_warning("%s %s for pid %u: %s", dump->path, what, dump->writer.pid, why);
	dump->warned = true;
}

/*
 * Until when the reader shared the code of whoever wrote @record; NULL if it never did. A forked
 * child may write on into its parent's dump. If it has cached the pid, only the thread tells.
 */
static const struct period *parting_from_author(const struct jitdump *dump,
						const struct dump_record *record)
{
	bool has_first_pid = !record->pid || !dump->header.pid || record->pid == dump->header.pid;
	u32 author = has_first_pid ? record->tid : record->pid;

	for (u32 i = 0; author != dump->header.pid && i < dump->heir_count; i++)
		if (author && dump->heirs[i].pid == author)
			return &dump->heirs[i].parting;
	return has_first_pid ? &dump->inherited : NULL;
}

/* False if the record is not of the reader's code. Of one that came just at a fork, who knows? */
static bool date_for_reader(const struct jitdump *dump, const struct dump_record *record,
			    u64 *time_ns)
{
	const struct period *parting = parting_from_author(dump, record);

	*time_ns = dump_clock_convert(&dump->clock, record->time, dump->header.counts_cycles);
	if (!parting)
		return false;
	if (!parting->to_ns || *time_ns <= parting->from_ns)
		return true;
	if (*time_ns > parting->to_ns)
		return false;
	*time_ns = UNDATED;
	return true;
}

static void note_load(struct jitdump *dump, u64 code_index, size_t tenant)
{
	((struct known_load *)table_insert(&dump->loads, &code_index, NULL))->tenant = tenant;
}

static void take_load(struct jitdump *dump, const struct dump_record *load, u64 time_ns)
{
	u64 back = dump->offset - dump->lines.offset;
	bool has_lines =
		dump->lines.offset && dump->lines.address == load->address && back <= UINT32_MAX;

	if (dump->has_moves)
		note_load(dump, load->code_index, dump->tenants.len);
	vec_push(&dump->tenants, { load->address, time_ns, dump->offset, hash_of_name(load->name),
				   (u32)load->code_size, has_lines ? (u32)back : 0 });
}

/* Few JITs move their code, so only those pay for the table. */
static void index_loads(struct jitdump *dump)
{
	AUTO_BYTES byte_vec bytes = { 0 };
	struct dump_record load;

	dump->has_moves = true;
	for (size_t i = 0; i < dump->tenants.len; i++)
		if (jitdump_read_record(dump, dump->tenants.items[i].record, LONGEST_LOAD, &bytes,
					&load))
			note_load(dump, load.code_index, i);
}

static void take_move(struct jitdump *dump, const struct dump_record *move, u64 time_ns)
{
	struct tenant moved = { .record = dump->offset }; /* nameless, if it was never loaded */
	const struct known_load *load;

	if (!dump->has_moves)
		index_loads(dump);
	load = table_find(&dump->loads, &move->code_index);
	if (load && load->tenant < dump->tenants.len)
		moved = dump->tenants.items[load->tenant];
	moved.start = move->address;
	moved.time_ns = time_ns;
	moved.size = (u32)move->code_size;
	vec_push(&dump->tenants, { move->old_address, time_ns, .size = moved.size });
	vec_push(&dump->tenants, moved);
}

static bool has_room_for(const struct jitdump *dump, const struct dump_record *record, size_t room)
{
	size_t loads = record->kind == CODE_MOVE && !dump->has_moves ? dump->tenants.len : 1;

	return jitdump_memory(dump) + 2 * sizeof(struct tenant) + loads * MEMORY_OF_LOAD <= room;
}

/* False if there is no room for it. */
static bool take_record(struct jitdump *dump, const struct dump_record *record, size_t room)
{
	u64 time_ns;

	if (record->kind == CODE_DEBUG_INFO) {
		dump->lines.address = record->address;
		dump->lines.offset = dump->offset;
	}
	if (record->kind > CODE_MOVE || !record->code_size || record->code_size > UINT32_MAX ||
	    !date_for_reader(dump, record, &time_ns))
		return true;
	if (!has_room_for(dump, record, room)) {
		dump->horizon_ns = time_ns ?: 1;
		warn_once(dump, "names no later samples", "there is no memory for more records");
		return false;
	}
	if (record->kind == CODE_LOAD)
		take_load(dump, record, time_ns);
	else
		take_move(dump, record, time_ns);
	return true;
}

/* A last record that is cut short still tells that its place has a new tenant. */
static void read_records(struct jitdump *dump, u64 file_size, size_t room)
{
	AUTO_BYTES byte_vec bytes = { 0 };
	struct cursor chunk = cursor_over(NULL, 0);
	struct dump_record record;

	dump->tenants.len = dump->whole_tenants;
	dump->horizon_ns = 0;
	while (dump->offset < file_size) {
		u64 left = file_size - dump->offset;
		size_t wanted = MIN(left, LONGEST_LOAD);
		bool is_sound;

		if (cursor_left(&chunk) < wanted)
			chunk = read_at(dump, dump->offset, MIN(left, CHUNK_SIZE), &bytes);
		is_sound = parse_dump_record(
			cursor_over(chunk.at, MIN(wanted, cursor_left(&chunk))), &record);
		if ((is_sound && !take_record(dump, &record, room)) ||
		    record.size < RECORD_HEADER_SIZE || record.size > left)
			return;
		if (record.kind == CODE_LOAD)
			dump->lines.offset = 0;
		dump->whole_tenants = dump->tenants.len;
		dump->offset += record.size;
		cursor_take(&chunk, MIN(record.size, cursor_left(&chunk)));
	}
}

/* Of a remote dump we have only a copy, which does not grow. Returns a refusal, or NULL. */
static const char *open_dump(struct jitdump *dump, const struct stat *status, size_t room)
{
	struct route route = { dump->writer.stalls, JOB_PATIENCE_MS, dump->pinned_fd, dump->path };
	struct file_identity file = file_identity_of(status);
	bool is_copied = is_remote(file.device);

	if (dump->fd >= 0 && (!is_copied || !memcmp(&file, &dump->copied, sizeof(file))))
		return NULL;
	close_fd(&dump->fd);
	dump->copied = (struct file_identity){ 0 };
	if (is_copied && jitdump_memory(dump) + file.size > room)
		return "it is on a remote file system, and there is no memory for a copy";
	dump->fd = opener_open_or_copy(route, file.size);
	if (dump->fd >= 0 && is_copied)
		dump->copied = file;
	return dump->fd < 0 ? "it cannot be read" : NULL;
}

/* Returns a refusal, or NULL. One that has been written afresh is read afresh. */
static const char *read_header(struct jitdump *dump)
{
	AUTO_BYTES byte_vec bytes = { 0 };
	struct cursor start = read_at(dump, 0, DUMP_HEADER_SIZE, &bytes);
	struct dump_header header;
	const char *refusal = parse_dump_header(start, &header);

	/* Not written yet, or its room is only reserved. */
	if (bytes.len < DUMP_HEADER_SIZE || !cursor_u32(&start)) {
		forget_records(dump);
		return NULL;
	}
	if (!refusal && (!dump->offset || header.created != dump->header.created)) {
		forget_records(dump);
		dump->header = header;
		dump->offset = header.size;
	}
	return refusal;
}

void jitdump_update(struct jitdump *dump, size_t room)
{
	struct stat status;

	if (!peek_status(dump->pinned_fd, &status))
		return;
	dump->refusal = map_place_distrusts(&dump->writer, &status);
	if (!dump->refusal)
		dump->refusal = open_dump(dump, &status, room) ?: read_header(dump);
	if (dump->refusal) {
		forget_records(dump);
		warn_once(dump, "is not used", dump->refusal);
	}
	if (!dump->offset)
		return;
	dump_clock_update(&dump->clock, dump->writer.started_ns, dump->header.counts_cycles);
	read_records(dump, (u64)status.st_size, room);
}
