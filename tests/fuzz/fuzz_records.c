/* The contents of two CPUs' buffers, which are merged, parsed, unwound and tallied. */
#include <sys/mman.h>

#include "capture/ring.h"
#include "collect/intake.h"
#include "collect/metrics.h"
#include "fuzz.h"
#include "record/background.h"

#define CPUS	  2
#define RING_SIZE 4096
/* Where records start, so that most inputs wrap around the end. */
#define FIRST_RECORD (RING_SIZE - 200)

struct reader {
	struct processes processes;
	struct cgroups cgroups;
	struct background background;
	struct catalog catalog;
	struct intake intake;
	struct tally *tally;
};

static void handle_mmap(struct reader *reader, u32 pid, const struct mapped_code *code)
{
	processes_map(&reader->processes, pid,
		      &(struct mapping_report){ code->start, code->start + code->size, code->offset,
						code->inode, code->shared, code->name });
}

static void handle_record(void *context, const struct record *record)
{
	struct reader *reader = context;

	reader->processes.now_ns = record->time_ns;
	switch (record->type) {
	case RECORD_SAMPLE:
		intake_sample(&reader->intake, reader->tally, &record->sample, 0, NULL);
		break;
	case RECORD_COUNT:
		intake_count(&reader->intake, reader->tally, record->count, (struct period){ 0 },
			     NULL);
		break;
	case RECORD_STACK_PIECE:
		intake_stack_piece(&reader->intake, record);
		break;
	case RECORD_NAME_PIECE:
		script_functions_add(&reader->tally->scripts.functions, record->name.header,
				     record->name.bytes);
		break;
	case RECORD_FORK:
		processes_fork(&reader->processes, record->parent, record->pid);
		break;
	case RECORD_EXEC:
		processes_exec(&reader->processes, record->pid);
		break;
	case RECORD_MMAP:
		handle_mmap(reader, record->pid, &record->code);
		break;
	case RECORD_PROCESS_EXIT:
		processes_exit(&reader->processes, record->pid);
		break;
	case RECORD_GAP:
		processes_note_gap(&reader->processes, record->time_ns + RING_SIZE / 8);
		break;
	case RECORD_KERNEL_CODE:
		assert(strlen(record->code.name) < RING_SIZE);
		break;
	default:
		break;
	}
}

static void read_rings(struct reader *reader, struct cursor input)
{
	AUTO_FREE struct ring_merge *merge = must_calloc(1, sizeof(*merge));
	struct perf_event_mmap_page controls[CPUS] = { 0 };
	u8 data[CPUS][RING_SIZE] = { 0 };
	struct ring rings[CPUS];

	for (u32 cpu = 0; cpu < CPUS; cpu++) {
		u64 size = cursor_uint(&input, 2) % (RING_SIZE + 1), head = FIRST_RECORD;

		for (; size && cursor_left(&input); size--)
			data[cpu][head++ % RING_SIZE] = cursor_u8(&input);
		controls[cpu].data_head = head;
		rings[cpu] = (struct ring){ &controls[cpu], data[cpu], RING_SIZE, cpu,
					    .tail = FIRST_RECORD };
		ring_merge_add(merge, &rings[cpu]);
	}
	ring_merge_run(merge, (struct merge_round){ UINT64_MAX, UINT64_MAX }, handle_record,
		       reader);
	for (u32 cpu = 0; cpu < CPUS; cpu++)
		assert(rings[cpu].tail == controls[cpu].data_head);
	ring_merge_deinit(merge);
}

/* The formats follow these indexes without a check. */
static void check_profile(const struct profile *profile)
{
	table_for_each(struct sample, sample, &profile->samples)
		assert(sample->metric < profile->metrics.len && sample->task < profile->tasks.len &&
		       MAX(sample->user_stack, sample->kernel_stack) < profile->stacks.len);
	for (u32 i = 1; i < profile->stacks.len; i++)
		assert(profile_stack(profile, i)->callers < i);
	table_for_each(struct location, location, &profile->locations)
		assert(location->module < profile->modules.len);
}

