#include "doctor/generated_code.h"

#include <inttypes.h>

#include "format/figures.h"
#include "process/procfs.h"
#include "runtime/perf_map/jits.h"
#include "runtime/perf_map/map.h"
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

/* Returns whether it names anything. */
static bool examine_perf_map(struct findings *findings, const struct code_owner *owner,
			     const struct jit *jit, struct stalls *stalls)
{
	CLEANUP(perf_map_deinit) struct perf_map map = { .fd = -1, .warned = true };
	const char *cure = how_to_get_map(&findings->page, jit, owner->thread.pid);
	CLEANUP(map_place_deinit) struct map_place place;
	AUTO_FREE char *path = NULL;

	findings->subject = "perf map";
	if (!map_place_init(&place, owner, stalls)) {
		found(findings, VERDICT_LIMIT, "the process does not answer; try again");
		return false;
	}
	path = map_place_path(&place);
	perf_map_update(&map, &place, ROOM_FOR_MAP);
	if (map.refusal)
		found(findings, VERDICT_LIMIT, "%s is not trusted: %s; remove it, and %s", path,
		      map.refusal, cure);
	else if (map.entries.len)
		found(findings, VERDICT_OK, "%s is trusted, and has %s%s name%s", path,
		      map.overflow ? "at least " : "",
		      figure_grouped(&findings->page, map.entries.len), plural(map.entries.len));
	else if (map.identity.inode && map.fd < 0)
		found(findings, VERDICT_LIMIT, "%s cannot be read; run as root", path);
	else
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

void examine_generated_code(struct findings *findings, const struct code_owner *owner,
			    const struct address_space *space, struct stalls *stalls,
			    bool has_scripts)
{
	const struct jit *jit = jit_of_space(space);
	u64 bytes = address_space_generated_bytes(space);
	bool has_map;

	findings->subject = "generated code";
	if (!bytes) {
		found(findings, VERDICT_OK, "none");
		return;
	}
	/* An interpreter's are trampolines, and callbacks like those of ctypes. */
	if (has_scripts && (!jit || jit->language)) {
		found(findings, VERDICT_OK,
		      "%s KiB are mapped for it; script frames need no perf map",
		      figure_grouped(&findings->page, bytes / KIB));
		return;
	}
	found(findings, VERDICT_OK, "%s KiB are mapped for it, by %s",
	      figure_grouped(&findings->page, bytes / KIB), jit ? jit->name : "no known runtime");
	has_map = examine_perf_map(findings, owner, jit, stalls);
	if (jit)
		examine_flag(findings, owner, jit, has_map);
}
