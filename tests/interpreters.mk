# The Rubies, PHPs and Perls that tests profile beside the machine's own; a peer, and an
# application. tests/e2e/harness/interpreters.py finds them.

INTERPRETERS       := $(BUILD)/interpreters
CONDA_INTERPRETERS := ruby-3.2 ruby-3.3 ruby-3.4 ruby-4.0 php-8.0 php-8.1 php-8.5 perl-5.44

.PHONY: all-interpreters

all-interpreters: $(patsubst %,$(INTERPRETERS)/%/complete,bullseye trixie plain-perl-5.40 \
	threaded-php-8.4 conda-rbspy dokuwiki $(CONDA_INTERPRETERS:%=conda-%))

$(INTERPRETERS)/bullseye/complete: SOURCE = debian bullseye ruby2.7 php7.4-cli perl
$(INTERPRETERS)/trixie/complete: SOURCE = debian trixie ruby3.3 php8.4-cli perl
$(INTERPRETERS)/plain-perl-5.40/complete: SOURCE = plain-perl trixie
$(INTERPRETERS)/threaded-php-8.4/complete: SOURCE = threaded-php trixie 8.4
$(INTERPRETERS)/dokuwiki/complete: SOURCE = debian bookworm dokuwiki php-cgi
$(INTERPRETERS)/conda-%/complete: SOURCE = conda $(subst -,=,$(*:conda-%=%))

$(INTERPRETERS)/%/complete:
	$(say) FETCH $(@D)
	$(Q)scripts/fetch $(@D) $(SOURCE)
