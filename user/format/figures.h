/* Numbers as people read them. The text lasts as long as the page. */
#pragma once

#include "format/page.h"
#include "model/view.h"

/* 12.3%, or <0.1% */
const char *figure_percent(struct page *page, u64 part, u64 whole);
/* 1,234,567 */
const char *figure_grouped(struct page *page, u64 number);
const char *figure_duration(struct page *page, u64 ns);
/* A value of the view's metric: "1,234" or, for microseconds, "1.2 s". */
const char *figure_value(struct page *page, const struct view *view, u64 value);
/* The same with its unit: "1,234 samples", "56 page-faults", "1.2 s off-cpu". */
const char *figure_amount(struct page *page, const struct view *view, u64 value);
/* "make -j8 on host, 10.0 s, 990 samples, 2 lost", as far as known. @total is the view's. */
const char *figure_run(struct page *page, const struct view *view, u64 total);

/* Offsets suit a short run. They count from the start of the input, as those of --since do. */
bool tells_time_by_offsets(const struct run_info *info);
/* As --since takes it: "+2.4s", "14:03:00", or on another day "2026-12-25T14:03:00". */
const char *figure_moment(struct page *page, const struct run_info *info, u64 ns);
/* "2026-12-25 14:03:00 to 14:04:00 +0100", for a profile that has a window. */
const char *figure_window(struct page *page, const struct run_info *info);
