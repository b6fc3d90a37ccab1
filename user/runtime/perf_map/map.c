#include "runtime/perf_map/map.h"

#include "base/hash.h"
#include "base/log.h"

#define MAX_MAP_SIZE (256 * MIB)
#define CHUNK_SIZE   (256 * KIB) /* which is also the longest line */
#define TAIL_SIZE    256
/* The most memory that a byte of the file can take: the line "1 1 a" becomes 26 bytes. */
#define EXPANSION 5

static void forget_entries(struct perf_map *map)
{
	vec_deinit(&map->entries);
	vec_deinit(&map->text);
	map->offset = map->overflow = 0;
}

void perf_map_deinit(struct perf_map *map)
{
	close_fd(&map->fd);
	map->copy_size = 0;
	forget_entries(map);
}

static u64 read_hex(struct cursor *line)
{
	cursor_skip_blanks(line);
	cursor_accept(line, "0x");
	return cursor_number(line, 16);
}

static void parse_line(struct perf_map *map, struct cursor line)
{
	u64 start = read_hex(&line), size = read_hex(&line);

	cursor_skip_blanks(&line);
	line = cursor_until(&line, '\r');
	if (line.failed || !cursor_left(&line) || start + size <= start)
		return;
	vec_push(&map->entries, { start, start + size, map->text.len });
	vec_append(&map->text, line.at, cursor_left(&line));
	vec_push(&map->text, '\0');
}

size_t perf_map_parse(struct perf_map *map, struct cursor text)
{
	const u8 *last_newline = memrchr(text.at, '\n', cursor_left(&text));
	size_t size = last_newline ? (size_t)(last_newline + 1 - text.at) : 0;

	for (text = cursor_slice(&text, size); cursor_left(&text);)
		parse_line(map, cursor_until(&text, '\n'));
	return size;
}

static u64 size_of_copy(const struct file_identity *file)
{
	return is_remote(file->device) ? file->size : 0;
}

/* Without its later entries, the earlier ones may be wrong. So they go too. */
static const char *refuse_if_too_large(struct perf_map *map, size_t room)
{
	if (map->identity.size <= MAX_MAP_SIZE && size_of_copy(&map->identity) <= room)
		return NULL;
	perf_map_deinit(map);
	return map->identity.size > MAX_MAP_SIZE
		       ? "it is larger than 256 MiB"
		       : "it is on a remote file system, and there is no memory for a copy";
}

static u64 hash_tail(const struct perf_map *map)
{
	size_t size = MIN(map->offset, TAIL_SIZE);
	u8 tail[TAIL_SIZE];
	ssize_t got = pread(map->fd, tail, size, (off_t)(map->offset - size));

	return XXH3_64bits(tail, (size_t)MAX(got, 0));
}

static bool has_room_for(const struct perf_map *map, u64 file_bytes, size_t room)
{
	return perf_map_memory(map) + EXPANSION * file_bytes <= room;
}

static void read_new_lines(struct perf_map *map, bool has_grown, size_t room)
{
	AUTO_FREE char *chunk = must_reallocarray(NULL, CHUNK_SIZE + 1, 1);
	u64 size = map->identity.size;

	/* Java writes its map afresh each time. Code that is gone keeps its name, if it fits. */
	if (!has_grown || hash_tail(map) != map->tail_hash) {
		map->offset = 0;
		if (!has_room_for(map, size, room))
			forget_entries(map);
	}
	if (!has_room_for(map, 0, room)) /* beside a copy that has grown */
		forget_entries(map);
	map->overflow = 0;
	while (map->offset < size) {
		size_t wanted = MIN(size - map->offset, CHUNK_SIZE);
		ssize_t got;
		size_t taken;

		if (!has_room_for(map, wanted, room)) {
			map->overflow = size - map->offset;
			break;
		}
		got = pread(map->fd, chunk, wanted, (off_t)map->offset);
		taken = perf_map_parse(map, cursor_over(chunk, (size_t)MAX(got, 0)));
		if (got == CHUNK_SIZE) {
			map->offset += taken ?: CHUNK_SIZE;
			continue;
		}
		/* A last line without its end may be all there is. If not, it is read again. */
		if (got > (ssize_t)taken) {
			chunk[got] = '\n';
			perf_map_parse(map, cursor_over(chunk + taken, (size_t)got - taken + 1));
		}
		map->offset += taken;
		break;
	}
	map->tail_hash = hash_tail(map);
}

