"""Functions, inline chains and lines of random addresses, against llvm-symbolizer's."""

import pytest

from bench import agreement


@pytest.mark.parametrize("subject", agreement.SUBJECTS)
def test_names_agree_with_llvm_symbolizer(subject, tmp_path):
    differing = agreement.disagreements(agreement.SUBJECTS[subject], tmp_path / "cache")

    assert agreement.share_agreeing(differing) >= agreement.REQUIRED_SHARE, \
        "\n".join(map(str, differing[:20]))


@pytest.mark.parametrize("subject", agreement.SUBJECTS)
def test_cache_gives_the_same_inline_chains_without_parsing(subject, tmp_path):
    file = agreement.SUBJECTS[subject]
    addresses = agreement.random_addresses(file)

    cold, cold_cost = agreement.our_names(file, addresses, tmp_path / "cache")
    warm, warm_cost = agreement.our_names(file, addresses, tmp_path / "cache")

    assert any(len(chain) > 2 and chain[-1].line for chain in cold)
    assert warm == cold
    assert (cold_cost["files_parsed"], cold_cost["cache_hits"]) == (1, 0)
    assert (warm_cost["files_parsed"], warm_cost["units_parsed"]) == (0, 0)