void fuzz_one(struct cursor input)
{
	const struct symbol_settings symbols = { .cache.disabled = true };
	const struct memory_budget memory = { .shares = share_out_memory(UINT64_MAX) };
	struct trigger wall = { TRIGGER_WALL, WALL_METRIC };
	struct reader reader = { .tally = tally_create(0, NS_PER_MS) };

	cgroups_init(&reader.cgroups);
	free(reader.cgroups.mount);
	reader.cgroups.mount = NULL;
	processes_init(&reader.processes, true, &reader.background.inspector);
	succeeded(background_init(
		&reader.background,
		(struct background_settings){ NULL, &symbols, &memory, .wake_fd = -1 }));
	catalog_init(&reader.catalog, reader.background.services, &memory, false);
	intake_init(&reader.intake, &reader.catalog, &reader.processes, &reader.cgroups);

	read_rings(&reader, input);
	intake_read_stacks(&reader.intake);
	services_finish(&reader.background.services);
	assert(!reader.tally->unfinished && !reader.intake.held_bytes);
	finish_metrics(reader.tally, &(struct sampling_settings){ { &wall, 1 }, .frequency = 99 });
	check_profile(reader.tally->profile);

	tally_destroy(reader.tally);
	intake_deinit(&reader.intake);
	processes_deinit(&reader.processes);
	background_deinit(&reader.background);
	catalog_deinit(&reader.catalog);
	cgroups_deinit(&reader.cgroups);
}

/* The seeds tell of one process, with one file and some generated code. */
enum {
	PID = 7,
	INODE = 9,
	CODE = 0x1000,
	STACK = 0x8000,
	TASK_ID = 11,
	IMAGE_ID = 13,
	FILE_ID = 15,
	USER_ID = 17,
	KERNEL_ID = 19,
	WAIT_ID = 21,
	SCRIPT_ID = 23,
	FUNCTION_ID = 25,
};

static const struct count_key key = {
	{ TASK_ID }, { USER_ID },	    { FILE_ID, 16 << FRAME_KIND_BITS }, { KERNEL_ID }, 32,
	SCRIPT_ID,   .walk_end = WALK_WHOLE
};

static void put_perf_record(byte_vec *ring, u32 type, u16 misc, const void *body, size_t size)
{
	struct perf_event_header header = { type, misc, sizeof(header) + size + sizeof(u64) };
	u64 time = ring->len;

	vec_append(ring, &header, sizeof(header));
	vec_append(ring, body, size);
	vec_append(ring, &time, sizeof(time));
}

static void put_bpf_record(byte_vec *ring, const void *record, u32 size)
{
	u64 time = ring->len;
	struct perf_event_header header = { PERF_RECORD_SAMPLE, 0,
					    sizeof(header) + sizeof(time) + sizeof(size) + size };

	vec_append(ring, &header, sizeof(header));
	vec_append(ring, &time, sizeof(time));
	vec_append(ring, &size, sizeof(size));
	vec_append(ring, record, size);
}

static void put_sample(byte_vec *ring, u8 flags)
{
	const struct registers regs = {
		{ [X86_BP] = STACK, [X86_SP] = STACK, [X86_IP] = CODE + 16 }, ALL_REGISTERS
	};
	const struct {
		struct sample_record record;
		u64 kernel[2];
		struct raw_frame user[3];
		struct script_frame script[2];
		struct code_range range;
		struct handover handover;
	} sample = {
		{ RECORD_SAMPLE,
		  flags,
		  2,
		  3,
		  1,
		  .script_frames = 2,
		  .language = LANGUAGE_PYTHON,
		  .wait = WAIT_ID,
		  key,
		  { PID, PID, IMAGE_ID, 1, "thread", "app" } },
		{ 32, 64 },
		{ key.user_leaf, make_frame(FRAME_FILE, FILE_ID, 64),
		  make_frame(FRAME_GENERATED, IMAGE_ID, 3 * CODE) },
		{ { FUNCTION_ID, 2, { 1 } }, { LOST_GARBAGE } },
		{ CODE, 2 * CODE, 0, FILE_ID, .inode = INODE },
		{ { regs, .max_depth = 8 }, regs },
	};

	put_bpf_record(ring, &sample,
		       sizeof(sample) - (flags & SAMPLE_HANDED_OVER ? 0 : sizeof(sample.handover)));
}

