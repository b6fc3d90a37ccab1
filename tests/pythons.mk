# The Pythons that tests profile beside the machine's own. tests/e2e/harness/python.py finds them.

PYTHONS        := $(BUILD)/pythons
CONDA_VERSIONS := 3.8 3.9 3.10 3.11 3.12 3.13 3.14 3.15 3.13t 3.14t

.PHONY: usual-pythons all-pythons bench-pythons

usual-pythons: $(PYTHONS)/bullseye-3.9/complete $(PYTHONS)/trixie-3.13/complete
all-pythons: usual-pythons $(CONDA_VERSIONS:%=$(PYTHONS)/conda-%/complete) \
	$(PYTHONS)/musl-3.13/complete
bench-pythons: $(patsubst %,$(PYTHONS)/%/complete,conda-3.9 conda-3.14 py-spy)

$(PYTHONS)/%/complete: SOURCE = python $(subst -, ,$*)
$(PYTHONS)/conda-%/complete: SOURCE = conda python=$(*:conda-%=%)
$(PYTHONS)/conda-%t/complete: SOURCE = conda python-freethreading=$(*:conda-%t=%)
$(PYTHONS)/musl-%/complete: SOURCE = musl-python trixie $(*:musl-%=%)
$(PYTHONS)/py-spy/complete: SOURCE = conda py-spy

$(PYTHONS)/%/complete:
	$(say) PYTHON $(@D)
	$(Q)scripts/fetch $(@D) $(SOURCE)
