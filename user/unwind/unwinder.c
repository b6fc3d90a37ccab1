#include "unwind/unwinder.h"

#include "base/log.h"
#include "tables/runtime.h"
#include "unwind/stack_store.h"

/* Full rules and call sites. */
#define MAX_DETAILS_PER_FILE 8192

/* A table, or a detail about one offset. */
struct answer {
	u64 key; /* the binary's serial; a detail_key() */
	byte_vec flat;
	bool ready;
};

struct file_rules {
	struct answer table;
	struct table details; /* of struct answer */
	bool has_asked_for_table, has_asked_for_thorough, is_described;
	bool is_elsewhere; /* the table */
	bool is_final;	   /* no other will come, so nothing in it is pending */
};

struct unwinder {
	struct rule_source source;
	struct unwinder_settings settings;
	struct jobs *jobs;
	struct table files; /* of struct file_rules */
	VEC(struct deferred_walk *) waiting;
	struct stack_store waiting_stacks;
	size_t table_bytes;
	struct binary *awaited; /* what the latest replay stopped for */
	table_handler *table_ready;
	rule_finder *find_elsewhere;
	void *context;
};

struct question {
	struct job job;
	struct unwinder *unwinder;
	struct binary *binary;
	enum request_type type;
	u64 offset;
	byte_vec flat;
};

static struct file_rules *rules_of(const struct unwinder *unwinder, const struct binary *binary)
{
	return table_find(&unwinder->files, &(u64){ binary->code.serial });
}

static bool is_for_table(const struct question *question)
{
	return question->type == REQUEST_UNWIND_TABLE || question->type == REQUEST_THOROUGH_TABLE;
}

static u64 detail_key(enum request_type type, u64 offset)
{
	return offset << 1 | (type == REQUEST_CALL_SITE);
}

static struct error *get_answer(struct question *question)
{
	CLEANUP(source_deinit) struct source source = { 0 };
	const struct unwinder_settings *settings = &question->unwinder->settings;
	struct fetcher *fetcher = settings->fetcher;

	TRY(source_init(&source, question->binary, fetcher->cache));
	if (question->type == REQUEST_UNWIND_TABLE)
		return fetcher_get(fetcher, &source, CACHE_UNWIND, &question->flat);
	if (question->type == REQUEST_THOROUGH_TABLE) {
		if (settings->add_debug_file)
			settings->add_debug_file(settings->search, &source);
		return fetcher_get(fetcher, &source, CACHE_THOROUGH, &question->flat);
	}
	if (question->type == REQUEST_RUNTIME)
		return fetcher_get(fetcher, &source, CACHE_RUNTIME, &question->flat);
	return fetcher_parse(fetcher, &source, question->type, &(u64_vec){ &question->offset, 1 },
			     &question->flat);
}

static void run_question(struct job *job)
{
	struct question *question = container_of(job, struct question, job);
	struct error *error = get_answer(question);
	bool is_news = is_for_table(question) && question->binary->starved;

	/* What keeps a file from being described keeps it from having a table too. */
	if (error && question->type != REQUEST_RUNTIME)
		(is_news ? log_warning : log_verbose)("no unwind information for %s: %s",
						      question->binary->path, error->message);
	error_free(error);
}

static void resume_walks(struct unwinder *unwinder, const struct binary *binary)
{
	__typeof__(unwinder->waiting) before = unwinder->waiting;

	unwinder->waiting = (__typeof__(before)){ 0 };
	vec_for_each(each, &before) {
		struct deferred_walk *walk = *each;

		if (walk->waiting_for != binary) {
			vec_push(&unwinder->waiting, walk);
			continue;
		}
		stack_store_take(&unwinder->waiting_stacks, &walk->replay.stack, &walk->blocks);
		unwinder_submit(unwinder, walk);
	}
	vec_deinit(&before);
}

static void ask(struct unwinder *unwinder, enum request_type type, struct file_offset code);

/* If the thorough one could not be had, the first stays, and waits for nothing more. */
static void take_table(struct unwinder *unwinder, struct question *question)
{
	struct file_rules *rules = rules_of(unwinder, question->binary);
	struct answer *table = &rules->table;
	const struct runtime_description *runtime = &question->binary->runtime;
	bool replaces = table->ready;

	rules->is_final = replaces;
	if (replaces && !unwind_rows_of(&question->flat).len) {
		vec_deinit(&question->flat);
		/* The kernel's copy cannot be settled where it is. */
		if (rules->is_elsewhere && question->type == REQUEST_THOROUGH_TABLE)
			ask(unwinder, REQUEST_UNWIND_TABLE,
			    (struct file_offset){ question->binary });
		if (rules->is_elsewhere)
			return;
	} else {
		rules->is_elsewhere = false;
		unwinder->table_bytes += question->flat.len - table->flat.len;
		vec_deinit(&table->flat);
		*table = (struct answer){ table->key, question->flat, true };
	}
	/* Nothing is derived for V8's builtins, so they need not wait. */
	if (replaces)
		unwind_rows_settle(&table->flat, 0, UINT64_MAX);
	else if (runtime->language == LANGUAGE_JAVASCRIPT)
		unwind_rows_settle(&table->flat, runtime->loop.parts[0].offset,
				   runtime->loop.parts[0].offset + runtime->loop.parts[0].size);
	unwinder->table_ready(unwinder->context, question->binary, replaces);
}

