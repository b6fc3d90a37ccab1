#include "doctor/mapped_files.h"

#include "doctor/coverage.h"
#include "doctor/debug_packages.h"
#include "format/text.h"
#include "model/language.h"
#include "runtime/hotspot/jvm.h"

/* Even a sound file has some hand-written assembly, or data among its code. */
#define ENOUGH_PERCENT 90
#define MAX_LISTED     3

#define GAP	      2
#define FIGURE_WIDTH  (sizeof("SYMBOLS") - 1)
#define FIGURES_WIDTH (2 * (GAP + FIGURE_WIDTH) + GAP)

struct row {
	struct file_identity identity;
	char *path;
	struct error *error; /* why it could not be read */
	struct coverage coverage;
	char *debug_fault; /* or NULL */
	bool is_vdso;	   /* it is the kernel's, so nothing can be done about it */
	char *package;	   /* with its debug information, or NULL */
};

typedef bool row_test(const struct row *row);

static void rows_deinit(struct table *rows)
{
	table_for_each(struct row, row, rows) {
		free(row->path);
		error_free(row->error);
		free(row->coverage.debug_file);
		free(row->debug_fault);
		free(row->package);
	}
	table_deinit(rows);
}

static bool is_unreadable(const struct row *row)
{
	return row->error;
}

static bool can_be_helped(const struct row *row)
{
	return !row->error && !row->is_vdso;
}

static bool lacks_rules(const struct row *row)
{
	return can_be_helped(row) && row->coverage.unwound < ENOUGH_PERCENT;
}

static bool lacks_names(const struct row *row)
{
	return can_be_helped(row) && !row->debug_fault && row->coverage.named < ENOUGH_PERCENT;
}

static bool lacks_only_lines(const struct row *row)
{
	return can_be_helped(row) && !row->debug_fault && !lacks_names(row) &&
	       !row->coverage.has_lines;
}

static void find_packages(struct table *rows, const struct code_owner *owner)
{
	AUTO_FREE struct package_query *queries = must_calloc(rows->len, sizeof(*queries));
	AUTO_CLOSE int root_fd = inspect_link(owner->inspector, owner->thread, "root");
	const struct package_query *answer = queries;
	size_t count = 0;

	table_for_each(struct row, row, rows)
		if (lacks_names(row) || lacks_only_lines(row))
			queries[count++].path = row->path;
	if (!count || root_fd < 0)
		return;
	find_debug_packages(root_fd, queries, count);
	table_for_each(struct row, row, rows) {
		if (!lacks_names(row) && !lacks_only_lines(row))
			continue;
		row->package = *answer->package ? must_strdup(answer->package) : NULL;
		answer++;
	}
}

static const char *describe_debug_file(struct page *page, const struct row *row)
{
	if (row->error)
		return row->error->message;
	if (row->debug_fault)
		return "cannot be read; see below";
	if (row->coverage.debug_file)
		return row->coverage.debug_file;
	if (row->coverage.has_lines)
		return "not needed";
	if (row->is_vdso)
		return "none; the kernel provides it";
	return row->package ? page_format(page, "none; install %s", row->package) : "none";
}

static void put_figure(struct page *page, const struct row *row, u32 percent, size_t column)
{
	bool is_low = row->error || (can_be_helped(row) && percent < ENOUGH_PERCENT);

	page_put_right(page, is_low ? STYLE_WARNING : STYLE_PLAIN,
		       row->error ? "-" : page_format(page, "%u%%", percent), column);
}

static size_t widest_name(struct page *page, const struct table *rows, bool whole_paths)
{
	size_t width = strlen("FILE");

	table_for_each(struct row, row, rows) {
		const char *name = whole_paths ? row->path : basename(row->path);

		width = MAX(width, text_width(page_shorten(page, name, PAGE_WIDEST_NAME)));
	}
	return width;
}

static void print_table(struct page *page, const struct table *rows)
{
	size_t room = (page->width - FIGURES_WIDTH) / 2;
	bool whole_paths = widest_name(page, rows, true) <= room;
	size_t width = MIN(widest_name(page, rows, whole_paths), room);
	size_t first = width + GAP + FIGURE_WIDTH, second = first + GAP + FIGURE_WIDTH;

	page_put(page, STYLE_FAINT, "FILE");
	page_put_right(page, STYLE_FAINT, "UNWIND", first);
	page_put_right(page, STYLE_FAINT, "SYMBOLS", second);
	page_move_to(page, second + GAP);
	page_put(page, STYLE_FAINT, "DEBUG FILE");
	page_end_line(page);
	table_for_each(struct row, row, rows) {
		const char *name = whole_paths ? row->path : basename(row->path);

		page_put(page, STYLE_PLAIN, page_shorten(page, name, room));
		put_figure(page, row, row->coverage.unwound, first);
		put_figure(page, row, row->coverage.named, second);
		page_move_to(page, MAX(page->column, second) + GAP);
		page_put(page, STYLE_PLAIN,
			 page_shorten(page, describe_debug_file(page, row),
				      page->width - page->column));
		page_end_line(page);
	}
	page_end_line(page);
}

/* "a, b, c and 4 more"; empty if no row passes. */
static const char *list_files(struct page *page, const struct table *rows, row_test *test)
{
	const char *list = "";
	u32 count = 0;

	table_for_each(struct row, row, rows)
		if (test(row) && count++ < MAX_LISTED)
			list = page_format(page, "%s%s%s", list, *list ? ", " : "",
					   basename(row->path));
	return count > MAX_LISTED ? page_format(page, "%s and %u more", list, count - MAX_LISTED)
				  : list;
}

