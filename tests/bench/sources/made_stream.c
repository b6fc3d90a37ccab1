#include "made_stream.h"

#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "base/hash.h"
#include "base/io.h"
#include "capture/sizing.h"
#include "process/procfs.h"

#define USER_FRAMES   30
#define KERNEL_FRAMES 12
#define KERNEL_CHAINS 2000
#define CALL_SITES    32768
#define LEAF_SITES    65536
#define COMPILE_TICKS 20

enum id_kind {
	ID_TASK,
	ID_IMAGE,
	ID_CODE,
	ID_CALLERS,
	ID_KERNEL,
	ID_SITE,
	ID_DICE
};

struct machine {
	struct made_stream stream;
	const struct scenario *scenario;
	struct sizing sizing;
	u32 frequency;
	u32 pids[MADE_PROCESSES], compilers[MADE_CPUS], next_pid;
	struct address_space *space;
	struct code_range ranges[2];
	u64_vec kernel_functions;
	struct handover handover;
	u64 stack_bottom;
	byte_vec stack, record;
	u64 *seen;
	u64 throws, chains;
	u32 cpu;
	bool wake;
};

static u64 id_of(enum id_kind kind, u64 number)
{
	return XXH3_64bits_withSeed(&number, sizeof(number), kind) | 1;
}

static u64 pick(u64 id, u64 limit)
{
	return (id >> 1) % limit;
}

static u64 random_below(struct machine *machine, u64 limit)
{
	return pick(id_of(ID_DICE, machine->throws++), limit);
}

static void start_processes(struct machine *machine)
{
	for (u32 i = 0; i < MADE_PROCESSES; i++) {
		pid_t pid = fork();

		if (pid < 0)
			err(1, "cannot start %d processes", MADE_PROCESSES);
		if (!pid) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			pause();
			_exit(0);
		}
		machine->pids[i] = pid;
	}
}

static struct address_space *read_own_maps(void)
{
	AUTO_BYTES byte_vec text = { 0 };

	if (!read_file_at(AT_FDCWD, "/proc/self/maps", &text, MIB))
		err(1, "cannot read /proc/self/maps");
	return procfs_parse_maps(cursor_over_bytes(&text));
}

static struct code_range range_at(const struct machine *machine, u64 address)
{
	const struct mapping *mapping = address_space_find(machine->space, address);
	struct file_identity file;
	struct stat status;

	if (stat(mapping->file->path, &status))
		err(1, "%s", mapping->file->path);
	file = file_identity_of(&status);
	return (struct code_range){
		.start = mapping->start,
		.end = mapping->end,
		.offset = mapping->offset,
		.code = id_of(ID_CODE, mapping->start),
		.size = file.size,
		.modified_ns = file.modified_ns,
		.changed_ns = file.changed_ns,
		.inode = file.inode,
	};
}

static void read_kernel_functions(u64_vec *functions)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	char line[1024], *type;

	while (symbols && fgets(line, sizeof(line), symbols)) {
		u64 address = strtoull(line, &type, 16);

		if (address && type[1] == 'T')
			vec_push(functions, address);
	}
	if (!symbols || !functions->len)
		errx(1, "/proc/kallsyms shows no addresses; run as root");
	fclose(symbols);
}

/* Keeps this thread's registers and stack from @depth calls down, for the walks to be finished. */
static __attribute__((noinline)) void copy_own_stack(struct machine *machine, u32 depth)
{
	struct registers *start = &machine->handover.start;
	volatile u8 locals[256] = { 0 };
	ucontext_t *context;

	if (depth) {
		copy_own_stack(machine, depth - 1);
		locals[0]++; /* so that this is no tail call */
		return;
	}
	context = must_calloc(1, sizeof(*context));
	getcontext(context);
	*start = (struct registers){
		.values = { [X86_IP] = context->uc_mcontext.gregs[REG_RIP],
			    [X86_SP] = context->uc_mcontext.gregs[REG_RSP],
			    [X86_BP] = context->uc_mcontext.gregs[REG_RBP],
			    [X86_BX] = context->uc_mcontext.gregs[REG_RBX] },
		.known = ALL_REGISTERS,
	};
	machine->handover.stop.max_depth = DEFAULT_MAX_DEPTH;
	walk_begin(&machine->handover.stop, start);
	free(context);
	machine->stack_bottom = start->values[X86_SP];
	/* The auxiliary vector's random bytes lie just above the first frame. */
	vec_append(&machine->stack, (const u8 *)machine->stack_bottom,
		   (getauxval(AT_RANDOM) & ~7UL) - machine->stack_bottom);
}

