#include "runtime/jitdump/tenancy.h"

#include "base/io.h"

#define LONGEST_LINES MIB

/* Who has had an address. */
struct tenancy {
	const struct tenant *before; /* the last to come before the period began */
	const struct tenant *during; /* the last that may have come within it */
	bool is_disputed;	     /* those differ in their names */
	bool has_several;	     /* or at least in their code */
};

/* The records of one tenant, which the next question is likely to need again. */
struct tenant_records {
	const struct tenant *tenant;
	const char *name, *file; /* in the inquiry's text */
	byte_vec bytes;
	struct dump_record info;
	bool has_lines;
};

static void compare_tenants(struct tenancy *tenancy, const struct tenant *a, const struct tenant *b)
{
	if (!a || !b || !a->record || !b->record)
		return;
	tenancy->has_several |= a != b;
	tenancy->is_disputed |= a->name_hash != b->name_hash;
}

/* Code runs only while it is there, so one that comes or goes within the period is no doubt. */
static void consider(struct tenancy *tenancy, struct dated_address *asked,
		     const struct tenant *tenant)
{
	if (tenant->time_ns > asked->when.to_ns)
		return;
	if (tenant->time_ns != UNDATED && tenant->time_ns <= asked->when.from_ns) {
		if (!tenancy->before || tenant->time_ns >= tenancy->before->time_ns)
			tenancy->before = tenant;
		return;
	}
	asked->has_changed |= tenant->time_ns != UNDATED;
	compare_tenants(tenancy, tenancy->during, tenant);
	if (tenant->record)
		tenancy->during = tenant;
}

/* The file may have been cut, or written over. */
static void read_tenant(const struct jitdump *dump, struct tenant_records *records,
			const struct tenant *tenant, struct arena *text)
{
	struct dump_record load;

	records->tenant = tenant;
	records->name = records->file = "";
	records->has_lines = false;
	if (!tenant->name_hash ||
	    !jitdump_read_record(dump, tenant->record, LONGEST_LOAD, &records->bytes, &load) ||
	    hash_of_name(load.name) != tenant->name_hash)
		return;
	records->name = arena_strndup(text, (const char *)load.name.at, cursor_left(&load.name));
	records->has_lines = tenant->lines_back &&
			     jitdump_read_record(dump, tenant->record - tenant->lines_back,
						 LONGEST_LINES, &records->bytes, &records->info) &&
			     records->info.kind == CODE_DEBUG_INFO;
}

static struct named_frame name_tenancy(const struct jitdump *dump, struct tenancy *tenancy,
				       u64 address, struct tenant_records *records,
				       struct arena *text)
{
	const struct tenant *tenant = tenancy->during ?: tenancy->before;
	struct dump_line line = { 0 };

	compare_tenants(tenancy, tenancy->before, tenancy->during);
	if (!tenant || tenancy->is_disputed)
		return (struct named_frame){ tenant ? "" : NULL };
	if (records->tenant != tenant)
		read_tenant(dump, records, tenant, text);
	if (records->has_lines && !tenancy->has_several)
		line = find_dump_line(&dump->header, &records->info, address - tenant->start);
	if (!line.line)
		return (struct named_frame){ records->name };
	if (strcmp(line.file, records->file) != 0)
		records->file = arena_strdup(text, line.file);
	return (struct named_frame){ records->name, .file = records->file, .line = line.line };
}

/* False if that is too much work. */
static bool find_tenancies(const struct jitdump *dump, const struct inquiry *inquiry,
			   const struct open_question *questions, size_t count,
			   struct tenancy *tenancies, bool *is_listed)
{
	u64 overlaps = 0;

	vec_for_each(tenant, &dump->tenants) {
		for (size_t i = first_question_from(questions, count, tenant->start);
		     i < count && questions[i].address - tenant->start < tenant->size; i++) {
			struct dated_address *asked = &inquiry->asked[questions[i].position];

			overlaps++;
			if (!asked->when.to_ns)
				continue;
			is_listed[questions[i].position] = true;
			consider(&tenancies[i], asked, tenant);
		}
		if (overlaps > MOST_OVERLAPS)
			return false;
	}
	return true;
}

void jitdump_answer(const struct jitdump *dump, const struct inquiry *inquiry, bool *is_listed)
{
	size_t count;
	AUTO_FREE struct open_question *questions = open_questions(inquiry, &count);
	AUTO_FREE struct tenancy *tenancies = must_calloc(count, sizeof(*tenancies));
	bool are_found = find_tenancies(dump, inquiry, questions, count, tenancies, is_listed);
	struct tenant_records records = { 0 };

	for (size_t i = 0; i < count; i++) {
		struct dated_address *asked = &inquiry->asked[questions[i].position];
		struct named_frame *answer = &inquiry->answers[questions[i].position];
		bool is_too_late = dump->horizon_ns && asked->when.to_ns >= dump->horizon_ns;

		asked->has_changed |= is_too_late;
		if (are_found && !is_too_late)
			*answer = name_tenancy(dump, &tenancies[i], asked->address, &records,
					       inquiry->text);
		else if (is_listed[questions[i].position])
			answer->name = "";
	}
	vec_deinit(&records.bytes);
}
