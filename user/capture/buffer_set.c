#include "capture/buffer_set.h"

#include <sys/epoll.h>

#include "base/log.h"
#include "capture/limits.h"
#include "capture/online_cpus.h"

struct error *buffer_set_init(struct buffer_set *set, const struct capture_settings *settings)
{
	size_t lockable;

	*set = (struct buffer_set){ settings, .epoll_fd = epoll_create1(EPOLL_CLOEXEC) };
	if (set->epoll_fd < 0)
		return error_errno("cannot create an epoll descriptor");
	TRY(read_online_cpus(&set->online));
	vec_for_each(cpu, &settings->target->cpus)
		if (!contains_id(&set->online, *cpu))
			return error_new("CPU %u is not online; lscpu lists those that are", *cpu);
	set->sizing = choose_sizing(settings->sampling, set->online.len, settings->memory);
	lockable = lockable_buffer_size(set->sizing.buffer_size, MAX(set->online.len, 1));
	/* The usual limit denies the largest buffers, which is not worth a warning. */
	set->short_of_memory = lockable < MIN(set->sizing.buffer_size, MIB);
	set->sizing.buffer_size = lockable;
	return NULL;
}

/* A user without privileges has 512 KiB at least, which does, so that needs no warning either. */
void buffer_set_fit_stack_copies(struct buffer_set *set)
{
	const struct capture_settings *settings = set->settings;
	size_t wanted =
		choose_size_for_copies(settings->sampling, set->online.len, settings->memory);

	set->sizing.buffer_size = lockable_buffer_size(wanted, MAX(set->online.len, 1));
	set->sizing.stack_copy = choose_stack_copy(settings->sampling, set->sizing.buffer_size);
	set->short_of_memory = set->sizing.buffer_size < MIN(wanted, MIB / 2);
}

void buffer_set_deinit(struct buffer_set *set)
{
	vec_for_each(buffer, &set->buffers)
		cpu_buffer_deinit(buffer);
	vec_deinit(&set->buffers);
	vec_deinit(&set->online);
	close_fd(&set->epoll_fd);
}

bool buffer_set_samples(const struct buffer_set *set, u32 cpu)
{
	const u32_vec *wanted = &set->settings->target->cpus;

	return !wanted->len || contains_id(wanted, cpu);
}

static struct error *connect_cpu(struct buffer_set *set, struct cpu_buffer *buffer)
{
	struct epoll_event readable = { .events = EPOLLIN };

	if (epoll_ctl(set->epoll_fd, EPOLL_CTL_ADD, buffer->output_fd, &readable))
		return error_errno("cannot wait for the buffer of CPU %u", buffer->ring.cpu);
	return set->connect(set->context, set, buffer);
}

/* The kernel's maps may hold the event for longer, and epoll would with them. */
static void close_cpu(struct buffer_set *set, size_t index)
{
	struct cpu_buffer *buffer = &set->buffers.items[index];

	epoll_ctl(set->epoll_fd, EPOLL_CTL_DEL, buffer->output_fd, NULL);
	cpu_buffer_deinit(buffer);
	*buffer = set->buffers.items[--set->buffers.len];
}

static struct error *open_cpu(struct buffer_set *set, u32 cpu)
{
	struct cpu_buffer *buffer = vec_extend(&set->buffers, 1);
	struct error *error = cpu_buffer_init(buffer, cpu, set->sizing.buffer_size, &set->owner)
				      ?: connect_cpu(set, buffer);

	if (error)
		close_cpu(set, set->buffers.len - 1);
	return error;
}

/* Every CPU gets a buffer, sampled or not: a target may map code on any of them. */
struct error *buffer_set_open(struct buffer_set *set, struct buffer_owner owner)
{
	set->owner = owner;
	vec_for_each(cpu, &set->online)
		TRY(cpu_buffer_init(vec_extend(&set->buffers, 1), *cpu, set->sizing.buffer_size,
				    &set->owner));
	return NULL;
}

void buffer_set_fit_smallest(struct buffer_set *set)
{
	vec_for_each(buffer, &set->buffers) {
		if (buffer->ring.size >= set->sizing.buffer_size)
			continue;
		set->sizing.buffer_size = buffer->ring.size;
		set->sizing.stack_copy =
			choose_stack_copy(set->settings->sampling, buffer->ring.size);
		set->short_of_memory |= buffer->ring.size < MIB / 2;
	}
}

struct error *buffer_set_connect(struct buffer_set *set, buffer_connector *connect, void *context)
{
	set->connect = connect;
	set->context = context;
	vec_for_each(buffer, &set->buffers)
		TRY(connect_cpu(set, buffer));
	return NULL;
}

/* Indexed by the number of a CPU, up to the last that is online. The caller frees it. */
static bool *find_open_cpus(const struct buffer_set *set)
{
	size_t count = set->online.len ? vec_last(&set->online) + 1 : 1;
	bool *is_open = must_calloc(count, sizeof(*is_open));

	vec_for_each(buffer, &set->buffers)
		if (buffer->ring.cpu < count)
			is_open[buffer->ring.cpu] = true;
	return is_open;
}

bool buffer_set_follow(struct buffer_set *set)
{
	AUTO_FREE bool *is_open = NULL;
	bool opened = false;

	for (size_t i = set->buffers.len; i-- > 0;) {
		if (!cpu_buffer_is_spent(&set->buffers.items[i]))
			continue;
		log_verbose("CPU %u went offline", set->buffers.items[i].ring.cpu);
		close_cpu(set, i);
	}
	error_free(read_online_cpus(&set->online));
	is_open = find_open_cpus(set);
	vec_for_each(cpu, &set->online) {
		struct error *error;

		if (is_open[*cpu])
			continue;
		/* It may be on its way down again; if not, the next call tries anew. */
		error = open_cpu(set, *cpu);
		log_verbose("CPU %u came online%s%s", *cpu, error ? ", but: " : "",
			    error ? error->message : "");
		opened |= !error;
		error_free(error);
	}
	return opened;
}

u32 buffer_set_sampled(const struct buffer_set *set)
{
	u32 count = 0;

	vec_for_each(buffer, &set->buffers)
		count += buffer_set_samples(set, buffer->ring.cpu);
	return count;
}