static void *map_memory(size_t size, int flags)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags,
			    -1, 0);

	if (memory == MAP_FAILED)
		out_of_memory();
	return memory;
}

static size_t seen_size(const struct machine *machine)
{
	return sizeof(*machine->seen) << machine->sizing.seen_bits;
}

struct made_stream *made_stream_create(const struct scenario *scenario,
				       const struct sampling_settings *sampling)
{
	struct machine *machine = must_calloc(1, sizeof(*machine));
	struct memory_shares unlimited = share_out_memory(UINT64_MAX);
	struct made_stream *stream = &machine->stream;

	start_processes(machine);
	machine->scenario = scenario;
	machine->sizing = choose_sizing(sampling, MADE_CPUS, &unlimited);
	machine->frequency = sampling->frequency;
	machine->next_pid = PID_MAX_LIMIT + MADE_THREADS;
	/* First, or stale words on it would point into every mapping that is parsed below. */
	copy_own_stack(machine, USER_FRAMES - 6);
	machine->space = read_own_maps();
	machine->ranges[0] = range_at(machine, (u64)made_stream_create);
	machine->ranges[1] = range_at(machine, (u64)getpid);
	read_kernel_functions(&machine->kernel_functions);
	machine->seen = map_memory(seen_size(machine), MAP_POPULATE);
	vec_reserve(&stream->counts, machine->sizing.counts);
	memset(stream->counts.items, 0xff, stream->counts.cap * vec_item_size(&stream->counts));
	for (u32 cpu = 0; cpu < MADE_CPUS; cpu++)
		stream->rings[cpu] = (struct ring){
			map_memory(sizeof(struct perf_event_mmap_page), 0),
			map_memory(machine->sizing.buffer_size, 0),
			machine->sizing.buffer_size,
			cpu,
		};
	return stream;
}

void made_stream_destroy(struct made_stream *stream)
{
	struct machine *machine = container_of(stream, struct machine, stream);

	for (u32 i = 0; i < MADE_PROCESSES; i++)
		kill((pid_t)machine->pids[i], SIGKILL);
	for (u32 i = 0; i < MADE_PROCESSES; i++)
		waitpid((pid_t)machine->pids[i], NULL, 0);
	for (u32 cpu = 0; cpu < MADE_CPUS; cpu++) {
		munmap(stream->rings[cpu].control, sizeof(struct perf_event_mmap_page));
		munmap((void *)stream->rings[cpu].data, stream->rings[cpu].size);
	}
	munmap(machine->seen, seen_size(machine));
	address_space_put(machine->space);
	vec_deinit(&machine->kernel_functions);
	vec_deinit(&machine->stack);
	vec_deinit(&machine->record);
	vec_deinit(&stream->counts);
	free(machine);
}

u32 made_stream_some_pid(const struct made_stream *stream)
{
	return ((const struct machine *)stream)->pids[0];
}

void made_stream_forget_ids(struct made_stream *stream)
{
	struct machine *machine = container_of(stream, struct machine, stream);

	memset(machine->seen, 0, seen_size(machine));
}

static void put(struct machine *machine, const void *bytes, size_t size)
{
	vec_append(&machine->record, (const u8 *)bytes, size);
}

static void begin_record(struct machine *machine, u32 type, u16 misc)
{
	machine->record.len = 0;
	put(machine, &(struct perf_event_header){ type, misc }, sizeof(struct perf_event_header));
}

static void begin_bpf_record(struct machine *machine, const void *start, size_t size)
{
	begin_record(machine, PERF_RECORD_SAMPLE, 0);
	put(machine, &machine->stream.now_ns, sizeof(u64));
	put(machine, &(u32){ 0 }, sizeof(u32)); /* a size, which the reader skips */
	put(machine, start, size);
}

