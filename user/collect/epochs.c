#include "collect/epochs.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "collect/tally_names.h"

void epochs_init(struct epochs *epochs, struct capture *capture,
		 const struct sampling_settings *sampling)
{
	*epochs = (struct epochs){ capture, sampling, tally_create(0, sampling->step_ns) };
}

void epochs_deinit(struct epochs *epochs)
{
	tally_destroy(epochs->open);
	vec_for_each(tally, &epochs->ended)
		tally_destroy(*tally);
	vec_deinit(&epochs->ended);
}

void epochs_start(struct epochs *epochs)
{
	capture_start(epochs->capture);
	epochs->opened_ns = monotonic_ns();
}

/* Ends the open tally's time. Its last samples are still to be fetched. */
static void open_next(struct epochs *epochs)
{
	struct run_info *info = &epochs->open->profile->info;
	u64 now = monotonic_ns();

	info->duration_ns = now - epochs->opened_ns;
	info->start_ns = realtime_ns() - info->duration_ns;
	info->cpus = capture_sampled_cpus(epochs->capture);
	vec_push(&epochs->ended, epochs->open);
	epochs->open = tally_create(epochs->open->epoch + 1, epochs->sampling->step_ns);
	epochs->opened_ns = now;
}

static void take_losses(struct epochs *epochs)
{
	u64 untracked = capture_totals(epochs->capture).untracked_children;
	struct tally *tally = vec_last(&epochs->ended);

	for (u32 metric = 0; metric < epochs->sampling->triggers.len; metric++)
		tally->lost_weight[metric] +=
			capture_take_lost_weight(epochs->capture, tally->epoch, metric);
	if (untracked > epochs->untracked_children)
		log_warning("%" PRIu64 " processes were not followed: the kernel's table was full",
			    untracked - epochs->untracked_children);
	epochs->untracked_children = untracked;
}

void epochs_cut(struct epochs *epochs)
{
	open_next(epochs);
	capture_next_epoch(epochs->capture);
	take_losses(epochs);
}

void epochs_stop(struct epochs *epochs)
{
	open_next(epochs);
	capture_stop(epochs->capture);
	take_losses(epochs);
}

/* While a cut is made, samples of both epochs arrive. */
struct tally *epochs_tally(const struct epochs *epochs, u32 epoch)
{
	if (epoch == epochs->open->epoch || !epochs->ended.len)
		return epochs->open;
	return vec_last(&epochs->ended);
}

/* Sets off what the tally still needs. */
static bool is_complete(struct tally *tally, const struct services *services)
{
	tally_name_locations(tally, services, true);
	return !tally->unfinished;
}

struct tally *epochs_take(struct epochs *epochs, const struct services *services, bool wait)
{
	struct tally *oldest;

	if (!epochs->ended.len)
		return NULL;
	oldest = epochs->ended.items[0];
	while (!is_complete(oldest, services)) {
		if (!wait)
			return NULL;
		services_finish(services);
	}
	vec_remove(&epochs->ended, 0, 1);
	reused_text_unname(&oldest->reused_text, oldest->profile, oldest->kernel_module);
	return oldest;
}
