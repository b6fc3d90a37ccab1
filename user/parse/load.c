#include "parse/load.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/user_text.h"
#include "parse/foreign.h"
#include "parse/intervals.h"

/* A merge that is over sooner than the first of these shows no progress. */
#define PROGRESS_AFTER_NS (500 * NS_PER_MS)
#define PROGRESS_EVERY_NS (100 * NS_PER_MS)

/* By its first line, so that damage further on is named by its line. */
static bool is_binary(struct cursor bytes)
{
	struct cursor line;

	if (cursor_accept(&bytes, "\x0a\x04\x08")) /* pprof's first sample type */
		return true;
	return lines_next(&(struct lines){ bytes }, &line) &&
	       memchr(line.at, '\0', cursor_left(&line));
}

static struct error *check_one_column(const struct load_options *options)
{
	if (options->column != ONLY_COUNT)
		return error_new("it is one profile; give profile diff both BEFORE and AFTER");
	return NULL;
}

/* A frame may have any name, so what can be read as folded stacks is never anything else. */
static struct error *read_decoded(struct merge *merge, const struct input *input,
				  const struct load_options *options, u64 *line)
{
	struct cursor bytes = cursor_over_bytes(&input->bytes);
	const char *foreign;

	if (input->is_pprof)
		return check_one_column(options) ?: read_pprof(merge, bytes);
	foreign = explain_foreign_file(bytes);
	if (foreign && (is_binary(bytes) || !has_folded_lines(bytes)))
		return error_new("%s", foreign);
	if (is_binary(bytes))
		return error_new("it is neither folded stacks, the text of perf script "
				 "nor a whole pprof file; give one of those");
	if (resembles_perf_script(bytes)) {
		if (!has_folded_lines(bytes))
			return check_one_column(options) ?: read_perf_script(merge, bytes, line);
		log_warning("%s: each line ends in a number, so it is read as folded stacks; "
			    "if perf script wrote it, give that -F comm,tid,time,event,ip,sym,dso",
			    merge->name);
	}
	return read_folded(merge, bytes, options->column, line);
}

static struct error *read_named(struct merge *merge, const struct input *input,
				const struct load_options *options)
{
	u64 line = 0;
	struct error *error = read_decoded(merge, input, options, &line);

	return line ? error_wrap(error, "%s:%" PRIu64, merge->name, line)
		    : error_wrap(error, "%s", merge->name);
}

struct error *load_bytes(struct merge *merge, byte_vec *bytes, const struct load_options *options)
{
	CLEANUP(input_deinit) struct input input = { *bytes };

	*bytes = (byte_vec){ 0 };
	TRY(input_decode(&input, merge->name));
	return read_named(merge, &input, options);
}

static const char *name_of(const char *path)
{
	return strcmp(path, "-") != 0 ? path : "stdin";
}

static struct error *read_input(const char *path, struct input *input)
{
	AUTO_CLOSE int fd =
		!strcmp(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);

	TRY(input_read(input, fd, name_of(path)));
	input_shrink(input);
	return NULL;
}

/* Says in the profile's header what has been chosen. */
static struct error *finish_choice(struct merge *merge, const char *name)
{
	const struct selection *tasks = &merge->choice.tasks;
	struct profile *profile = merge->profile;
	const char *target = profile_string(profile, profile->info.target);
	AUTO_FREE char *chosen = NULL, *text = NULL;

	if (!selection_is_set(tasks))
		return NULL;
	if (!merge->has_chosen_task && profile->tasks.len) {
		text = selection_explain_miss(tasks, profile);
		return error_new("%s: %s", name, text);
	}
	chosen = selection_describe(tasks);
	if (merge->may_have_lost_chosen)
		log_warning("the recording lost samples, and some may have been of %s; "
			    "read it whole to see how many",
			    chosen);
	text = must_asprintf("%s%s%s", chosen, *target ? ", out of " : "", target);
	profile->info.target = profile_intern(profile, text);
	profile->info.runs.cpu_ns = profile->info.runs.deviation_ns = 0;
	return NULL;
}