/* Writes the record as perf does. False if the buffer is full. */
static bool send_record(struct machine *machine)
{
	struct ring *ring = &machine->stream.rings[machine->cpu];
	u64 head = ring->control->data_head, quarter = ring->size / 4;
	size_t start = head % ring->size, size, first;

	put(machine, &(u64){ 0 }, -machine->record.len % 8);
	if (((struct perf_event_header *)machine->record.items)->type != PERF_RECORD_SAMPLE)
		put(machine, &machine->stream.now_ns, sizeof(u64));
	size = machine->record.len;
	((struct perf_event_header *)machine->record.items)->size = size;
	if (head + size - ring->control->data_tail > ring->size)
		return false;
	first = MIN(size, ring->size - start);
	memcpy((u8 *)ring->data + start, machine->record.items, first);
	memcpy((u8 *)ring->data, machine->record.items + first, size - first);
	ring->control->data_head += size;
	machine->wake |= head / quarter != (head + size) / quarter;
	return true;
}

static void send_task(struct machine *machine, struct task_record record)
{
	begin_bpf_record(machine, &record, sizeof(record));
	send_record(machine);
}

static void send_mapping(struct machine *machine, u32 pid, const struct mapping *mapping)
{
	const struct {
		u32 pid, tid;
		u64 start, size, offset, device, inode, generation;
		u32 protection, flags;
	} body = { pid,
		   pid,
		   mapping->start,
		   mapping->end - mapping->start,
		   mapping->offset,
		   .inode = mapping->file->inode,
		   .protection = PROT_EXEC,
		   .flags = MAP_PRIVATE };

	begin_record(machine, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER);
	put(machine, &body, sizeof(body));
	put(machine, mapping->file->path, strlen(mapping->file->path) + 1);
	send_record(machine);
}

static void replace_compiler(struct machine *machine)
{
	u32 parent = machine->pids[random_below(machine, MADE_PROCESSES)];
	u32 old = machine->compilers[machine->cpu], pid = machine->next_pid++;

	if (old)
		send_task(machine, (struct task_record){ RECORD_PROCESS_EXIT, .pid = old, old });
	machine->compilers[machine->cpu] = pid;
	send_task(machine, (struct task_record){ RECORD_FORK, .pid = pid, pid, parent });
	begin_record(machine, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC);
	put(machine, (u32[]){ pid, pid }, 2 * sizeof(u32));
	put(machine, "cc1", sizeof("cc1"));
	send_record(machine);
	vec_for_each(mapping, &machine->space->mappings)
		if (mapping->file)
			send_mapping(machine, pid, mapping);
}

static struct task_identity choose_task(struct machine *machine)
{
	u32 thread = random_below(machine, MADE_THREADS), pid = machine->compilers[machine->cpu];

	if (pid && random_below(machine, 100) < machine->scenario->in_compilers)
		return (struct task_identity){ pid, pid, id_of(ID_IMAGE, pid), 0, "cc1", "cc1" };
	pid = machine->pids[thread % MADE_PROCESSES];
	return (struct task_identity){
		pid, PID_MAX_LIMIT + thread, id_of(ID_IMAGE, pid), 0, "worker", "service"
	};
}

static u64 user_site(const struct machine *machine, u64 site)
{
	const struct code_range *range = &machine->ranges[site % ARRAY_SIZE(machine->ranges)];

	return range->start + pick(id_of(ID_SITE, site), range->end - range->start);
}

static struct raw_frame frame_at(const struct machine *machine, u64 address)
{
	const struct code_range *range = machine->ranges;

	while (address - range->start >= range->end - range->start &&
	       range < machine->ranges + ARRAY_SIZE(machine->ranges) - 1)
		range++;
	return make_frame(FRAME_FILE, range->code, address - range->start + range->offset);
}

/* Chains share their outer third with very many others, and their middle third with some. */
static u64 user_caller(const struct machine *machine, u64 chain, u32 frame)
{
	static const u64 variants[] = { UINT64_MAX, 4096, 16 };
	u64 variant = chain % variants[3 * frame / USER_FRAMES];

	return user_site(machine, pick(id_of(ID_SITE, variant * USER_FRAMES + frame), CALL_SITES));
}

static u64 kernel_site(const struct machine *machine, u64 chain, u32 frame)
{
	const u64_vec *functions = &machine->kernel_functions;

	return functions->items[pick(id_of(ID_KERNEL, chain * KERNEL_FRAMES + frame),
				     functions->len)] +
	       5;
}

/* As in bpf/counts.h, collisions included. */
static bool ids_seen(struct machine *machine, const struct count_key *key, bool mark)
{
	const u64 ids[] = { key->task, key->user_callers, key->user_leaf.code,
			    key->kernel_callers };
	bool seen = true;

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
		u64 *slot = &machine->seen[ids[i] >> (64 - machine->sizing.seen_bits)];

		if (ids[i] && mark)
			*slot = ids[i];
		seen &= !ids[i] || *slot == ids[i];
	}
	return seen;
}

