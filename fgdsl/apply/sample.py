"""Draws data from a fixed model, batch by batch."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fgdsl.apply.sample_cases import Ancestral, Sampler, sampler_for
from fgdsl.apply.sample_rows import Drawn, Sheet, is_running_text, write_text
from fgdsl.arrays import Floats
from fgdsl.compute.threads import in_parallel, thread_count
from fgdsl.data.reader import read_data
from fgdsl.data.spelling import listed
from fgdsl.data.writing import write_batches
from fgdsl.errors import Error, check_limit
from fgdsl.infer.evidence import Evidence
from fgdsl.infer.sketch import evidence_of
from fgdsl.model.dataset import Dataset
from fgdsl.model.graph import Graph
from fgdsl.model.limits import check_memory
from fgdsl.model.options import FitOptions
from fgdsl.model.schema import Schema
from fgdsl.progress import announce

if TYPE_CHECKING:
    import polars

_CELLS_AT_A_TIME = 2**20
_LEAST_STEPS = 2**12  # of a batch, if they fit; writing has a cost for each column
_MOST_CELLS_AT_A_TIME = 2**23
_MOST_CELLS = 10**11
_BYTES_PER_CELL = 32


def sample(
    graph: Graph, n: int | None, options: FitOptions, length: int | None, data: object, out: Path | None
) -> "tuple[polars.DataFrame | None, tuple[str, ...]]":
    schema = graph.schema
    _check_call(schema, n, length, data)
    dataset = None if data is None else _read_given(schema, data, length)
    evidence = _evidence(schema, dataset, length)
    n = _one_for_each(evidence.weights) if n is None else int(n)
    check_limit("cases to draw", n, _MOST_CELLS)
    sheet, steps = Sheet(schema, n), n * float(np.average(evidence.lengths, weights=evidence.weights))
    cells = steps * sheet.rows_per_step * len(sheet.names)
    check_limit("cells to draw", cells, _MOST_CELLS)
    check_memory("one case", _BYTES_PER_CELL * float(evidence.lengths.max()) * len(schema.sizes))
    if out is None:
        check_memory("the sample", _BYTES_PER_CELL * cells, hint="write it to a file, with out=")
    sampler = sampler_for(graph, evidence, options, steps, dataset)
    batches = _batches(sampler, evidence, n, len(schema.sizes), options.seed)
    frame, warnings = None, [*(dataset.warnings if dataset else ()), *sheet.warnings]
    if out and is_running_text(schema, out):
        write_text(schema, batches, out)
    else:
        frame = write_batches(map(sheet.columns, batches), out)
        if out and schema.reading.tokens:
            warnings.append("this is a table, and the model reads running text; to get that, write to a .txt file")
    return frame, (*warnings, *sampler.notes)


def _check_call(schema: Schema, n: object, length: object, data: object) -> None:
    for name, value in (("n", n), ("length", length)):
        if value is not None and not (isinstance(value, Integral) and int(value) >= 1):
            raise Error(f"{name} must be a whole number from 1, not {value}")
    given = [variable for variable in schema.variables if variable.role == "given"]
    if given and data is None:
        message = f"the model says nothing of how to draw what is given: {listed([v.name for v in given])}"
        raise Error(message, given[0].span, "supply those columns with --data")
    if n is None and data is None:
        raise Error("say how many to draw", hint="give n, or data to draw once for each of its rows")
    if length is not None and not schema.temporal.any():
        raise Error("--length is for sequences, and this model has none", hint="-n counts the rows")
    if length is None and data is None and schema.temporal.any():
        raise Error("say how long each sequence is to be", hint="add --length; -n counts the sequences")
    if length is not None and (moving := [variable for variable in given if variable.is_temporal]):
        message = f"{moving[0].name} is given at each step, so the data says how long each sequence is"
        raise Error(message, hint="leave out --length")


def _read_given(schema: Schema, data: object, length: int | None) -> Dataset:
    reading = schema.reading
    if schema.has_role("given").any():
        variables = (v if v.role == "given" else replace(v, role="hidden") for v in schema.variables)
        schema = replace(schema, variables=tuple(variables))
        if length is not None:  # steps are not read, so without `by` each row is a case
            positions = {index: column for index, column in reading.positions.items() if index != schema.sequence}
            schema, reading = replace(schema, sequence=None), replace(reading, positions=positions)
    return read_data(schema, data, reading, optional_weight=True)[1]


def _evidence(schema: Schema, data: Dataset | None, length: int | None) -> Evidence:
    """The given values and the length of each case that can be drawn."""
    if data is None:
        evidence = Evidence.empty(len(schema.sizes), np.ones(1))
    else:
        evidence = evidence_of(schema, data).hiding(~schema.has_role("given"))
    if length is None:
        return evidence
    check_limit("steps of a sequence", length, 2**31 - 1)
    blocks = tuple(
        replace(block, codes=block.codes[:0], temporal=False) if block.temporal else block for block in evidence.blocks
    )
    return replace(evidence, blocks=blocks, starts=np.arange(evidence.cases + 1) * int(length))


def _one_for_each(weights: Floats) -> int:
    if (weights != np.rint(weights)).any():
        raise Error("a weight counts as that many rows, and some are not whole", hint="say how many to draw, with -n")
    return int(weights.sum())


def _batches(sampler: Sampler, evidence: Evidence, n: int, variables: int, seed: int) -> Iterator[Drawn]:
    """The n draws are spread evenly over the evidence's weight, in its order. Each batch has a seed of its own."""
    at_once = max(_CELLS_AT_A_TIME // variables, min(_LEAST_STEPS, _MOST_CELLS_AT_A_TIME // variables), 1)
    shares = evidence.weights * (n / evidence.weights.sum())
    draws, steps = (np.append(0, np.cumsum(each)) for each in (shares, shares * evidence.lengths))
    firsts = np.interp(np.arange(at_once, steps[-1], at_once), steps, draws).astype(np.int64)

    def drawn(bounds: tuple[int, int]) -> Drawn:
        cases = np.searchsorted(draws[1:-1], np.arange(*bounds) + 0.5, "right")
        return bounds[0], evidence.lengths[cases], sampler.draw(cases, np.random.default_rng([seed, bounds[0]]))

    threads = thread_count() if isinstance(sampler, Ancestral) else 1  # the other engines have their own
    for batch in in_parallel(drawn, pairwise(sorted({0, *firsts.tolist(), n})), threads):
        announce("Drawing", batch[0] / n)
        yield batch