/* @rebuild is the cure for files that are from no package. */
static const char *list_cures(struct page *page, const struct table *rows, row_test *test,
			      const char *rebuild)
{
	const char *packages = "";
	bool all_packaged = true;

	table_for_each(struct row, row, rows) {
		if (!test(row))
			continue;
		if (!row->package)
			all_packaged = false;
		else if (!strstr(page_format(page, "%s ", packages),
				 page_format(page, " %s ", row->package)))
			packages = page_format(page, "%s %s", packages, row->package);
	}
	if (!*packages)
		return page_format(page, "%s, or try --debug-dir or --debuginfod", rebuild);
	if (all_packaged)
		return page_format(page, "install%s, or try --debuginfod", packages);
	return page_format(page, "install%s, and for the rest, %s", packages, rebuild);
}

static bool judge_runtimes(struct findings *findings, const struct table *rows)
{
	bool is_read = false;

	findings->subject = "runtime";
	table_for_each(struct row, row, rows) {
		const struct runtime_description *runtime = &row->coverage.runtime;
		AUTO_FREE char *text = NULL;

		if (!runtime->language)
			continue;
		text = runtime->refusal ? runtime_refusal(runtime) : runtime_title(runtime);
		if (runtime->refusal)
			found(findings, VERDICT_LIMIT, "%s", text);
		else
			found(findings, VERDICT_OK,
			      "%s, in %s, is read: its functions and lines need no flags and no "
			      "debug files",
			      text, basename(row->path));
		is_read |= !runtime->refusal;
	}
	return is_read;
}

static bool judge_debug_faults(struct findings *findings, const struct table *rows)
{
	bool has_any = false;

	findings->subject = "debug info";
	table_for_each(struct row, row, rows) {
		if (row->debug_fault)
			found(findings, VERDICT_LIMIT, "cannot read that of %s: %s",
			      basename(row->path), row->debug_fault);
		has_any = has_any || row->debug_fault;
	}
	return has_any;
}

static void judge(struct findings *findings, const struct table *rows, bool has_scripts)
{
	struct page *page = &findings->page;
	const char *files = list_files(page, rows, is_unreadable);
	const char *other;

	findings->subject = "files";
	if (*files)
		found(findings, VERDICT_LIMIT,
		      "cannot read %s; run as root, or restart the process from sound files",
		      files);
	else
		found(findings, VERDICT_OK, "all %u can be read", rows->len);

	findings->subject = "unwinding";
	files = list_files(page, rows, lacks_rules);
	if (*files)
		found(findings, VERDICT_LIMIT,
		      "only frame pointers lead through parts of %s; "
		      "build with -fasynchronous-unwind-tables",
		      files);
	else
		found(findings, VERDICT_OK, "no file lacks unwind information");

	other = judge_debug_faults(findings, rows) ? " other" : "";

	findings->subject = "symbols";
	files = list_files(page, rows, lacks_names);
	if (*files && has_scripts)
		found(findings, VERDICT_OK,
		      "only native functions lack names, in %s; to see those too, use the debug "
		      "files above, or --debuginfod",
		      files);
	else if (*files)
		found(findings, VERDICT_LIMIT, "functions lack names in %s; %s", files,
		      list_cures(page, rows, lacks_names, "build without stripping"));
	else
		found(findings, VERDICT_OK, "no%s file lacks names", other);

	findings->subject = "lines";
	files = list_files(page, rows, lacks_only_lines);
	if (*files)
		found(findings, VERDICT_LIMIT, "names, but no lines or inlined frames, in %s; %s",
		      files, list_cures(page, rows, lacks_only_lines, "build with -g"));
	else
		found(findings, VERDICT_OK,
		      "each%s file that has names has lines and inlined frames", other);
}

/* Its library does not tell its version. */
static void ask_jvm(struct runtime_description *library, const struct code_owner *owner,
		    const struct mapping *mapping)
{
	if (!library->refusal)
		*library = describe_jvm(owner->inspector, owner->thread, mapping, library);
}

bool examine_mapped_files(struct findings *findings, const struct code_owner *owner,
			  const struct address_space *space, struct binaries *binaries,
			  struct fetcher *fetcher, const struct debug_search *search)
{
	CLEANUP(rows_deinit) struct table rows = TABLE_OF(struct row, path);
	bool has_scripts;

	vec_for_each(mapping, &space->mappings) {
		bool is_binary = mapping->file && !jitdump_pid(mapping->file->path);
		struct binary *binary = is_binary ? pin_mapping(binaries, owner, mapping) : NULL;
		struct row *row;

		if (!binary)
			continue;
		row = table_insert(&rows, &binary->identity, NULL);
		if (!row->path) {
			row->path = must_strdup(binary->path);
			row->is_vdso = !mapping->file->inode;
			row->error =
				binary->kind == BINARY_MISSING
					? error_new("it is gone or out of reach")
					: measure_coverage(&row->coverage, fetcher, search, binary);
			if (binary_debug_fault(binary))
				row->debug_fault = must_strdup(binary_debug_fault(binary));
			if (row->coverage.runtime.language == LANGUAGE_JAVA)
				ask_jvm(&row->coverage.runtime, owner, mapping);
		}
		/* A process may map more files than we can hold open. */
		binaries_retire(binaries, binary);
	}
	find_packages(&rows, owner);
	print_table(&findings->page, &rows);
	has_scripts = judge_runtimes(findings, &rows);
	judge(findings, &rows, has_scripts);
	return has_scripts;
}
