"""What a reader should know about a fit, beyond its numbers."""

from collections.abc import Iterator

import numpy as np

from fgdsl.arrays import Bools, Ints
from fgdsl.learn.log_linear import LOG_OF_NOTHING
from fgdsl.learn.objective import Evaluation
from fgdsl.learn.row_families import DenseRows, ListedRows, NoisyOrRows
from fgdsl.learn.search import Race, Run
from fgdsl.model.graph import Graph
from fgdsl.model.lookup import table_axes
from fgdsl.plan.method import listed
from fgdsl.plan.planner import Job

_MOST_LISTED = 5
_DRIFT = 1.0  # how far a weight may move, once the objective has settled, and still be called finite


def findings(job: Job, race: Race, last: Evaluation, ordered: Bools) -> Iterator[str]:
    run, schema = race.best, job.graph.schema
    if race.interrupted:
        yield "interrupted: this is the best fit so far, and it has not converged"
    elif not run.converged and job.options.tol != 0:
        yield f"not converged after {len(run.trace) - 1:,} iterations: the objective was still rising; raise max_iter"
    elif len(race.objectives) > 1 and race.at_best == 1 and run.converged:
        yield f"only one of {len(race.objectives)} starts reached the best fit, so more restarts may find a better one"
    yield from _empty_rows(last)
    yield from _infinite_estimates(run, last)
    for variable in schema.variables:
        if ordered[variable.instances].any() and isinstance(schema.alphabets[variable.alphabet].labels[0], str):
            yield (
                f"the labels of {variable.name} are arbitrary: nothing in the model tells them apart, "
                "so they are in order of falling prevalence; a prior or init can tie them to their meanings"
            )


def _empty_rows(last: Evaluation) -> Iterator[str]:
    parameters = last.parameters
    graph = parameters.graph
    counts = last.clamped.counts if last.free is None else last.clamped.counts + last.free.counts
    entries = parameters.entry_counts(last.point, last.log_cells, counts)
    for family, mine in parameters.shares:
        empty = family.simplex.totals(entries[mine]) == 0
        if isinstance(family, DenseRows):
            cells = family.cells_of(family.simplex.starts[:-1][empty & (family.simplex.lengths > 1)])
            regions = np.searchsorted([region.first for region in family.regions], cells, "right") - 1
            names = [
                _row_names(graph, family.regions[n].table_set, cells[regions == n] - family.regions[n].first)
                for n in np.unique(regions)[:_MOST_LISTED]
            ]
            for name in names:
                yield f"no data reached {name}; such rows are uniform"
            if (rest := int((~np.isin(regions, np.unique(regions)[:_MOST_LISTED])).sum())) > 0:
                yield f"no data reached {rest:,} rows of other tables either"
        elif isinstance(family, ListedRows) and not family.simplex.prior.any():
            tables = family.tables
            if unseen := tables.count * tables.cells // tables.row_length - int((~empty).sum()):
                yield f"no data reached {unseen:,} rows of {tables.names[0]}; such rows are uniform"
        elif isinstance(family, NoisyOrRows) and empty.any():
            yield f"{empty.sum():,} causes of {family.tables.names[0]} are never on, so their strengths are left at 0.5"


def _row_names(graph: Graph, table_set: int, cells: Ints) -> str:
    tables = graph.table_sets[table_set]
    found = []
    for cell in cells[:_MOST_LISTED].tolist():
        table, *codes = (int(code) for code in np.unravel_index(cell, (tables.count, *tables.shape)))
        names, labels = table_axes(graph, table_set, table)
        row = ", ".join(f"{names[axis]} = {labels[axis][codes[axis]]}" for axis in range(tables.parents))
        found.append((tables.names[table], row))
    shown = "; ".join(
        (row if place and name == found[place - 1][0] else f"{name} at {row}" if row else name)
        for place, (name, row) in enumerate(found)
    )
    return shown + (f"; and {len(cells) - _MOST_LISTED:,} more rows" if len(cells) > _MOST_LISTED else "")


def _infinite_estimates(run: Run, last: Evaluation) -> Iterator[str]:
    parameters = last.parameters
    graph, linear, weights = parameters.graph, parameters.linear, last.point[parameters.weights]
    before = weights if run.settled is None or not run.converged else run.settled[parameters.weights]
    vanished = (weights == LOG_OF_NOTHING) & (linear.init != LOG_OF_NOTHING)
    places = np.flatnonzero(((np.abs(weights - before) > _DRIFT) | vanished) & (linear.l2 == 0))
    if not len(places):
        return
    regions = parameters.layout.regions
    thetas, cells = (
        linear.free_theta[places[places < linear.params]],
        linear.cells[places[places >= linear.params] - linear.params],
    )
    names = [graph.params[n].name for n in _owners([param.first for param in graph.params], thetas)]
    names += [graph.table_sets[regions[n].table_set].names[0] for n in _owners([r.first for r in regions], cells)]
    yield (
        f"the best fit of {listed(names)} is at infinity, as some combinations never occur in the data: "
        "the probabilities are right, but rule those out; l2 would keep the estimates finite"
    )


def _owners(firsts: list[int], places: Ints) -> list[int]:
    return (np.unique(np.searchsorted(firsts, places, "right")) - 1).tolist()
