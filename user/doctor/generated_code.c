#include "doctor/generated_code.h"

#include <inttypes.h>

#include "format/figures.h"
#include "process/procfs.h"
#include "runtime/perf_map/inherited.h"
#include "runtime/perf_map/jits.h"
#include "symbol/settings.h"

#define ROOM_FOR_MAP runtime_budget(&(struct symbol_settings){ 0 })

static const char *how_to_get_map(struct page *page, const struct jit *jit, u32 pid)
{
	if (!jit)
		return "have the JIT list its code there";
	if (jit->map_tool)
		return page_format(page, "run %s %u %s before a recording ends", jit->map_tool, pid,
				   jit->map_request);
	return page_format(page, "run %s with %s", jit->name, jit->flag);
}

/* These return whether they have found names. */

static bool examine_jitdump(struct findings *findings, struct jitdump *dump)
{
	size_t undated = 0, count;

	dump->warned = true;
	jitdump_update(dump, ROOM_FOR_MAP);
	count = dump->tenants.len;
	vec_for_each(tenant, &dump->tenants)
		undated += tenant->time_ns == UNDATED;
	if (dump->refusal)
		found(findings, VERDICT_LIMIT, "%s is not used: %s", dump->path, dump->refusal);
	else if (!count)
		found(findings, VERDICT_LIMIT, "%s lists no code yet; the JIT may write it late",
		      dump->path);
	else if (undated > count / 2 && !dump->inherited.to_ns)
		found(findings, VERDICT_LIMIT,
		      "%s has times of an unknown clock, so reused addresses have no names; have "
		      "the JIT use CLOCK_MONOTONIC",
		      dump->path);
	else
		found(findings, VERDICT_OK, "%s is trusted, and has %s%s record%s of code",
		      dump->path, dump->horizon_ns ? "at least " : "",
		      figure_grouped(&findings->page, count), plural(count));
	return count;
}

static bool examine_jitdumps(struct findings *findings, const struct lineage *lineage,
			     const struct code_owner *owner)
{
	bool has_names = false;
	u32 generation;

	findings->subject = "jitdump";
	for (u32 i = 0; i < lineage->dump_count; i++) {
		const struct mapped_dump *mapped = &lineage->dumps[i];
		struct jitdump *dump = lineage_pin_dump(lineage, mapped, owner, &generation);

		if (!dump) {
			found(findings, VERDICT_LIMIT, "%s is out of reach; run as root",
			      mapped->path);
			continue;
		}
		has_names |= examine_jitdump(findings, dump);
		jitdump_destroy(dump);
	}
	return has_names;
}

static bool examine_inherited_map(struct findings *findings, struct generation *forebear)
{
	CLEANUP(perf_map_deinit) struct perf_map map = { .fd = -1, .warned = true };
	AUTO_FREE char *path = map_place_path(&forebear->place);

	findings->subject = "perf map";
	perf_map_inherit(&map, forebear, ROOM_FOR_MAP);
	if (map.entries.len)
		found(findings, VERDICT_OK, "%s names the code that it has from pid %u", path,
		      forebear->pid);
	return map.entries.len;
}

/* With other lists, a map of its own is not missed. */
static bool examine_perf_map(struct findings *findings, const struct map_place *place,
			     const struct jit *jit, bool has_other_lists)
{
	CLEANUP(perf_map_deinit) struct perf_map map = { .fd = -1, .warned = true };
	const char *cure = how_to_get_map(&findings->page, jit, place->pid);
	AUTO_FREE char *path = map_place_path(place);

	findings->subject = "perf map";
	perf_map_update(&map, place, ROOM_FOR_MAP);
	if (map.refusal)
		found(findings, VERDICT_LIMIT, "%s is not trusted: %s; remove it, and %s", path,
		      map.refusal, cure);
	else if (map.entries.len)
		found(findings, VERDICT_OK, "%s is trusted, and has %s%s name%s", path,
		      map.overflow ? "at least " : "",
		      figure_grouped(&findings->page, map.entries.len), plural(map.entries.len));
	else if (map.identity.inode && map.fd < 0)
		found(findings, VERDICT_LIMIT, "%s cannot be read; run as root", path);
	else if (!has_other_lists)
		found(findings, VERDICT_LIMIT, "%s is %s, so that code has no names; %s", path,
		      map.identity.inode ? "empty" : "missing", cure);
	return map.entries.len;
}

static void examine_flag(struct findings *findings, const struct code_owner *owner,
			 const struct jit *jit, bool has_map)
{
	findings->subject = "JIT flags";
	/* A flag has other spellings and other places, so its effect counts as well. */
	if (procfs_was_started_with(owner->inspector, owner->thread, jit->flag) ||
	    (has_map && !jit->map_tool))
		found(findings, VERDICT_OK, "%s has %s", jit->name, jit->flag);
	else
		found(findings, VERDICT_LIMIT, "%s lacks %s; restart it with that", jit->name,
		      jit->flag);
}

static void examine_lists(struct findings *findings, const struct code_owner *owner,
			  const struct address_space *space, struct stalls *stalls, bool needs_map)
{
	struct origin origin = { .space = (struct address_space *)space };
	const struct jit *jit = jit_of_space(space);
	CLEANUP(lineage_deinit) struct lineage lineage;
	bool has_names;

	lineage_init(&lineage, &(struct layout){ .origin = &origin });
	if (!needs_map && !lineage.dump_count)
		return;
	if (!lineage_complete(&lineage, owner, stalls)) {
		findings->subject = "perf map";
		found(findings, VERDICT_LIMIT, "the process does not answer; try again");
		return;
	}
	has_names = examine_jitdumps(findings, &lineage, owner);
	if (!needs_map)
		return;
	for (u32 i = 1; i < lineage.count; i++)
		has_names |= examine_inherited_map(findings, &lineage.generations[i]);
	has_names |= examine_perf_map(findings, &lineage.generations[0].place, jit,
				      has_names || lineage.dump_count);
	if (jit && (!lineage.dump_count || jit->map_tool))
		examine_flag(findings, owner, jit, has_names);
}

void examine_generated_code(struct findings *findings, const struct code_owner *owner,
			    const struct address_space *space, struct stalls *stalls,
			    bool has_scripts)
{
	const struct jit *jit = jit_of_space(space);
	u64 bytes = address_space_generated_bytes(space);
	/* An interpreter's code is trampolines, and callbacks like those of ctypes. */
	bool needs_map = !has_scripts || (jit && !jit->language);

	findings->subject = "generated code";
	if (!bytes) {
		found(findings, VERDICT_OK, "none");
		return;
	}
	if (needs_map)
		found(findings, VERDICT_OK, "%s KiB are mapped for it, by %s",
		      figure_grouped(&findings->page, bytes / KIB),
		      jit ? jit->name : "no known runtime");
	else
		found(findings, VERDICT_OK,
		      "%s KiB are mapped for it; script frames need no perf map",
		      figure_grouped(&findings->page, bytes / KIB));
	examine_lists(findings, owner, space, stalls, needs_map);
}
