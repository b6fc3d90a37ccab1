/*
 * replay_steps FILE
 *
 * Walks each snapshot of a recording with the walker that the kernel runs, and with tables that the
 * worker's code builds. Each is walked twice: at one go, and with every rule late the first time
 * that it is wanted, as after a hand-over at each frame.
 *
 * Prints a line for each: the verdict, the number of true callers, and the leaf's offset and file.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/io.h"
#include "process/procfs.h"
#include "snapshot.h"
#include "tables/unwind_rows.h"
#include "unwind/replay.h"
#include "worker/call_site.h"
#include "worker/full_rule.h"
#include "worker/unwind_table.h"

#define LARGEST_RECORDING (2048 * MIB)

struct file {
	struct binary binary;
	struct elf_set set;
	byte_vec table;
};

struct replayer {
	struct rule_source source;
	struct address_space *space;
	VEC(struct file *) files;
	byte_vec full_rule;
	bool hesitates, was_late;
};

static int open_vdso(void)
{
	struct code_pool pool;
	struct binaries binaries;
	int fd;

	code_pool_init(&pool);
	binaries_init(&binaries, &pool);
	fd = dup(binaries_vdso(&binaries)->fd);
	binaries_deinit(&binaries);
	return fd;
}

static struct file *file_of(struct replayer *replayer, const struct mapped_file *mapped)
{
	AUTO_CLOSE int fd = -1;
	struct file *file;

	vec_for_each(known, &replayer->files)
		if (!strcmp((*known)->binary.path, mapped->path))
			return *known;
	file = must_calloc(1, sizeof(*file));
	file->binary.path = must_strdup(mapped->path);
	fd = mapped->inode ? open(mapped->path, O_RDONLY) : open_vdso();
	if (elf_set_init(&file->set, (int[REQUEST_FILES]){ fd, -1, -1 }))
		errx(1, "cannot read %s", mapped->path);
	build_thorough_table(&file->set, &(struct outlet){ &file->table });
	vec_push(&replayer->files, file);
	return file;
}

static bool find_rule(struct rule_source *source, struct file_offset code, struct unwind_rule *rule)
{
	struct replayer *replayer = container_of(source, struct replayer, source);
	const struct file *file = container_of(code.binary, struct file, binary);

	replayer->was_late = replayer->hesitates && !replayer->was_late;
	if (!replayer->was_late)
		*rule = unwind_rows_find(unwind_rows_of(&file->table), code.offset);
	return !replayer->was_late;
}

static const byte_vec *find_full_rule(struct rule_source *source, struct file_offset code)
{
	byte_vec *rule = &container_of(source, struct replayer, source)->full_rule;

	rule->len = 0;
	build_full_rule(&container_of(code.binary, struct file, binary)->set, code.offset, rule);
	return rule;
}

static bool find_call_site(struct rule_source *source __attribute__((unused)),
			   struct file_offset after, struct call_site *site)
{
	AUTO_BYTES byte_vec flat = { 0 };

	build_call_site(&container_of(after.binary, struct file, binary)->set, after.offset, &flat);
	call_site_of(&flat, site);
	return true;
}

/* For code ids, walk() uses the addresses at which files start. */
static u64 address_of(struct raw_frame frame)
{
	return frame.code + frame_offset(frame);
}

static void walk(struct replayer *replayer, const struct snapshot *snapshot, struct replay *replay)
{
	const struct snapshot_head *head = snapshot->head.items;
	struct handover handover = {
		.stop = { .main_stack = head->main_stack, .max_depth = MAX_USER_FRAMES },
		.start = head->regs,
		.leaf_code = head->leaf_code,
	};

	walk_begin(&handover.stop, &handover.start);
	replay_init(replay, &handover, NULL, 0);
	stack_copy_add(&replay->stack, head->stack_address, snapshot->stack.items,
		       snapshot->stack.len);
	vec_for_each(mapping, &replayer->space->mappings)
		vec_push(&replay->ranges,
			 { mapping->start, mapping->end,
			   make_frame(mapping->file ? FRAME_FILE : FRAME_GENERATED,
				      mapping->start - mapping->offset, mapping->offset),
			   mapping->file ? &file_of(replayer, mapping->file)->binary : NULL });
	while (!replay_run(replay, &replayer->source))
		continue;
}

