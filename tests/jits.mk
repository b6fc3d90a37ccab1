# The JDKs and the versions of Node.js that tests profile beside the machine's own, and the Java
# workloads. tests/e2e/harness/compiled.py finds them.

JITS       := $(BUILD)/jits
CONDA_JITS := openjdk-8 openjdk-11 openjdk-21 openjdk-25 nodejs-18 nodejs-20 nodejs-22 nodejs-24

.PHONY: all-jits java-workloads

all-jits: $(CONDA_JITS:%=$(JITS)/%/complete)

$(JITS)/%/complete:
	$(say) FETCH $(@D)
	$(Q)scripts/fetch $(@D) conda $(subst -,=,$*)

java-workloads: $(BUILD)/workloads/java/shop/Split.class

$(BUILD)/workloads/java/shop/Split.class: $(wildcard tests/workloads/java/shop/*.java)
	$(say) JAVAC $(@D)
	$(Q)javac -Xlint:all,-options -Werror --release 8 -d $(BUILD)/workloads/java $^