void perf_map_update(struct perf_map *map, const struct map_place *place, size_t room)
{
	struct file_identity before = map->identity;
	AUTO_CLOSE int pinned = -1;
	AUTO_FREE char *path = map_place_path(place);
	struct stat status;

	pinned = map_place_pin(place, &status);
	/* Of a remote map we have only a copy, which does not grow. */
	if (pinned < 0 && (is_remote(before.device) || fstat(map->fd, &status)))
		return;
	map->identity = file_identity_of(&status);
	if (!memcmp(&before, &map->identity, sizeof(before)))
		return;
	map->refusal = map_place_distrusts(place, &status) ?: refuse_if_too_large(map, room);
	if (map->refusal) {
		if (!map->warned)
			log_warning("%s is not used for pid %u: %s", path, place->pid,
				    map->refusal);
		map->warned = true;
		return;
	}
	if (pinned >= 0) {
		close_fd(&map->fd);
		map->fd = opener_open_or_copy(
			(struct route){ place->stalls, JOB_PATIENCE_MS, pinned, path },
			map->identity.size);
		map->copy_size = map->fd < 0 ? 0 : size_of_copy(&map->identity);
	}
	if (map->fd < 0) {
		map->identity = before;
		return;
	}
	read_new_lines(map, map->identity.inode == before.inode && map->identity.size > before.size,
		       room);
}

struct question {
	u64 address;
	size_t position; /* in the caller's list */
	size_t skip_to;	 /* itself while it has no answer, else a later question */
};

struct inquiry {
	struct question *questions; /* by address, and one more to end them */
	size_t count, unanswered;
	const char **answers; /* in the caller's order */
	struct arena text;
};

static size_t first_unanswered(struct question *questions, size_t at)
{
	while (questions[at].skip_to != at)
		at = questions[at].skip_to = questions[questions[at].skip_to].skip_to;
	return at;
}

/* From the latest entry back, each answers what is still open within it. */
static void answer_from_entries(struct inquiry *inquiry, const struct perf_map *map)
{
	struct question *questions = inquiry->questions;

	for (size_t i = map->entries.len; inquiry->unanswered && i-- > 0;) {
		const struct perf_map_entry *entry = &map->entries.items[i];
		size_t at = entry->start ? count_at_or_below(questions, inquiry->count,
							     sizeof(*questions), entry->start - 1)
					 : 0;
		const char *name = NULL;

		while (questions[at = first_unanswered(questions, at)].address < entry->end) {
			name = name ?: arena_strdup(&inquiry->text, map->text.items + entry->name);
			inquiry->answers[questions[at].position] = name;
			inquiry->unanswered--;
			questions[at].skip_to = at + 1;
		}
	}
}

/* Reads it from the end, a chunk at a time. False if the file no longer has all of it. */
static bool answer_from_overflow(struct inquiry *inquiry, const struct perf_map *map)
{
	CLEANUP(perf_map_deinit) struct perf_map part = { .fd = -1 };
	AUTO_FREE char *chunk = must_reallocarray(NULL, CHUNK_SIZE + 1, 1);

	for (u64 left = map->overflow; left && inquiry->unanswered;) {
		size_t size = MIN(left, CHUNK_SIZE);
		struct cursor text = cursor_over(chunk, size);

		if (pread(map->fd, chunk, size, (off_t)(map->offset + left - size)) !=
		    (ssize_t)size)
			return false;
		if (size < left)
			cursor_until(&text, '\n'); /* that line starts in the chunk before */
		chunk[size] = '\n';
		part.entries.len = part.text.len = 0;
		perf_map_parse(&part,
			       cursor_over(text.at, cursor_left(&text) + (left == map->overflow)));
		answer_from_entries(inquiry, &part);
		left -= cursor_left(&text) ?: size;
	}
	return true;
}

void perf_map_name(const struct perf_map *map, const u64_vec *addresses, struct names *names)
{
	size_t count = addresses->len;
	AUTO_FREE struct question *questions = must_calloc(count + 1, sizeof(*questions));
	AUTO_FREE const char **answers = must_calloc(count, sizeof(*answers));
	struct inquiry inquiry = { questions, count, count, answers };

	for (size_t i = 0; i < count; i++)
		questions[i] = (struct question){ addresses->items[i], i };
	qsort(questions, count, sizeof(*questions), compare_leading_u64);
	questions[count].address = UINT64_MAX;
	for (size_t i = 0; i <= count; i++)
		questions[i].skip_to = i;

	if (!map->overflow || answer_from_overflow(&inquiry, map))
		answer_from_entries(&inquiry, map);
	for (size_t i = 0; i < count; i++) {
		if (answers[i] && *answers[i])
			names_add(names, (struct named_frame){ answers[i], answers[i] });
		else
			names_add_unknown(names);
	}
	arena_deinit(&inquiry.text);
}

size_t perf_map_memory(const struct perf_map *map)
{
	return map->entries.len * sizeof(struct perf_map_entry) + map->text.len + map->copy_size;
}
