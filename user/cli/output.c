#include "cli/output.h"

#include "base/log.h"
#include "base/prefix.h"
#include "cli/hints.h"

struct error *outputs_open(struct outputs *outputs, const struct output_options *options)
{
	*outputs = (struct outputs){ .options = options };
	vec_for_each(request, &options->requests) {
		struct atomic_file *file = vec_extend(&outputs->files, 1);

		TRY(atomic_file_open(file, request->path));
		if (request->format->is_binary && isatty(atomic_file_fd(file)))
			return error_usage(
				"%s is binary, and would garble the terminal; add -o FILE",
				request->format->name);
	}
	return NULL;
}

/* Only to someone who is watching, and would otherwise see the run end in silence. */
static void tell_what_was_written(const struct output_request *request)
{
	if (isatty(STDERR_FILENO) && strcmp(request->path, "-") != 0 &&
	    !starts_with(request->path, "/dev/"))
		log_notice("wrote %s%s", request->path, request->format->next_step ?: "");
}

/* Writes the comparison if there is one, and else the profile. */
static struct error *write_output(struct outputs *outputs, size_t index,
				  const struct profile *profile,
				  const struct comparison *comparison)
{
	const struct format *format = outputs->options->requests.items[index].format;
	struct atomic_file *file = &outputs->files.items[index];
	struct format_options options = {
		.view = outputs->options->view,
		.top = outputs->options->top,
		.terminal = terminal_detect(atomic_file_fd(file)),
	};

	TRY(comparison ? format->write_diff(file->stream, comparison, &options)
		       : format->write(file->stream, profile, &options));
	TRY(atomic_file_commit(file));
	tell_what_was_written(&outputs->options->requests.items[index]);
	return NULL;
}

static struct error *write_each(struct outputs *outputs, const struct profile *profile,
				const struct comparison *comparison)
{
	struct error *last = NULL;

	log_clear_progress();
	for (size_t i = 0; i < outputs->files.len; i++) {
		struct error *error = write_output(outputs, i, profile, comparison);

		/* A failed file gives its space back, and a FIFO's reader sees the end. */
		atomic_file_deinit(&outputs->files.items[i]);
		last = keep_last_error(last, error);
	}
	return last;
}

struct error *outputs_write(struct outputs *outputs, const struct profile *profile)
{
	hint_if_focus_names_process(&outputs->options->view, profile);
	return write_each(outputs, profile, NULL);
}

struct error *outputs_write_diff(struct outputs *outputs, const struct comparison *comparison)
{
	hint_if_focus_names_process(&outputs->options->view, comparison->views[AFTER].profile);
	return write_each(outputs, NULL, comparison);
}

void outputs_deinit(struct outputs *outputs)
{
	vec_for_each(file, &outputs->files)
		atomic_file_deinit(file);
	vec_deinit(&outputs->files);
}
