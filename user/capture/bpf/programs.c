#include "capture/bpf/programs.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/io.h"
#include "base/log.h"
#include "capture/bpf/script_walkers.h"
#include "capture/bpf/uprobe_multi.h"
#include "capture/comm_glob.h"
#include "capture/preflight.h"

/* Room in the `wanted` map for the descendants that exist when a run starts. */
#define MAX_PRESENT_DESCENDANTS 32768
/* Room in the `waits` map, which takes 104 bytes for each thread, or 192 with --wakers, and cannot
 * grow. */
#define FEWEST_WAITS	   65536
#define MAX_CHOSEN_CGROUPS 4096

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list args)
{
	if (level == LIBBPF_DEBUG || log_level() < LOG_VERBOSE)
		return 0;
	return vfprintf(stderr, format, args);
}

static struct error *fill_settings(struct bpf_settings *settings,
				   const struct capture_settings *wanted,
				   const struct sizing *sizing)
{
	const struct sampling_settings *sampling = wanted->sampling;
	const struct target_settings *target = wanted->target;

	*settings = (struct bpf_settings){
		.hash_seed = secret_seed(),
		.own_pid = getpid(),
		.pid_namespace = pid_namespace(),
		.max_depth = sampling->max_depth,
		.stack_copy_limit = sizing->buffer_size / 8,
		.workspaces_per_cpu = sizing->workspaces_per_cpu,
		.page_shift = __builtin_ctzl(sysconf(_SC_PAGESIZE)),
		.seen_shift = 64 - sizing->seen_bits,
		.cgroup = wanted->cgroup_id,
		.min_wait_ns = sampling->min_block_ns,
		.step_ns = sampling->step_ns,
		.wakers = sampling->wakers,
		.only_chosen_cgroups = names_owners(target),
		.echo_counts = sampling->streams_samples,
		.only_wanted = names_tasks(target),
		.match_comm = target->comm != NULL,
		.match_cpu = target->cpus.len != 0,
		.follow_forks = target->children || target->command,
		.include_idle = target->include_idle,
		.user_stacks = !sampling->no_user_stacks,
		.kernel_stacks = !sampling->no_kernel_stacks,
		.script_stacks = reads_scripts(sampling),
		.use_tables = !sampling->frame_pointers_only,
	};
	return target->comm ? comm_glob_compile(&settings->comm, target->comm) : NULL;
}

/* The verifier spends time only on the programs that this run needs. */
static void choose_triggers(struct programs *programs, const struct sampling_settings *sampling)
{
	struct profile_bpf *bpf = programs->bpf;

	vec_for_each(trigger, &sampling->triggers) {
		if (counts_by_cpu(trigger))
			bpf_program__set_autoload(bpf->progs.on_tick, true);
		if (trigger->kind == TRIGGER_TRACEPOINT)
			bpf_program__set_autoload(bpf->progs.on_tracepoint, true);
		if (trigger->kind == TRIGGER_UPROBE)
			bpf_program__set_autoload(bpf->progs.on_uprobe, true);
		if (!times_waits(trigger))
			continue;
		programs->times_waits = true;
		bpf->rodata->settings.times_waits = true;
		bpf->rodata->settings.wait_metric = trigger - sampling->triggers.items;
		bpf_program__set_autoload(bpf->progs.on_switch, true);
		bpf_program__set_autoload(bpf->progs.on_waking, true);
		bpf_program__set_autoload(bpf->progs.describe_waiting, true);
		bpf_program__set_autoload(bpf->progs.settle_waiting, true);
	}
	if (bpf_program__autoload(bpf->progs.on_uprobe) && uprobe_multi_works())
		bpf_program__set_expected_attach_type(bpf->progs.on_uprobe, ATTACH_UPROBE_MULTI);
}

/* The same for those that follow tasks and cgroups. */
static void choose_watchers(struct profile_bpf *bpf, const struct target_settings *target)
{
	const struct bpf_settings *settings = &bpf->rodata->settings;
	bool streams = settings->echo_counts;

	bpf_program__set_autoload(bpf->progs.on_fork,
				  !settings->only_wanted || settings->follow_forks || streams);
	bpf_program__set_autoload(bpf->progs.list_targets, streams);
	bpf_program__set_autoload(bpf->progs.on_cgroup_move, streams && filters_cgroups(target));
	bpf_program__set_autoload(bpf->progs.on_new_cgroup, settings->only_chosen_cgroups);
}

