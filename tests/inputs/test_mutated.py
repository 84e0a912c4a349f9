"""Whatever a file holds, only `fgdsl.Error` may come out."""

import pytest

from tests.inputs import mutations

ROUNDS = {
    mutations.model: 300,
    mutations.fit: 40,
    mutations.query: 100,
    mutations.network: 600,
    mutations.evidence: 60,
    mutations.text_table: 200,
    mutations.sheet: 60,
    mutations.parquet: 60,
    mutations.constant: 100,
    mutations.archive: 100,
}


@pytest.mark.filterwarnings("ignore::fgdsl.errors.Caveat")
@pytest.mark.parametrize("kind", ROUNDS)
def test_mutated(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert {mutations.attempt(kind, seed) for seed in range(ROUNDS[kind])} == {"accepted", "refused"}