static void put_stack(byte_vec *ring)
{
	const struct {
		struct stack_piece_record record;
		u64 words[4];
	} piece = { { RECORD_STACK_PIECE, .size = sizeof(piece.words), .address = STACK },
		    { STACK + 16, CODE + 64, 0, CODE + 96 } };

	put_bpf_record(ring, &piece, sizeof(piece));
}

static void put_function(byte_vec *ring)
{
	for (int part = 0; part < FUNCTION_PARTS; part++) {
		const struct {
			struct name_piece_record record;
			char bytes[8];
		} piece = { { RECORD_NAME_PIECE, part, 1, .function = FUNCTION_ID, .size = 8 },
			    "cart.py" };

		put_bpf_record(ring, &piece, sizeof(piece));
	}
}

static void put_start(byte_vec *ring)
{
	const struct {
		u32 pid, tid;
		u64 start, size, offset, device, inode, generation;
		u32 protection, flags;
		char path[8];
	} mapping = { PID, PID, CODE, CODE, .inode = INODE, .flags = MAP_PRIVATE, "/app" };
	const struct task_record fork = { RECORD_FORK, .pid = PID, PID, 1 };

	put_bpf_record(ring, &fork, sizeof(fork));
	put_perf_record(ring, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, (u32[]){ PID, PID }, 8);
	put_perf_record(ring, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, &mapping, sizeof(mapping));
}

static void put_others(byte_vec *ring)
{
	const struct count_record counts[] = {
		{ RECORD_COUNT, .key = key, { 2, 2 } },
		{ RECORD_COUNT,
		  .key = { .wait = WAIT_ID,
			   .waker = WAIT_ID,
			   .holder = UNKNOWN_WAKER,
			   .is_wait = true,
			   .step = 3 },
		  { 1, 500, 20, 500, 3000 } },
	};
	const struct change_record change = { RECORD_TASK_CHANGE, CHANGE_COMM, .tid = PID };
	const struct task_record exit = { RECORD_PROCESS_EXIT, .pid = PID, PID };
	const u64 words[] = { 64, 16, 'f' };

	put_perf_record(ring, PERF_RECORD_KSYMBOL, 0, words, sizeof(words));
	put_perf_record(ring, PERF_RECORD_LOST, 0, words, 2 * sizeof(u64));
	put_perf_record(ring, PERF_RECORD_THROTTLE, 0, NULL, 0);
	put_bpf_record(ring, &change, sizeof(change));
	put_bpf_record(ring, &counts[0], sizeof(*counts));
	put_bpf_record(ring, &counts[1], sizeof(*counts));
	put_bpf_record(ring, &exit, sizeof(exit));
}

void fuzz_write_seeds(struct seeds *seeds)
{
	for (int flags = 0; flags < 2 * SAMPLE_OF_CENSUS; flags++) {
		AUTO_BYTES byte_vec seed = { 0 };
		u16 size;

		vec_extend(&seed, sizeof(size));
		put_start(&seed);
		put_function(&seed);
		put_stack(&seed);
		put_sample(&seed, flags);
		size = seed.len - sizeof(size);
		memcpy(seed.items, &size, sizeof(size));
		/* The second ring takes all the rest. */
		vec_append(&seed, &(u16){ RING_SIZE }, sizeof(u16));
		put_others(&seed);
		seeds_add(seeds, seed.items, seed.len);
	}
}
