#include "capture/bpf/script_walkers.h"

#include <bpf/bpf.h>

struct script_walker {
	struct bpf_program *program;
	struct bpf_map *map;
	bool is_called;
	enum language language;
};

#define KINDS_OF_WALKER 3
#define WALKERS		(KINDS_OF_WALKER * (LANGUAGES - 1))

#define WALKERS_OF(language, name) \
	[language] = { all->tick_in_##name, all->wait_in_##name, all->waker_in_##name },

static struct script_walker script_walker(const struct profile_bpf *bpf, size_t index)
{
	const __typeof__(bpf->progs) *all = &bpf->progs;
	struct bpf_program *const programs[LANGUAGES][KINDS_OF_WALKER] = { FOR_EACH_LANGUAGE(
		WALKERS_OF) };
	struct script_walker walker = (struct script_walker[KINDS_OF_WALKER]){
		{ NULL, bpf->maps.tick_walkers, bpf_program__autoload(all->on_tick) },
		{ NULL, bpf->maps.wait_walkers, bpf_program__autoload(all->on_switch) },
		{ NULL, bpf->maps.waker_walkers, bpf->rodata->settings.wakers },
	}[index % KINDS_OF_WALKER];

	walker.language = 1 + index / KINDS_OF_WALKER;
	walker.program = programs[walker.language][index % KINDS_OF_WALKER];
	return walker;
}

void choose_script_walkers(const struct profile_bpf *run, struct profile_bpf *bpf,
			   language_set languages)
{
	for (size_t i = 0; i < WALKERS; i++) {
		struct script_walker walker = script_walker(bpf, i);

		bpf_program__set_autoattach(walker.program, false);
		bpf_program__set_autoload(walker.program, (languages >> walker.language & 1) &&
								  script_walker(run, i).is_called);
	}
}

struct error *install_script_walkers(const struct profile_bpf *run, const struct profile_bpf *from)
{
	for (size_t i = 0; i < WALKERS; i++) {
		struct script_walker walker = script_walker(from, i);

		if (bpf_program__autoload(walker.program) &&
		    bpf_map_update_elem(bpf_map__fd(script_walker(run, i).map),
					&(u32){ walker.language },
					&(int){ bpf_program__fd(walker.program) }, BPF_ANY))
			return error_errno("cannot install the walker of script frames");
	}
	return NULL;
}
