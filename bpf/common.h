/* What every part of the BPF side uses: the settings, hashing, and the way to userspace. */
#pragma once

#include "control.h"
#include "mix.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_tracing.h>

const volatile struct bpf_settings settings = {};
volatile union bpf_phase phase;
volatile struct bpf_timeline timeline;
/* Every sample reads the phase, so losses are counted in other cache lines. */
struct bpf_losses losses __attribute__((aligned(64)));

/* Both lead to the CPU's one buffer. An urgent record also wakes the reader. */
struct perf_events {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, __u32);
	__type(value, __u32);
} records SEC(".maps"), urgent_records SEC(".maps");

static __always_inline bool send(void *ctx, void *record, __u64 size, bool urgent)
{
	if (urgent)
		return !bpf_perf_event_output(ctx, &urgent_records, BPF_F_CURRENT_CPU, record,
					      size);
	return !bpf_perf_event_output(ctx, &records, BPF_F_CURRENT_CPU, record, size);
}

static __always_inline __u64 time_in_epoch(__u64 time_ns, __u32 epoch)
{
	__u64 origin = timeline.origin_ns[epoch & 1];

	return time_ns > origin ? time_ns - origin : 0;
}

static __always_inline __u32 step_of(__u64 time_ns, __u32 epoch)
{
	return settings.step_ns ? time_in_epoch(time_ns, epoch) / settings.step_ns : 0;
}

/* mix() twice over. One round carries a change of the top bit through, whatever the seed. */
static __always_inline __u64 stir(__u64 hash, __u64 word)
{
	return mix(mix(hash, word), settings.hash_seed);
}

/* Words that collide before the seed has gone in would do so under every seed. */
static __always_inline __u64 first_hash(void)
{
	return settings.hash_seed;
}

/* Makes an id of a hash. */
static __always_inline __u64 finish_id(__u64 hash)
{
	return mix(hash, settings.hash_seed) | 1;
}

static __always_inline __u64 id_of_words(const void *data, __u32 size)
{
	const __u64 *words = data;
	__u64 hash = first_hash();

	for (__u32 i = 0; i < size / 8; i++)
		hash = stir(hash, words[i]);
	return finish_id(hash);
}

/* The verifier allows no arithmetic on a typed pointer, so this copies it as a number. */
static __always_inline __u64 address_of(const void *pointer)
{
	__u64 address = 0;

	bpf_probe_read_kernel(&address, sizeof(address), &pointer);
	return address;
}