static void finish_question(struct job *job)
{
	AUTO_FREE struct question *question = container_of(job, struct question, job);
	struct unwinder *unwinder = question->unwinder;
	u64 key = detail_key(question->type, question->offset);

	if (is_for_table(question))
		take_table(unwinder, question);
	else
		*(struct answer *)table_find(&rules_of(unwinder, question->binary)->details, &key) =
			(struct answer){ key, question->flat, true };
	resume_walks(unwinder, question->binary);
	code_release(&question->binary->code);
}

static void finish_description(struct job *job)
{
	AUTO_FREE struct question *question = container_of(job, struct question, job);
	struct unwinder *unwinder = question->unwinder;
	struct binary *binary = question->binary;

	binary->runtime = runtime_of(&question->flat);
	vec_deinit(&question->flat);
	rules_of(unwinder, binary)->is_described = true;
	unwinder->table_ready(unwinder->context, binary, false);
	resume_walks(unwinder, binary);
	code_release(&binary->code);
}

static void ask(struct unwinder *unwinder, enum request_type type, struct file_offset code)
{
	struct question *question = must_calloc(1, sizeof(*question));

	*question = (struct question){
		{ run_question, type == REQUEST_RUNTIME ? finish_description : finish_question },
		unwinder,
		code.binary,
		type,
		code.offset,
	};
	code_hold(&code.binary->code);
	jobs_submit(unwinder->jobs, &question->job);
}

/* Has the file described, if it is new. */
static struct file_rules *meet(struct unwinder *unwinder, struct binary *binary)
{
	bool added;
	struct file_rules *rules =
		table_insert(&unwinder->files, &(u64){ binary->code.serial }, &added);

	if (added)
		rules->details = TABLE_OF(struct answer, flat);
	if (added && unwinder->settings.describes_runtimes)
		ask(unwinder, REQUEST_RUNTIME, (struct file_offset){ binary });
	return rules;
}

bool unwinder_describes_runtimes(const struct unwinder *unwinder)
{
	return unwinder->settings.describes_runtimes;
}

bool unwinder_get_runtime(struct unwinder *unwinder, struct binary *binary)
{
	return !unwinder->settings.describes_runtimes || meet(unwinder, binary)->is_described;
}

bool unwinder_get_table(struct unwinder *unwinder, struct binary *binary, unwind_rows *rows)
{
	struct file_rules *rules = meet(unwinder, binary);

	if (!rules->has_asked_for_table) {
		rules->has_asked_for_table = true;
		ask(unwinder, REQUEST_UNWIND_TABLE, (struct file_offset){ binary });
	}
	*rows = unwind_rows_of(&rules->table.flat);
	return rules->table.ready;
}

static bool find_rule(struct rule_source *source, struct file_offset code, struct unwind_rule *rule)
{
	struct unwinder *unwinder = container_of(source, struct unwinder, source);
	struct file_rules *rules;
	unwind_rows rows;

	unwinder->awaited = code.binary;
	if (!unwinder_get_table(unwinder, code.binary, &rows))
		return false;
	rules = rules_of(unwinder, code.binary);
	*rule = rules->is_elsewhere
			? unwinder->find_elsewhere(unwinder->context, code.binary, code.offset)
			: unwind_rows_find(rows, code.offset);
	if (rules->is_final && rule_is(*rule, RULE_PENDING))
		*rule = NO_RULE;
	if (!rule_is(*rule, RULE_PENDING))
		return true;
	if (!rules->has_asked_for_thorough)
		ask(unwinder, REQUEST_THOROUGH_TABLE, code);
	rules->has_asked_for_thorough = true;
	return false;
}

/* NULL while it is on its way. Empty if there is none to be had. */
static const byte_vec *find_detail(struct rule_source *source, enum request_type type,
				   struct file_offset code)
{
	static const byte_vec none;
	struct unwinder *unwinder = container_of(source, struct unwinder, source);
	struct table *details = &meet(unwinder, code.binary)->details;
	u64 key = detail_key(type, code.offset);
	struct answer *answer = table_find(details, &key);

