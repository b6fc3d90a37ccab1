.PHONY: bench vm

bench: ## measure time and memory beside the peers, as root; ONLY=suite,suite RUNS=n
	$(Q)scripts/packages install bench
	$(Q)$(MAKE) $(PARALLEL) all workloads
	$(Q)PROFILE_BUILD=$(abspath $(BUILD)) $(PYTHON) -B tests/bench/bench.py \
		$(if $(ONLY),--only $(ONLY)) $(if $(RUNS),--runs $(RUNS))

vm: ## run the tests that need a machine of their own, in QEMU on Debian's kernels
	$(Q)$(MAKE) $(PARALLEL) all workloads
	$(Q)$(PYTEST) tests/vm