static void send_stack(struct machine *machine)
{
	machine->handover.copy = (struct copy_id){ machine->cpu, machine->stream.samples };
	for (size_t at = 0; at < machine->stack.len; at += STACK_PIECE_SIZE) {
		struct stack_piece_record piece = {
			.type = RECORD_STACK_PIECE,
			.size = MIN(STACK_PIECE_SIZE, machine->stack.len - at),
			.copy = machine->handover.copy,
			.address = machine->stack_bottom + at,
		};

		begin_bpf_record(machine, &piece, sizeof(piece));
		put(machine, machine->stack.items + at, piece.size);
		send_record(machine);
	}
}

static bool send_sample(struct machine *machine, const struct sample_record *sample, u64 chain,
			u64 leaf)
{
	begin_bpf_record(machine, sample, sizeof(*sample));
	for (u32 frame = 0; frame < sample->kernel_frames; frame++)
		put(machine, &(u64){ kernel_site(machine, chain % KERNEL_CHAINS, frame) },
		    sizeof(u64));
	for (u32 i = 0; i < sample->user_frames; i++) {
		struct raw_frame frame =
			frame_at(machine, i ? user_caller(machine, chain, i) : leaf);

		put(machine, &frame, sizeof(frame));
	}
	put(machine, machine->ranges, sizeof(machine->ranges));
	if (sample->flags & SAMPLE_HANDED_OVER)
		put(machine, &machine->handover, sizeof(machine->handover));
	if (!send_record(machine)) {
		machine->stream.dropped++;
		return false;
	}
	machine->stream.sent++;
	return true;
}

static void take_sample(struct machine *machine)
{
	const struct scenario *scenario = machine->scenario;
	u64 novelty = random_below(machine, 100);
	bool new_chain = !machine->chains || novelty < scenario->new_callers;
	u64 chain = new_chain ? machine->chains++ : random_below(machine, machine->chains);
	u64 site = !new_chain && novelty < scenario->new_stacks ? random_below(machine, LEAF_SITES)
								: chain % LEAF_SITES;
	u64 leaf = user_site(machine, site);
	struct sample_record sample = {
		.type = RECORD_SAMPLE,
		.user_frames = USER_FRAMES,
		.ranges = ARRAY_SIZE(machine->ranges),
		.weight = 1,
		.key = { .user_callers = id_of(ID_CALLERS, chain),
			 .user_leaf = frame_at(machine, leaf),
			 .walk_end = WALK_WHOLE },
		.task = choose_task(machine),
	};

	sample.key.task = id_of(ID_TASK, sample.task.tid);
	if (chain % 3 == 0) {
		sample.kernel_frames = KERNEL_FRAMES;
		sample.key.kernel_callers = id_of(ID_KERNEL, chain % KERNEL_CHAINS);
		sample.key.kernel_leaf = kernel_site(machine, chain % KERNEL_CHAINS, 0);
	}
	if (random_below(machine, 100) < scenario->handed_over) {
		sample.flags = SAMPLE_HANDED_OVER;
		sample.user_frames = 1;
		send_stack(machine);
		send_sample(machine, &sample, chain, machine->handover.start.values[X86_IP]);
		machine->wake = true;
	} else if (ids_seen(machine, &sample.key, false)) {
		/* Among so many threads a key hardly ever repeats before its table is emptied. */
		vec_push(&machine->stream.counts, { sample.key, { 1, 1 } });
	} else if (send_sample(machine, &sample, chain, leaf)) {
		ids_seen(machine, &sample.key, true);
	}
}

void made_stream_run(struct made_stream *stream, u64 until_ns)
{
	struct machine *machine = container_of(stream, struct machine, stream);

	for (machine->wake = false; !machine->wake && stream->now_ns < until_ns;
	     stream->samples++) {
		u64 tick = stream->samples / MADE_CPUS;

		machine->cpu = stream->samples % MADE_CPUS;
		stream->now_ns = stream->start_ns +
				 stream->samples * NS_PER_S / MADE_CPUS / machine->frequency;
		if (machine->scenario->in_compilers && (tick + machine->cpu) % COMPILE_TICKS == 0)
			replace_compiler(machine);
		take_sample(machine);
	}
}