/* Twice the threads that the machine has now, but no more than it allows. */
static u32 room_for_waits(void)
{
	AUTO_BYTES byte_vec load = { 0 };
	const char *slash = NULL;
	long room;

	if (read_file_at(AT_FDCWD, "/proc/loadavg", &load, KIB))
		slash = strchr((const char *)load.items, '/');
	room = MAX(slash ? 2 * strtol(slash + 1, NULL, 10) : 0, FEWEST_WAITS);
	return MIN(room, kernel_setting("threads-max", room));
}

static void size_maps(struct programs *programs, const struct target_settings *target,
		      const struct sampling_settings *sampling, const struct sizing *sizing)
{
	struct profile_bpf *bpf = programs->bpf;
	size_t wanted = target->pids.len + 2 * target->tids.len + 1 +
			(target->children ? MAX_PRESENT_DESCENDANTS : 0);

	bpf_map__set_max_entries(bpf->maps.workspaces, programs->workspaces);
	bpf_map__set_max_entries(bpf->maps.statuses, programs->workspaces);
	bpf_map__set_max_entries(bpf->maps.counts_0, sizing->counts);
	bpf_map__set_max_entries(bpf->maps.counts_1, sizing->counts);
	bpf_map__set_max_entries(bpf->maps.seen, 1U << sizing->seen_bits);
	bpf_map__set_max_entries(bpf->maps.threads, sizing->threads);
	bpf_map__set_max_entries(bpf->maps.waits, programs->times_waits ? room_for_waits() : 1);
	if (!sampling->wakers)
		bpf_map__set_value_size(bpf->maps.waits, offsetof(struct wait, wake_up));
	bpf_map__set_max_entries(bpf->maps.chosen_cgroups,
				 names_owners(target) ? MAX_CHOSEN_CGROUPS : 1);
	bpf_map__set_max_entries(bpf->maps.wanted, wanted);
	bpf_map__set_max_entries(bpf->maps.wanted_cpus, libbpf_num_possible_cpus());
	bpf_map__set_max_entries(bpf->maps.hits, sampling->triggers.len);
	bpf_map__set_max_entries(bpf->maps.files, MAX_KNOWN_FILES);
	bpf_map__set_max_entries(bpf->maps.runtimes, MAX_KNOWN_FILES);
	bpf_map__set_max_entries(bpf->maps.tables, MAX_KNOWN_FILES);
}

/* Whether a program may call @helper, one of those that read memory. */
static bool may_read_with(enum bpf_func_id helper)
{
	const struct bpf_insn read_word[] = {
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_1, BPF_REG_10 },
		{ BPF_ALU64 | BPF_ADD, BPF_REG_1, .imm = -8 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_2, .imm = 8 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_3 },
		{ BPF_JMP | BPF_CALL, .imm = (s32)helper },
		{ BPF_JMP | BPF_EXIT },
	};
	AUTO_CLOSE int program = bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, NULL, "Dual BSD/GPL",
					       read_word, ARRAY_SIZE(read_word), NULL);

	return program >= 0;
}

static struct error *explain_refusal(int cause)
{
	/* Lockdown hides the helper. Its file in securityfs is not mounted everywhere. */
	if (may_read_with(BPF_FUNC_probe_read_user) && !may_read_with(BPF_FUNC_probe_read_kernel))
		return error_new("kernel lockdown in confidentiality mode keeps BPF from reading "
				 "the kernel's memory; boot with lockdown=integrity");
	errno = cause;
	if (errno == EPERM)
		return error_new("the kernel does not permit loading BPF programs; "
				 "run as root, outside any user namespace or sandbox" SEE_DOCTOR);
	if (errno == ENOMEM)
		return error_new("no memory for the BPF maps; lower --stack-storage-size");
	return error_new("the kernel refused the BPF programs: %m; "
			 "they need Linux " OLDEST_KERNEL
			 " or later, and -v shows its reasons" SEE_DOCTOR);
}

static struct profile_bpf *open_skeleton(const struct kernel_types *types)
{
	AUTO_FREE char *path = kernel_types_path(types);
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = path);
	struct profile_bpf *bpf = profile_bpf__open_opts(&options);

	if (bpf)
		kernel_types_serve(types, bpf->obj);
	return bpf;
}

static size_t statuses_size(const struct programs *programs)
{
	return programs->workspaces * sizeof(struct workspace_status);
}

static language_set languages_at_start(const struct programs *programs,
				       const struct sampling_settings *sampling,
				       language_set expected)
{
	const struct profile_bpf *bpf = programs->bpf;
	/* A run with probes takes long to start in any case. */
	bool has_probes = bpf_program__autoload(bpf->progs.on_tracepoint) ||
			  bpf_program__autoload(bpf->progs.on_uprobe);

	if (!reads_scripts(sampling))
		return 0;
	return has_probes ? ALL_LANGUAGES : expected;
}

