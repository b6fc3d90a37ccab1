# Make builds; one pytest run then runs and counts everything, units and linters included.

.PHONY: test test-all unit e2e vm lint workloads test-programs e2e-programs unit-programs \
	wide-programs replay-programs sanitized-unit-programs sanitized-programs sanitized-profile \
	race-checked-profile

# Debian's Python, which has Debian's pytest, whatever comes first in PATH.
PYTHON ?= /usr/bin/python3
PYTEST  = PROFILE_BUILD=$(abspath $(BUILD)) PYTHONDONTWRITEBYTECODE=1 $(PYTHON) -m pytest \
	  -o cache_dir=$(abspath $(BUILD))/pytest $(PYTEST_FLAGS)
# Many tests mostly wait, so files run side by side; the longest start first.
SIDE_BY_SIDE = -n 3 --dist loadfile
PARALLEL = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$$(nproc))

# These build through a make of their own, which inherits it.
test test-all unit e2e vm sanitized-fuzz-programs: export WERROR = -Werror

# The slow ones first. Those in tests/wide/ take too long for every change.
USUAL_TESTS = tests/vm $(wildcard tests/test_*.py) \
	      $(filter-out tests/vm/ tests/wide/,$(wildcard tests/*/))

# Has the tests of each runtime take every version, and not just Debian's.
test-all: export PROFILE_ALL_RUNTIMES = 1

test: ## install what the tests need, then run units, end-to-end tests and linters
test-all: ## the same, and the tests that are in tests/wide/ or marked long
test test-all:
	$(Q)scripts/packages install $@
	$(Q)$(MAKE) $(PARALLEL) test-programs $(if $(filter test-all,$@),wide-programs) || { echo '0 passed, 1 failed'; exit 1; }
	$(Q)$(PYTEST) $(SIDE_BY_SIDE) $(if $(filter test-all,$@),tests/wide,-m 'not long') $(USUAL_TESTS)

# One after the other, since two of them make the same build.
test-programs:
	$(Q)$(MAKE) --no-print-directory e2e-programs unit-programs guests
	$(Q)$(MAKE) --no-print-directory sanitized-programs

wide-programs: test-programs
	$(Q)$(MAKE) --no-print-directory image all-pythons all-jits all-interpreters wide-roots \
		race-checked-profile

e2e-programs: all static usual-pythons java-workloads workloads agreement-programs replay-programs \
	      oracle-programs sanitized-profile

unit: ## run the unit tests, plain and under ASan and UBSan
	$(Q)$(MAKE) $(PARALLEL) unit-programs sanitized-unit-programs
	$(Q)$(PYTEST) tests/unit

e2e: ## run the end-to-end tests, as root; PYTEST_FLAGS='-k NAME' chooses some
	$(Q)$(MAKE) $(PARALLEL) e2e-programs race-checked-profile
	$(Q)$(PYTEST) tests/e2e

vm: ## run the tests that need a machine of their own, in QEMU on Debian's kernels
	$(Q)$(MAKE) $(PARALLEL) guests
	$(Q)$(PYTEST) -n 2 --dist loadfile -m 'not long' tests/vm

# Workloads. At -O1 the compiler neither merges nor clones functions, nor makes tail calls.

WORKLOADS       := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/workloads/*.c))
WORKLOAD_CFLAGS := -std=gnu11 -D_GNU_SOURCE -pthread -O1 -g -fno-omit-frame-pointer \
		   -fno-optimize-sibling-calls

workloads: $(WORKLOADS) ## build the programs that tests and benchmarks profile

$(BUILD)/workloads/%: tests/workloads/%.c $(wildcard tests/workloads/*.h)
	$(say) CC $@
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(WORKLOAD_CFLAGS) $(WARNINGS) $(CROSS_LDFLAGS) -o $@ $<

# Units. Each test_*.c is a program; any other C file beside them is support code for all.

UNIT_SOURCES  := $(wildcard tests/unit/*.c)
UNIT_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(filter tests/unit/test_%,$(UNIT_SOURCES)))
UNIT_SUPPORT  := $(patsubst %.c,$(BUILD)/%.o,$(filter-out tests/unit/test_%,$(UNIT_SOURCES)))

# One build serves the units, the fuzzers and the whole program.
# The fixed addresses of a sanitizer can clash with those of a PIE.
SANITIZE  := -O1 -gline-tables-only -fno-omit-frame-pointer -fno-sanitize-recover=all \
	     -fsanitize=address,undefined,fuzzer-no-link
SANITIZED  = BUILD=$(BUILD)/sanitized CC='$(CLANG)' CFLAGS='$(SANITIZE)' LDFLAGS=-no-pie

RACE_CHECKED = BUILD=$(BUILD)/race-checked CC='$(CLANG)' LDFLAGS=-no-pie \
	       CFLAGS='-O1 -gline-tables-only -fsanitize=thread'

sanitized-profile:
	$(Q)$(MAKE) --no-print-directory $(SANITIZED) all

race-checked-profile:
	$(Q)$(MAKE) --no-print-directory $(RACE_CHECKED) all

unit-programs: $(UNIT_PROGRAMS)

sanitized-unit-programs:
	$(Q)$(MAKE) --no-print-directory $(SANITIZED) unit-programs

sanitized-programs:
	$(Q)$(MAKE) --no-print-directory $(SANITIZED) unit-programs fuzz-programs

$(BUILD)/libprofile.a: $(filter-out $(BUILD)/user/cli/main.o,$(OBJECTS)) $(UNIT_SUPPORT)
	$(say) AR $@
	$(Q)rm -f $@
	$(Q)$(AR) qcs $@ $^

$(UNIT_PROGRAMS): %: %.o $(BUILD)/libprofile.a
	$(say) LINK $@
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

-include $(UNIT_SOURCES:%.c=$(BUILD)/%.d)

# One program records a process at each instruction, and the other replays that through the walker.

REPLAY_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/replay/*.c))

replay-programs: $(REPLAY_PROGRAMS)

$(REPLAY_PROGRAMS): %: %.o $(BUILD)/libprofile.a
	$(say) LINK $@
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

-include $(REPLAY_PROGRAMS:=.d)

# Linters. clang-tidy is the slow one, so it leaves a stamp for each file that passed.

LINTERS := lint-format lint-tidy lint-flake8 lint-mypy lint-shell lint-eslint
.PHONY: $(LINTERS)

find_files    = $(sort $(shell find $(1) -type f -name '$(2)'))
C_FILES       = $(call find_files,bpf include user tests,*.[ch])
TYPED_PYTHON  = $(wildcard tests/bench/*.py)
SHELL_SCRIPTS = $(shell grep -rlE '^.!/bin/(ba)?sh' .ci scripts tests) packaging/profile.bash
TIDY_STAMPS  := $(patsubst %.c,$(BUILD)/lint/%.tidy,$(wildcard bpf/*.c) \
		$(call find_files,user tests,*.c)) $(BUILD)/lint/arm64/bpf/profile.bpf.tidy

lint: ## run clang-format, clang-tidy, flake8, mypy, shellcheck and eslint
	$(Q)$(MAKE) $(PARALLEL) --keep-going --output-sync $(LINTERS)

lint-format:
	$(Q)clang-format --dry-run --Werror $(C_FILES)

lint-tidy: $(TIDY_STAMPS)

lint-flake8:
	$(Q)$(PYTHON) -m flake8 scripts tests

lint-mypy:
	$(Q)$(PYTHON) -m mypy --cache-dir $(BUILD)/lint/mypy --no-error-summary $(TYPED_PYTHON)

lint-shell:
	$(Q)shellcheck $(SHELL_SCRIPTS)

# Only Debian's own node knows where Debian keeps modules.
lint-eslint:
	$(Q)NODE_PATH=/usr/share/nodejs eslint --max-warnings 0 --format unix user/format/viewer \
		tests/workloads/node tests/bench/sources

$(BUILD)/lint/%.tidy: TIDY_CFLAGS = $(ALL_CPPFLAGS) -std=gnu11
$(BUILD)/lint/bpf/%.tidy: TIDY_CFLAGS = $(BPF_CFLAGS)

# The code of arm64 needs no header of that machine's, so it is checked here too.
$(BUILD)/lint/arm64/%.tidy: TIDY_CFLAGS = $(subst $(ARCH),arm64,$(BPF_CFLAGS))
$(BUILD)/lint/user/decode/arm64/%.tidy $(BUILD)/lint/user/worker/arm64/%.tidy: override ARCH = arm64

define run_tidy
$(say) TIDY $<
$(Q)mkdir -p $(@D)
$(Q)$(CLANG) $(TIDY_CFLAGS) -M -MP -MT $@ -MF $(@:.tidy=.d) $<
$(Q)clang-tidy --quiet $< -- $(TIDY_CFLAGS) -fno-caret-diagnostics
$(Q)touch $@
endef

$(BUILD)/lint/%.tidy: %.c .clang-tidy | $(GENERATED_HEADERS)
	$(run_tidy)

$(BUILD)/lint/arm64/%.tidy: %.c .clang-tidy
	$(run_tidy)

-include $(TIDY_STAMPS:.tidy=.d)
