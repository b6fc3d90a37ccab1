.PHONY: bench bench-long bench-programs bench-peers agreement-programs

# The release that knew native code alone, which regressions are measured against.
BASELINE := 3e7c639
PEERS    := $(BUILD)/peers

# Where the kernel's source is unpacked and a week of profiles is made, once: 3 GB.
BENCH_DATA ?= $(BUILD)/bench-data

# Debian's compilers, whatever comes first in PATH.
RUSTC ?= /usr/bin/rustc
GO    ?= /usr/bin/go

bench: ## measure beside the peers, as root; ONLY=suite,suite/part RUNS=n BENCH_DATA=dir
bench-long: ## measure what takes too long for `make bench`, such as a whole build of Linux
bench bench-long:
	$(Q)scripts/packages install bench
	$(Q)$(MAKE) $(PARALLEL) all workloads java-workloads bench-programs bench-pythons bench-peers
	$(Q)PROFILE_BUILD=$(abspath $(BUILD)) BENCH_DATA=$(abspath $(BENCH_DATA)) \
		$(PYTHON) -B tests/bench/bench.py $(if $(filter bench-long,$@),--long) \
		$(if $(ONLY),--only $(ONLY)) $(if $(RUNS),--runs $(RUNS))

bench-programs: agreement-programs $(addprefix $(BUILD)/bench/,recursion signal_stack table_cost \
		big_machine words-cc words-rs words-go empty_tick laps laps-fp stopwatch \
		musl-static musl-pie frameless_jit) $(BUILD)/tests/oracle/compare_rules

bench-peers: $(PEERS)/trixie/complete $(PEERS)/baseline/build/profile

$(PEERS)/trixie/complete:
	$(say) FETCH $(@D)
	$(Q)scripts/fetch $(@D) debian trixie libbpf-tools linux-perf

$(PEERS)/baseline/build/profile:
	$(say) BUILD $(BASELINE)
	$(Q)mkdir -p $(PEERS)/baseline
	$(Q)git archive $(BASELINE) | tar -x -C $(PEERS)/baseline
	$(Q)$(MAKE) --silent -C $(PEERS)/baseline BUILD=build say=@: all

# The end-to-end tests need these too.
agreement-programs: $(addprefix $(BUILD)/bench/,name_addresses patterns-cc-g words-rs-g)

$(BUILD)/bench:
	$(Q)mkdir -p $@

$(BUILD)/bench/recursion: tests/workloads/recursion.c
$(BUILD)/bench/signal_stack: tests/bench/sources/signal_stack.c
$(BUILD)/bench/frameless_jit: tests/workloads/unwinding/frameless_jit.c
$(addprefix $(BUILD)/bench/,recursion signal_stack frameless_jit): tests/workloads/workload.h \
		| $(BUILD)/bench
	$(say) CC $@
	$(Q)$(CC) $(WORKLOAD_CFLAGS) -fomit-frame-pointer $(WARNINGS) -o $@ $(filter %.c,$^)

$(BUILD)/bench/musl-%: tests/workloads/unwinding/libc_calls.c | $(BUILD)/bench
	$(say) CC $@
	$(Q)musl-gcc -O2 -$* $(WARNINGS) -o $@ $<

$(BUILD)/bench/table_cost $(BUILD)/bench/name_addresses: $(BUILD)/bench/%: \
		tests/bench/sources/%.c $(BUILD)/libprofile.a | $(BUILD)/bench
	$(say) CC $@
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -Wl,--build-id $(LDFLAGS) -o $@ $^ $(LIBS)

# It steps in between the recorder and the kernel at these three calls.
$(BUILD)/bench/big_machine: $(addprefix tests/bench/sources/,big_machine.c made_stream.c \
		made_stream.h) $(BUILD)/libprofile.a | $(BUILD)/bench
	$(say) CC $@
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -Wl,--build-id $(LDFLAGS) -o $@ \
		-Wl,--wrap=capture_create,--wrap=capture_drain,--wrap=ring_merge_run \
		-Wl,--wrap=capture_forget_ids \
		$(filter-out %.h,$^) $(LIBS)

$(BUILD)/bench/laps: OWN_FLAGS = -fomit-frame-pointer
$(BUILD)/bench/empty_tick: OWN_FLAGS = -lbpf
$(BUILD)/bench/laps $(BUILD)/bench/laps-fp: tests/bench/sources/laps.c tests/workloads/workload.h
$(BUILD)/bench/empty_tick: tests/bench/sources/empty_tick.c
$(BUILD)/bench/stopwatch: tests/bench/sources/stopwatch.c
$(addprefix $(BUILD)/bench/,empty_tick laps laps-fp stopwatch): | $(BUILD)/bench
	$(say) CC $@
	$(Q)$(CC) $(WORKLOAD_CFLAGS) $(WARNINGS) -o $@ $(filter %.c,$^) $(OWN_FLAGS)

$(BUILD)/bench/%-cc: tests/bench/sources/%.cc | $(BUILD)/bench
	$(say) CXX $@
	$(Q)$(CXX) -O2 -pthread -Wall -Wextra -Werror -o $@ $<

$(BUILD)/bench/%-rs: tests/bench/sources/%.rs | $(BUILD)/bench
	$(say) RUSTC $@
	$(Q)$(RUSTC) -O -o $@ $<

$(BUILD)/bench/%-cc-g: tests/bench/sources/%.cc | $(BUILD)/bench
	$(say) CXX $@
	$(Q)$(CXX) -O2 -g -Wall -Wextra -Werror -o $@ $<

$(BUILD)/bench/%-rs-g: tests/bench/sources/%.rs | $(BUILD)/bench
	$(say) RUSTC $@
	$(Q)$(RUSTC) -O -g -o $@ $<

$(BUILD)/bench/%-go: tests/bench/sources/%.go | $(BUILD)/bench
	$(say) GO $@
	$(Q)env -u GOROOT GOCACHE=$(abspath $(BUILD))/bench/go-cache $(GO) build -o $@ $<