static void close_skeleton(struct profile_bpf **bpf)
{
	profile_bpf__destroy(*bpf);
}

/* libbpf loads an object only once, so this opens another, with the maps of the first. */
struct error *programs_add_late_walkers(const struct programs *programs, enum language language)
{
	CLEANUP(close_skeleton) struct profile_bpf *second = open_skeleton(&programs->types);
	struct bpf_program *program;
	struct bpf_map *map;

	if (!second)
		return error_errno("cannot prepare the BPF programs");
	bpf_object__for_each_program(program, second->obj)
		bpf_program__set_autoload(program, false);
	choose_script_walkers(programs->bpf, second, 1U << language);
	bpf_object__for_each_map(map, second->obj)
		if (bpf_map__reuse_fd(map, bpf_object__find_map_fd_by_name(programs->bpf->obj,
									   bpf_map__name(map))))
			return error_errno("cannot share the BPF maps");
	if (bpf_object__load(second->obj))
		return explain_refusal(errno);
	return install_script_walkers(programs->bpf, second);
}

struct error *programs_init(struct programs *programs, const struct capture_settings *wanted,
			    const struct sizing *sizing, language_set expected)
{
	size_t size;
	const void *elf = profile_bpf__elf_bytes(&size);
	struct bpf_settings *settings;
	void *statuses;
	int cpus;

	libbpf_set_print(print_libbpf);
	cpus = libbpf_num_possible_cpus();
	*programs = (struct programs){ .were_refused = true };
	TRY(kernel_types_init(&programs->types, wanted->cache, cursor_over(elf, size)));
	programs->were_refused = false;
	programs->bpf = open_skeleton(&programs->types);
	if (!programs->bpf || cpus < 0)
		return error_errno("cannot prepare the BPF programs");
	settings = &programs->bpf->rodata->settings;
	TRY(fill_settings(settings, wanted, sizing));
	programs->workspaces = cpus * settings->workspaces_per_cpu;
	choose_triggers(programs, wanted->sampling);
	choose_watchers(programs->bpf, wanted->target);
	programs->walkers = languages_at_start(programs, wanted->sampling, expected);
	choose_script_walkers(programs->bpf, programs->bpf, programs->walkers);
	size_maps(programs, wanted->target, wanted->sampling, sizing);
	programs->bpf->bss->timeline = (struct bpf_timeline){ UINT64_MAX, UINT64_MAX };
	if (profile_bpf__load(programs->bpf)) {
		programs->were_refused = errno != ENOMEM;
		return explain_refusal(errno);
	}
	TRY(install_script_walkers(programs->bpf, programs->bpf));

	statuses = mmap(NULL, statuses_size(programs), PROT_READ, MAP_SHARED,
			bpf_map__fd(programs->bpf->maps.statuses), 0);
	if (statuses == MAP_FAILED)
		return error_errno("cannot map the BPF programs' counters");
	programs->statuses = statuses;
	return NULL;
}

void programs_deinit(struct programs *programs)
{
	if (programs->statuses)
		munmap(programs->statuses, statuses_size(programs));
	profile_bpf__destroy(programs->bpf);
	kernel_types_deinit(&programs->types);
}

struct error *programs_attach_tracepoints(struct programs *programs)
{
	return profile_bpf__attach(programs->bpf) ? error_errno("cannot attach to tracepoints")
						  : NULL;
}

u32 programs_verifier_steps(const struct programs *programs)
{
	struct bpf_program *program;
	u32 most = 0;

	bpf_object__for_each_program(program, programs->bpf->obj) {
		struct bpf_prog_info info = { 0 };

		if (bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &(u32){ sizeof(info) }))
			continue;
		log_verbose("the verifier took %u steps for %s", info.verified_insns,
			    bpf_program__name(program));
		most = MAX(most, info.verified_insns);
	}
	return most;
}

/* What the kernel has allocated for a map. */
static u64 map_memory(int map_fd)
{
	AUTO_FREE char *path = must_asprintf("/proc/self/fdinfo/%d", map_fd);
	AUTO_BYTES byte_vec text = { 0 };
	const char *field;

	if (!read_file_at(AT_FDCWD, path, &text, MIB))
		return 0;
	field = strstr((const char *)text.items, "memlock:");
	return field ? strtoull(field + strlen("memlock:"), NULL, 10) : 0;
}

u64 programs_map_memory(const struct programs *programs)
{
	struct bpf_map *map;
	u64 bytes = 0;

	bpf_object__for_each_map(map, programs->bpf->obj)
		bytes += map_memory(bpf_map__fd(map));
	return bytes;
}
