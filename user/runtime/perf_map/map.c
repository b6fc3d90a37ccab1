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

u64 perf_map_hash_tail(int fd, u64 offset)
{
	size_t size = MIN(offset, TAIL_SIZE);
	u8 tail[TAIL_SIZE];
	ssize_t got = pread(fd, tail, size, (off_t)(offset - size));

	return XXH3_64bits(tail, (size_t)MAX(got, 0));
}

static u64 hash_tail(const struct perf_map *map)
{
	return perf_map_hash_tail(map->fd, map->offset);
}

static bool has_room_for(const struct perf_map *map, u64 file_bytes, size_t room)
{
	return perf_map_memory(map) + EXPANSION * file_bytes <= room;
}

static void read_new_lines(struct perf_map *map, bool has_grown, size_t room)
{
	AUTO_FREE char *chunk = must_reallocarray(NULL, CHUNK_SIZE + 1, 1);
	u64 size = MIN(map->identity.size, map->limit ?: UINT64_MAX);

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

struct search {
	const struct inquiry *inquiry;
	struct open_question *questions;
	size_t *skip_to; /* for each: itself while it is unsettled, else a later question */
	size_t count, unsettled;
	bool must_agree;
	u64 overlaps;
};

static size_t first_unsettled(size_t *skip_to, size_t at)
{
	while (skip_to[at] != at)
		at = skip_to[at] = skip_to[skip_to[at]];
	return at;
}

static void answer_from_entry(struct search *search, const struct perf_map_entry *entry,
			      const char *name)
{
	size_t at = first_question_from(search->questions, search->count, entry->start);
	const char *copy = NULL;

	for (; search->questions[at = first_unsettled(search->skip_to, at)].address < entry->end;
	     at++) {
		const char **answer =
			&search->inquiry->answers[search->questions[at].position].name;

		if (!*answer)
			*answer = copy = copy ?: arena_strdup(search->inquiry->text, name);
		else if (strcmp(*answer, name) != 0 || ++search->overlaps > MOST_OVERLAPS)
			*answer = "";
		if (search->must_agree && **answer)
			continue;
		search->unsettled--;
		search->skip_to[at] = at + 1;
	}
}

/* From the latest entry back, each answers what is still unsettled within it. */
static void answer_from_entries(struct search *search, const struct perf_map *map)
{
	for (size_t i = map->entries.len; search->unsettled && i-- > 0;)
		answer_from_entry(search, &map->entries.items[i],
				  map->text.items + map->entries.items[i].name);
}

/* Reads it from the end, a chunk at a time. False if the file no longer has all of it. */
static bool answer_from_overflow(struct search *search, const struct perf_map *map)
{
	CLEANUP(perf_map_deinit) struct perf_map part = { .fd = -1 };
	AUTO_FREE char *chunk = must_reallocarray(NULL, CHUNK_SIZE + 1, 1);

	for (u64 left = map->overflow; left && search->unsettled;) {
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
		answer_from_entries(search, &part);
		left -= cursor_left(&text) ?: size;
	}
	return true;
}

void perf_map_answer(const struct perf_map *map, const struct inquiry *inquiry)
{
	size_t count;
	AUTO_FREE struct open_question *questions = open_questions(inquiry, &count);
	AUTO_FREE size_t *skip_to = must_calloc(count + 1, sizeof(*skip_to));
	struct search search = { inquiry, questions, skip_to, count, count, map->must_agree };

	for (size_t i = 0; i <= count; i++)
		skip_to[i] = i;
	if (!map->overflow ||
	    (hash_tail(map) == map->tail_hash && answer_from_overflow(&search, map)))
		answer_from_entries(&search, map);
}

size_t perf_map_memory(const struct perf_map *map)
{
	return map->entries.len * sizeof(struct perf_map_entry) + map->text.len + map->copy_size;
}