static struct error *read_column(struct profile **profile, const char *name,
				 const struct input *input, struct load_options options)
{
	CLEANUP(merge_deinit) struct merge merge;

	merge_init(&merge);
	merge.choice = options.choice;
	merge.name = name;
	TRY(read_named(&merge, input, &options));
	TRY(finish_choice(&merge, name));
	*profile = merge_finish(&merge);
	return NULL;
}

/* The file is read once, for it may be a pipe. */
struct error *load_differential(struct profile **before, struct profile **after, const char *path,
				const struct merge_choice *choice)
{
	CLEANUP(input_deinit) struct input input = { 0 };

	TRY(read_input(path, &input));
	TRY(read_column(before, name_of(path), &input,
			(struct load_options){ BEFORE_COUNT, .choice = *choice }));
	return read_column(after, name_of(path), &input,
			   (struct load_options){ AFTER_COUNT, .choice = *choice });
}

struct loading {
	struct merge merge;
	const struct load_options *options;
	struct time_span passed_over; /* from the first to the last profile outside the range */
	/* For each path, if an offset needed its start; it may be a pipe. */
	VEC(struct input) read_ahead;
	u64 start_ns; /* of the input, if so */
	bool has_folder;
	u64 next_progress_ns;
};

static void loading_deinit(struct loading *loading)
{
	merge_deinit(&loading->merge);
	vec_for_each(input, &loading->read_ahead)
		input_deinit(input);
	vec_deinit(&loading->read_ahead);
}

static struct time_span span_of(const struct input *input)
{
	return input->is_pprof ? pprof_span(cursor_over_bytes(&input->bytes))
			       : (struct time_span){ 0 };
}

static void show_progress(struct loading *loading, size_t done, size_t count)
{
	u64 now = monotonic_ns();

	if (now < loading->next_progress_ns)
		return;
	loading->next_progress_ns = now + PROGRESS_EVERY_NS;
	log_progress("Reading: %zu of %zu files (%zu%%)", done, count, 100 * done / count);
}

static void pass_over(struct loading *loading, struct time_span span)
{
	struct time_span *all = &loading->passed_over;

	all->start_ns = MIN(all->start_ns ?: span.start_ns, span.start_ns);
	all->end_ns = MAX(all->end_ns, span.end_ns);
}

static struct error *load_if_in_range(struct loading *loading, const char *name,
				      const struct input *input)
{
	struct merge *merge = &loading->merge;
	const struct time_range *range = &merge->choice.range;
	struct time_span span = range_is_set(range) ? span_of(input) : (struct time_span){ 0 };

	if (range_is_set(range) && !span.start_ns)
		return error_new("%s: it does not say when it was recorded; "
				 "read it without --since and --until",
				 name);
	/* A saved sum of intervals lasts longer than its duration, if they have gaps. */
	merge->is_passed_over = range_is_set(range) &&
				!range_has_profile(range, span, merge->is_interval) &&
				!pprof_has_timeline(cursor_over_bytes(&input->bytes));
	merge->name = name;
	if (!merge->is_passed_over)
		TRY(read_named(merge, input, loading->options));
	if (merge->is_passed_over)
		pass_over(loading, span);
	else if (range_has_offset(range) && !merge->timeline.step_ns && !merge->is_interval)
		log_warning("%s: it has no timeline, so all of it counts; record with --timeline",
			    name);
	return NULL;
}

static struct error *load_file(struct loading *loading, const char *path, struct input *read_ahead)
{
	const char *name = name_of(path);
	CLEANUP(input_deinit) struct input input = { 0 };
	u32 files = loading->merge.files;

	if (read_ahead) {
		input = *read_ahead;
		*read_ahead = (struct input){ 0 };
	} else {
		TRY(read_input(path, &input));
	}
	loading->merge.is_interval = false;
	TRY(load_if_in_range(loading, name, &input));
	if (loading->options->warn_if_empty && loading->merge.files > files &&
	    !loading->merge.has_samples)
		log_warning("%s: it has no stacks; check what wrote it", name);
	return NULL;
}

static struct error *load_intervals(struct loading *loading, const struct folder *folder)
{
	CLEANUP(intervals_deinit) struct intervals intervals;

