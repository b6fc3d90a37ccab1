/* Turns the locations, tasks and wakers of a profile into the labels of a view. */
#include "model/view.h"

static u32 add_label(struct view *view, struct label label)
{
	return table_intern(&view->labels, &label, NULL);
}

static u32 add_plain_label(struct view *view, enum label_kind kind, const char *name,
			   const char *text)
{
	struct label label = { .kind = kind, .name = intern(&view->strings, name) };

	label.text = text ? intern(&view->strings, text) : label.name;
	return add_label(view, label);
}

static const char *string_or(const struct view *view, string_id id, const char *fallback)
{
	return id ? profile_string(view->profile, id) : fallback;
}

static const char *annotation(const struct label *label)
{
	/* flamegraph.pl understands one suffix only. */
	if (label->inlined)
		return "_[i]";
	return label->kind == LABEL_KERNEL ? "_[k]" : label->kind == LABEL_JIT ? "_[j]" : "";
}

/* Before a whole path and a line, a script frame does without the name of its file. */
static string_id frame_text(struct view *view, const struct label *label, const struct frame *frame)
{
	const char *suffix = view->options.annotations ? annotation(label) : "";
	const char *name = view_string(view, label->name);
	const char *file = view_string(view, label->file);
	AUTO_FREE char *text = NULL;

	if (view->options.lines && label->file && label->line)
		text = must_asprintf("%s (%s:%u)%s",
				     label->language ? string_or(view, frame->symbol, name) : name,
				     file, label->line, suffix);
	else if (*suffix)
		text = must_asprintf("%s%s", name, suffix);
	return text ? intern(&view->strings, text) : label->name;
}

static u32 add_frame_label(struct view *view, const struct frame *frame,
			   const struct module *module, enum frame_role role)
{
	bool is_script = is_script_module(module);
	string_id name = view->options.no_demangle && frame->symbol && !is_script ? frame->symbol
										  : frame->name;
	const char *file_name = is_script && frame->file
					? script_file_name(string_or(view, frame->file, ""))
					: basename(string_or(view, module->path, ""));
	struct label label = {
		.name = intern(&view->strings, string_or(view, name, UNKNOWN_NAME)),
		.module = intern(&view->strings, string_or(view, frame->component, file_name)),
		.file = intern(&view->strings, string_or(view, frame->file, "")),
		.line = frame->line,
		.kind = (u8)module->kind,
		.inlined = frame->inlined_into != 0,
		.unnamed = !frame->symbol && !frame->inlined_into,
		.language = is_script ? module->language : LANGUAGE_NONE,
		.role = role,
	};

	label.text = frame_text(view, &label, frame);
	return add_label(view, label);
}

static void end_run(struct label_runs *runs)
{
	if (runs->starts.len)
		vec_push(&runs->only, runs->labels.len == vec_last(&runs->starts) + 1
					      ? vec_last(&runs->labels)
					      : TABLE_NONE);
	vec_push(&runs->starts, (u32)runs->labels.len);
}

static void label_locations(struct view *view)
{
	const struct profile *profile = view->profile;
	struct label_runs *runs = &view->of_location;

	end_run(runs);
	table_for_each(const struct location, location, &profile->locations) {
		const struct module *module = profile_module(profile, location->module);
		enum frame_role role =
			view->has_scripts ? role_of_location(profile, runs->only.len) : ROLE_NATIVE;
		u32 index = location->frame;

		do {
			const struct frame *frame = profile_frame(profile, index);

			index = frame->inlined_into;
			if (!index || !view->options.no_inline)
				vec_push(&runs->labels, add_frame_label(view, frame, module, role));
		} while (index);
		end_run(runs);
	}
}

static u32 add_task_label(struct view *view, const struct task *task)
{
	const char *comm = string_or(view, task->comm, "[unnamed]");
	AUTO_FREE char *text = NULL;

	if (!task_has_pid(task))
		text = NULL;
	else if (view->options.by == ROOT_PID)
		text = must_asprintf("%s-%u", comm, task->pid);
	else if (view->options.by == ROOT_TID)
		text = must_asprintf("%s-%u/%u", comm, task->pid, task->tid);
	else if (view->options.by == ROOT_BCC)
		text = must_asprintf("%s (%u)", comm, task->pid);
	return add_plain_label(view, LABEL_ROOT, comm, text);
}

static string_id add_owner(struct view *view, const struct task *task)
{
	enum view_root by = view->options.by;
	char *name = owner_name(view->profile, task, by);
	string_id id;

	if (!name && root_groups_processes(by) && by != ROOT_CGROUP)
		name = must_asprintf("[no %s]", root_facts(by)->option);
	id = intern(&view->strings, name ?: "");
	free(name);
	return id;
}

static void label_tasks(struct view *view)
{
	struct label_runs *runs = &view->of_task;
	enum view_root by = view->options.by;

	end_run(runs);
	table_for_each(const struct task, task, &view->profile->tasks) {
		string_id owner = add_owner(view, task);

		vec_push(&view->owners, owner);
		if (by != ROOT_PROCESS)
			vec_push(&runs->labels, add_task_label(view, task));
		if (by == ROOT_PROCESS || root_groups_processes(by))
			vec_push(&runs->labels,
				 add_plain_label(view, LABEL_ROOT,
						 owner ? view_string(view, owner) : UNKNOWN_NAME,
						 NULL));
		end_run(runs);
	}
}

static void label_wakers(struct view *view)
{
	vec_push(&view->of_waker, TABLE_NONE);
	for (u32 i = 1; i < view->profile->wakers.len; i++) {
		AUTO_FREE char *text = must_asprintf(
			WAKER_PREFIX "%s]",
			string_or(view, profile_waker(view->profile, i)->name, "[unnamed]"));

		vec_push(&view->of_waker, add_plain_label(view, LABEL_WAKER, text, NULL));
	}
}

void view_make_labels(struct view *view)
{
	view->incomplete = add_plain_label(view, LABEL_MARKER, INCOMPLETE_NAME, NULL);
	view->truncated = add_plain_label(view, LABEL_MARKER, TRUNCATED_NAME, NULL);
	view->sleeping = add_plain_label(view, LABEL_MARKER, SLEEPING_NAME, NULL);
	view->preempted = add_plain_label(view, LABEL_MARKER, PREEMPTED_NAME, NULL);
	view->delimiter = add_plain_label(view, LABEL_DELIMITER, "-", NULL);
	view->lost = add_plain_label(view, LABEL_LOST, LOST_NAME, NULL);
	label_locations(view);
	label_tasks(view);
	label_wakers(view);
}
