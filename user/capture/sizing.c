#include "capture/sizing.h"

#include "control.h"

/* Maps grow with the machine up to here. One that is too small costs time, but no sample. */
#define MOST_CPUS_PLANNED 1024

/*
 * With many threads, nearly every sample has a key of its own. A table should be under half full
 * after a second of that at the default frequency.
 */
#define COUNTS_PER_CPU	200
#define FEWEST_COUNTS	8192
#define THREADS_PER_CPU 512
#define FEWEST_THREADS	16384
/* Each thread takes a slot, and so does each chain of callers. Rounded down to a power of two. */
#define SEEN_PER_CPU 4096
#define FEWEST_SEEN  65536
/* What those come to, with every map full. */
#define MAP_BYTES_PER_CPU (164 * KIB)

/* A record's size has 16 bits. */
#define LARGEST_STACK_COPY (64 * KIB - 8)
#define BURST_STACK_COPY   (16 * KIB)
#define FEWEST_COPIES	   16

/*
 * A buffer holds what arrives while we wait for a CPU, which at worst is one stack copy for each
 * sample. Large machines get less for each CPU, to keep the sum within its share.
 */
static size_t choose_buffer_size(const struct sampling_settings *sampling, size_t least,
				 size_t cpus, u64 share)
{
	u64 frequency = NS_PER_S / clock_period_ns(sampling);
	size_t size = frequency > 2000 ? 4 * least : (frequency > 200 ? 2 * least : least);

	/* Other events come in bursts, at any rate. */
	vec_for_each(trigger, &sampling->triggers)
		if (trigger->kind != TRIGGER_CLOCK)
			size = 16 * MIB;

	while (size > 256 * KIB && size * cpus > share)
		size /= 2;
	return size;
}

static u32 scale(u32 cpus, u32 per_cpu, u32 fewest)
{
	return MAX(cpus * per_cpu, fewest);
}

struct sizing choose_sizing(const struct sampling_settings *sampling, u32 online_cpus,
			    const struct memory_shares *memory)
{
	u32 planned = MIN(MIN(online_cpus, MOST_CPUS_PLANNED), memory->maps / MAP_BYTES_PER_CPU);

	return (struct sizing){
		.buffer_size = choose_buffer_size(sampling, MIB, online_cpus, memory->buffers),
		.workspaces_per_cpu = has_only_clock(sampling) ? 1 : MAX_WORKSPACES_PER_CPU,
		.counts = sampling->stack_storage ?: scale(planned, COUNTS_PER_CPU, FEWEST_COUNTS),
		.seen_bits = 31 - __builtin_clz(scale(planned, SEEN_PER_CPU, FEWEST_SEEN)),
		.threads = scale(planned, THREADS_PER_CPU, FEWEST_THREADS),
	};
}

size_t choose_size_for_copies(const struct sampling_settings *sampling, u32 online_cpus,
			      const struct memory_shares *memory)
{
	return choose_buffer_size(sampling, 2 * MIB, online_cpus, memory->buffers);
}

u32 choose_stack_copy(const struct sampling_settings *sampling, size_t buffer_size)
{
	size_t size = MIN(buffer_size / FEWEST_COPIES, LARGEST_STACK_COPY);

	vec_for_each(trigger, &sampling->triggers)
		if (trigger->kind == TRIGGER_SOFTWARE)
			size = MIN(size, BURST_STACK_COPY);
	return sampling->no_user_stacks ? 0 : size;
}