	intervals_init(&intervals, folder, &loading->merge.choice.range);
	while (intervals.taken < intervals.count) {
		const struct interval *interval;

		TRY(intervals_take(&intervals, &interval));
		if (interval)
			TRY(load_if_in_range(loading, interval->path, &interval->input));
		if (intervals.count > 1)
			show_progress(loading, intervals.taken, intervals.count);
	}
	return NULL;
}

/* For the message that nothing is in the range. The last name will do if its file does not. */
static void pass_over_folder(struct loading *loading, const struct folder *folder)
{
	AUTO_FREE char *path = folder_file(folder, folder->starts.len - 1);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	CLEANUP(input_deinit) struct input input = { 0 };

	error_free(input_read(&input, fd, path));
	pass_over(loading,
		  (struct time_span){ folder->starts.items[0],
				      MAX(span_of(&input).end_ns, vec_last(&folder->starts)) });
}

static struct error *load_folder(struct loading *loading, const char *path)
{
	CLEANUP(folder_deinit) struct folder folder = { 0 };

	TRY(folder_list(&folder, path));
	loading->merge.is_interval = loading->has_folder = true;
	TRY(load_intervals(loading, &folder));
	if (!loading->merge.files)
		pass_over_folder(loading, &folder);
	return NULL;
}

/* As --since and --until take it. The caller frees it. */
static char *local_time(u64 ns)
{
	time_t seconds = (time_t)(ns / NS_PER_S);
	struct tm time;
	char text[64];

	strftime(text, sizeof(text), "%F %T %z", localtime_r(&seconds, &time));
	return must_strdup(text);
}

static struct error *nothing_in_range(const struct loading *loading, const char *name)
{
	AUTO_FREE char *start = local_time(loading->passed_over.start_ns);
	AUTO_FREE char *end = local_time(loading->passed_over.end_ns);

	return error_new("nothing in %s is from that time: it covers %s to %s; "
			 "change --since or --until",
			 name, start, end);
}

bool is_folder(const char *path)
{
	struct stat status;

	return strcmp(path, "-") != 0 && !stat(path, &status) && S_ISDIR(status.st_mode);
}

static struct error *find_start(struct loading *loading, const char *path)
{
	CLEANUP(folder_deinit) struct folder folder = { 0 };
	u64 start;

	vec_push(&loading->read_ahead, { 0 });
	TRY(is_folder(path) ? folder_list(&folder, path)
			    : read_input(path, &vec_last(&loading->read_ahead)));
	start = folder.starts.len ? folder.starts.items[0]
				  : span_of(&vec_last(&loading->read_ahead)).start_ns;
	loading->start_ns = MIN(loading->start_ns ?: start, start);
	return NULL;
}

struct error *load_profiles(struct profile **profile, const char *const *paths, size_t count,
			    const struct load_options *options)
{
	CLEANUP(loading_deinit) struct loading loading = { .options = options };
	const struct time_range *range = &options->choice.range;
	const char *name = count == 1 ? name_of(paths[0]) : "the input";
	struct merge *merge = &loading.merge;

	loading.next_progress_ns = monotonic_ns() + PROGRESS_AFTER_NS;
	merge_init(merge);
	for (size_t i = 0; i < count && range_has_offset(range); i++)
		TRY(find_start(&loading, paths[i]));
	merge->choice = options->choice;
	merge->choice.range = range_with_origin(*range, loading.start_ns);
	for (size_t i = 0; i < count; i++) {
		struct input *read_ahead =
			loading.read_ahead.len ? &loading.read_ahead.items[i] : NULL;

		TRY(is_folder(paths[i]) ? load_folder(&loading, paths[i])
					: load_file(&loading, paths[i], read_ahead));
		if (count > 1 && !loading.has_folder)
			show_progress(&loading, i + 1, count);
	}
	if (!merge->files && loading.passed_over.end_ns)
		return nothing_in_range(&loading, name);
	TRY(finish_choice(merge, name));
	*profile = merge_finish(merge);
	if (range_is_set(range) || loading.has_folder)
		(*profile)->info.window = merge->window;
	(*profile)->info.input_start_ns = loading.start_ns;
	return NULL;
}