	unwinder->awaited = code.binary;
	if (answer)
		return answer->ready ? &answer->flat : NULL;
	if (details->len >= MAX_DETAILS_PER_FILE)
		return &none;
	table_insert(details, &key, NULL);
	ask(unwinder, type, code);
	return NULL;
}

static const byte_vec *find_full_rule(struct rule_source *source, struct file_offset code)
{
	return find_detail(source, REQUEST_FULL_RULE, code);
}

static bool find_call_site(struct rule_source *source, struct file_offset after,
			   struct call_site *site)
{
	const byte_vec *flat = find_detail(source, REQUEST_CALL_SITE, after);

	if (flat)
		call_site_of(flat, site);
	return flat;
}

struct unwinder *unwinder_create(struct unwinder_settings settings, int wake_fd)
{
	struct unwinder *unwinder = must_calloc(1, sizeof(*unwinder));

	unwinder->source = (struct rule_source){ find_rule, find_full_rule, find_call_site };
	unwinder->settings = settings;
	stack_store_init(&unwinder->waiting_stacks);
	unwinder->jobs = jobs_create(1, wake_fd);
	unwinder->files = TABLE_OF(struct file_rules, table.flat);
	return unwinder;
}

void unwinder_watch(struct unwinder *unwinder, table_handler *table_ready,
		    rule_finder *find_elsewhere, void *context)
{
	unwinder->find_elsewhere = find_elsewhere;
	unwinder->table_ready = table_ready;
	unwinder->context = context;
}

static void file_rules_deinit(struct file_rules *rules)
{
	table_for_each(struct answer, answer, &rules->details)
		vec_deinit(&answer->flat);
	table_deinit(&rules->details);
	vec_deinit(&rules->table.flat);
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	jobs_destroy(unwinder->jobs);
	table_for_each(struct file_rules, rules, &unwinder->files)
		file_rules_deinit(rules);
	table_deinit(&unwinder->files);
	vec_deinit(&unwinder->waiting);
	stack_store_deinit(&unwinder->waiting_stacks);
	free(unwinder);
}

/* False if it must wait for a file to be described. */
static bool seek_runtime(struct unwinder *unwinder, struct replay *replay)
{
	/* A walk by tables has waited for the description of each file that it came to. */
	if (replay->end == WALK_WHOLE && unwinder->settings.use_tables)
		return true;
	vec_for_each(range, &replay->ranges) {
		if (replay->runtime_range)
			continue;
		unwinder->awaited = range->binary;
		if (range->binary && !unwinder_get_runtime(unwinder, range->binary))
			return false;
		replay_notice_runtime(replay, range);
	}
	return true;
}

bool unwinder_try(struct unwinder *unwinder, struct replay *replay)
{
	return replay_run(replay, unwinder->settings.use_tables ? &unwinder->source : NULL);
}

void unwinder_submit(struct unwinder *unwinder, struct deferred_walk *walk)
{
	if ((unwinder_try(unwinder, &walk->replay) &&
	     (!walk->seeks_runtime || seek_runtime(unwinder, &walk->replay))) ||
	    unwinder_waiting_bytes(unwinder) > unwinder->settings.waiting_budget) {
		walk->done(walk);
		return;
	}
	walk->waiting_for = unwinder->awaited;
	stack_store_put(&unwinder->waiting_stacks, &walk->replay.stack, &walk->blocks);
	vec_push(&unwinder->waiting, walk);
}

struct jobs *unwinder_jobs(struct unwinder *unwinder)
{
	return unwinder->jobs;
}

void unwinder_drop_copy(struct unwinder *unwinder, struct binary *binary)
{
	struct file_rules *rules = rules_of(unwinder, binary);

	unwinder->table_bytes -= rules->table.flat.len;
	vec_deinit(&rules->table.flat);
	rules->is_elsewhere = true;
}

void unwinder_forget(struct unwinder *unwinder, struct binary *binary)
{
	struct file_rules *rules = rules_of(unwinder, binary);

	if (!rules)
		return;
	unwinder->table_bytes -= rules->table.flat.len;
	file_rules_deinit(rules);
	table_remove(&unwinder->files, &(u64){ binary->code.serial });
}

size_t unwinder_memory(const struct unwinder *unwinder)
{
	return unwinder->table_bytes;
}

size_t unwinder_memory_of(const struct unwinder *unwinder, const struct binary *binary)
{
	const struct file_rules *rules = rules_of(unwinder, binary);

	return rules ? rules->table.flat.len : 0;
}

size_t unwinder_waiting_bytes(const struct unwinder *unwinder)
{
	return stack_store_bytes(&unwinder->waiting_stacks) +
	       unwinder->waiting.len * sizeof(struct deferred_walk);
}
