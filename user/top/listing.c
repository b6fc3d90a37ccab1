#include "top/listing.h"

#include "model/culprit.h"

struct row_key {
	u32 kind;
	string_id name, module; /* the view's */
	u32 pid, tid;
};

struct entry {
	struct row_key key;
	u32 last_sample; /* the last that added to the total, plus 1 */
	bool passes_filter;
	struct row row;
};

struct membership {
	struct row_key owner;
	u32 pid;
};

struct tally {
	struct listing *listing;
	const struct view *view;
	const struct question *question;
	struct table entries, memberships;
	/* The sample at hand: */
	struct view_sample sample;
	u32 index;
};

bool subjects_equal(const struct subject *a, const struct subject *b)
{
	return a->name && b->name && a->pid == b->pid && a->tid == b->tid &&
	       !strcmp(a->name, b->name) && !strcmp(a->module, b->module);
}

static struct row_key owner_key(const struct view *view, u32 task)
{
	struct owner_key key = view_owner_key(view, task);

	return (struct row_key){ ROW_OWNER, key.name, .pid = key.pid, .tid = key.tid };
}

static struct subject subject_of(const struct view *view, struct row_key key)
{
	if (key.kind != ROW_OWNER)
		return (struct subject){ view_string(view, key.name),
					 view_string(view, key.module) };
	return (struct subject){ key.name ? view_string(view, key.name) : UNKNOWN_NAME, "", key.pid,
				 key.tid };
}

static bool is_subject(const struct view *view, struct row_key key, const struct subject *wanted)
{
	struct subject subject = subject_of(view, key);

	return subjects_equal(&subject, wanted);
}

static struct row *count(struct tally *tally, struct row_key key, bool is_own)
{
	const char *filter = tally->question->filter;
	bool added;
	struct entry *entry = table_insert(&tally->entries, &key, &added);
	struct row *row = &entry->row;

	if (added) {
		*row = (struct row){ key.kind, subject_of(tally->view, key) };
		entry->passes_filter = strcasestr(row->subject.name, filter) ||
				       strcasestr(row->subject.module, filter);
	}
	if (entry->last_sample != tally->index + 1)
		row->total += tally->sample.value;
	entry->last_sample = tally->index + 1;
	if (is_own)
		row->self += tally->sample.value;
	tally->listing->behind_rows[tally->index] |= entry->passes_filter;
	return row;
}

static void count_owner(struct tally *tally, struct row_key key, u32 pid)
{
	struct row *row = count(tally, key, true);
	bool added;

	table_intern(&tally->memberships, &(struct membership){ key, pid }, &added);
	row->processes += added;
	row->pid = pid;
}

/* NULL if there is no code at that level. */
static const struct label *code_at(const struct tally *tally, u32 level)
{
	const struct label *label;

	if (level >= tally->sample.own_depth)
		return NULL;
	label = view_label(tally->view, tally->sample.labels[level]);
	return label_is_code(label) ? label : NULL;
}

static struct row_key code_key(enum row_kind kind, const struct label *label)
{
	return (struct row_key){ kind, label->text, label->module };
}

static void count_code(struct tally *tally, enum row_kind kind, u32 level, bool is_own)
{
	const struct label *label = code_at(tally, level);

	if (label)
		count(tally, code_key(kind, label), is_own)->in_kernel =
			label->kind == LABEL_KERNEL;
}

static void count_stack(struct tally *tally)
{
	const struct subject *function = &tally->question->function;
	u32 culprit = culprit_level(tally->view, &tally->sample);

	for (u32 level = 1; level < tally->sample.own_depth; level++) {
		const struct label *label = code_at(tally, level);

		if (!function->name) {
			count_code(tally, ROW_FUNCTION, level, level == culprit);
		} else if (label &&
			   is_subject(tally->view, code_key(ROW_FUNCTION, label), function)) {
			count_code(tally, ROW_FUNCTION, level, level == culprit);
			count_code(tally, ROW_CALLER, level - 1, level == culprit);
			count_code(tally, ROW_CALLEE, level + 1, level + 1 == culprit);
		}
	}
}

static void count_sample(struct tally *tally)
{
	const struct question *question = tally->question;
	const struct task *task = profile_task(tally->view->profile, tally->sample.source->task);
	struct row_key owner = owner_key(tally->view, tally->sample.source->task);

	if (question->owner.name && !is_subject(tally->view, owner, &question->owner))
		return;
	tally->listing->whole += tally->sample.value;
	if (tally->sample.source->kernel_stack)
		tally->listing->in_kernel += tally->sample.value;
	if (question->lists_owners)
		count_owner(tally, owner, task->pid);
	else
		count_stack(tally);
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct question *question = context;
	const struct row *a = left, *b = right;
	int by_self = COMPARE(b->self, a->self), by_total = COMPARE(b->total, a->total);
	int order = COMPARE(a->kind, b->kind);

	order = order ?: question->by_total ? by_total ?: by_self : by_self ?: by_total;
	order = order ?: strcmp(a->subject.name, b->subject.name);
	return order ?: COMPARE(a->subject.tid ?: a->pid, b->subject.tid ?: b->pid);
}

void listing_init(struct listing *listing, struct view *view, const struct question *question)
{
	struct tally tally = { listing, view, question, TABLE_OF(struct entry, last_sample),
			       SET_OF(struct membership) };

	*listing = (struct listing){ .behind_rows = must_calloc(view_size(view), sizeof(bool)) };
	for (; tally.index < view_size(view); tally.index++) {
		if (view_get(view, tally.index, &tally.sample) && tally.sample.source)
			count_sample(&tally);
	}
	table_for_each(struct entry, entry, &tally.entries) {
		if (entry->passes_filter)
			vec_push(&listing->rows, entry->row);
	}
	vec_sort_with(&listing->rows, compare_rows, (void *)question);
	table_deinit(&tally.entries);
	table_deinit(&tally.memberships);
}

void listing_deinit(struct listing *listing)
{
	vec_deinit(&listing->rows);
	free(listing->behind_rows);
}
