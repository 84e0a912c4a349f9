"""However the cells of a frame are numbered, the numbers spell the frame."""

import numpy as np
import polars as pl
import pytest

from fgdsl.data.frame_cells import frame_cells


def assert_spelled(columns):
    cells = frame_cells(pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String)), range(len(columns)))
    found = [[cells.texts[number] for number in ids] for ids in cells.ids.tolist()]
    assert found == [[text or "" for text in column] for column in columns.values()]


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("late", [0, 1, 300])
@pytest.mark.parametrize("early", [2, 6, 7, 42, 127, 128, 200, 201])
def test_texts_that_come_early_and_late(early, late, width):
    rng, columns = np.random.default_rng(early), {}
    for name in "ABC"[:width]:
        texts = [None, *(f"{name}é" * (n % 9) + str(n) for n in range(1, early + late))]
        picks = [*range(early), *rng.integers(early, size=5000), *rng.integers(early + late, size=4000)]
        columns[name] = [texts[pick] for pick in picks]
    assert_spelled(columns)


@pytest.mark.parametrize("first_seen", [0, 8000])
def test_texts_whose_hashes_end_alike_stay_apart(first_seen):
    texts = pl.Series([f"w{n}" for n in range(5000)])
    ends = texts.hash() % 2**16
    one, other, *_ = texts.filter(ends == ends.mode()[0])
    column = [one, *"abcdefghi"] * 900
    column.insert(first_seen, other)
    assert_spelled({"A": column})