/* Whether the frames are the leaf and then the outermost @callers, as far as they go. */
static bool agrees(const struct snapshot *snapshot, const struct replay *replay, size_t callers)
{
	for (size_t i = 0; i < replay->frames.len; i++) {
		u64 address = address_of(replay->frames.items[i]);

		if (i ? i > callers || address != snapshot->callers.items[callers - i] - 1
		      : address != register_value(&snapshot->head.items->regs, REGISTER_IP))
			return false;
	}
	return replay->end != WALK_WHOLE || replay->frames.len == callers + 1;
}

static bool lacks_rule(struct replayer *replayer, const struct mapping *leaf, u64 offset)
{
	const struct file *file = leaf->file ? file_of(replayer, leaf->file) : NULL;

	return !file || rule_is_none(unwind_rows_find(unwind_rows_of(&file->table), offset));
}

/* A leaf with no rule and no frame has its caller's frame pointer, which skips that caller. */
static const char *judge(const struct snapshot *snapshot, const struct replay *replay,
			 bool leaf_lacks_rule)
{
	size_t callers = snapshot->callers.len;

	if (agrees(snapshot, replay, callers))
		return replay->end == WALK_WHOLE ? "exact" : "incomplete";
	return leaf_lacks_rule && callers && agrees(snapshot, replay, callers - 1) ? "skips"
										   : "wrong";
}

static void replay_snapshot(struct replayer *replayer, const struct snapshot *snapshot)
{
	u64 ip = register_value(&snapshot->head.items->regs, REGISTER_IP);
	const struct mapping *leaf = address_space_find(replayer->space, ip);
	u64 offset = ip - leaf->start + leaf->offset;
	CLEANUP(replay_deinit) struct replay at_once, in_steps;

	replayer->hesitates = false;
	walk(replayer, snapshot, &at_once);
	replayer->hesitates = true;
	walk(replayer, snapshot, &in_steps);
	printf("%s %zu %#" PRIx64 " %s\n",
	       at_once.end == in_steps.end && at_once.frames.len == in_steps.frames.len &&
			       !memcmp(at_once.frames.items, in_steps.frames.items,
				       at_once.frames.len * sizeof(struct raw_frame))
		       ? judge(snapshot, &at_once, lacks_rule(replayer, leaf, offset))
		       : "unsteady",
	       snapshot->callers.len, offset, leaf->file ? leaf->file->path : "[jit]");
}

int main(int argc, char **argv)
{
	struct replayer replayer = { { find_rule, find_full_rule, find_call_site } };
	AUTO_BYTES byte_vec recording = { 0 };
	struct cursor rest;

	if (argc != 2)
		errx(2, "usage: replay_steps FILE");
	if (!read_file_at(AT_FDCWD, argv[1], &recording, LARGEST_RECORDING))
		err(1, "%s", argv[1]);
	for (rest = cursor_over_bytes(&recording); cursor_left(&rest);) {
		struct snapshot snapshot;

		flat_take(&rest, &snapshot.head);
		flat_take(&rest, &snapshot.maps);
		flat_take(&rest, &snapshot.stack);
		flat_take(&rest, &snapshot.callers);
		if (rest.failed)
			errx(1, "%s is cut short", argv[1]);
		if (snapshot.maps.len) {
			address_space_put(replayer.space);
			replayer.space = procfs_parse_maps(
				cursor_over(snapshot.maps.items, snapshot.maps.len));
		}
		replay_snapshot(&replayer, &snapshot);
	}
	return 0;
}
