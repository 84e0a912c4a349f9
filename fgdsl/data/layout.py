"""Which case, step and positions each row of long-form data is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from fgdsl.arrays import Floats, Ints, code_type, number_rows, run_starts, starts_of
from fgdsl.data.alphabets import FEW_LABELS
from fgdsl.data.places import Places
from fgdsl.data.scan import Part, Scan
from fgdsl.data.spelling import any_differ_in_case, counted, differing_in_case, quoted
from fgdsl.errors import Error, check_limit

UNOBSERVED_STEPS = 10**8

_UNEVEN = 1.25  # months, and days on which the clocks change, differ by less


@dataclass(frozen=True, eq=False)
class Layout:
    """In wide form, only `places` is set."""

    places: Places
    cases: Ints | None = None  # [row]; None if rows are cases, or else steps in order
    starts: Ints | None = None
    steps: Ints | None = None  # [row]; None if rows are steps in order
    positions: Mapping[str, Ints] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()

    def cases_of_rows(self, rows: int) -> Ints:
        if self.cases is not None:
            return self.cases
        return (
            np.arange(rows) if self.starts is None else np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))
        )


def lay_out(scan: Scan, parts: Sequence[Part]) -> Layout:
    stretches = [part.stretch for part in parts]
    if scan.is_wide:
        return Layout(Places(stretches))
    if scan.reading.tokens:
        starts = _line_starts(parts)
        return Layout(Places(stretches, starts[:-1]), starts=starts)
    numbers = np.array([part.shard for part in parts], code_type(parts[-1].shard))
    shards = np.repeat(numbers, [stretch.count for stretch in stretches])
    keys = [np.concatenate(column) for column in zip(*(part.keys for part in parts), strict=True)]
    cases, first_rows = _cases(keys or [shards])
    places = Places(stretches, first_rows)
    positions = {name: np.concatenate([part.positions[name] for part in parts]) for name in scan.long}
    warnings = _check_keys(scan, keys, places) + _shard_warnings(cases, shards, places)
    if not scan.schema.sequence:
        _check_ties(scan, [cases, *positions.values()], places)
        return Layout(places, cases, positions=positions, warnings=warnings)
    has_blank_steps = not keys and any(part.blank.any() for part in parts)
    if not scan.reading.positions and not has_blank_steps and (cases[1:] >= cases[:-1]).all():
        return Layout(places, cases, np.append(first_rows, len(cases)), warnings=warnings)
    times, are_counted = _times(scan, parts, places)
    steps, starts = _steps_by_number(cases, times, places) if are_counted else _steps_in_order(cases, times)
    _check_ties(scan, [steps, *positions.values()], places)
    in_order = len(steps) == starts[-1] and not positions and bool((np.diff(steps) == 1).all())
    warnings += (
        _gap_warnings(scan, steps, starts, places)
        if are_counted
        else _spacing_warnings(scan, steps, starts, times, places)
    )
    return Layout(places, cases, starts, None if in_order else steps, positions, warnings)


def _line_starts(parts: Sequence[Part]) -> Ints:
    """A line of text may go on from one batch to the next."""
    firsts = starts_of([part.stretch.count for part in parts])
    rows = np.concatenate([first + part.stretch.breaks for first, part in zip(firsts, parts, strict=False)])
    lines = np.concatenate([part.stretch.lines for part in parts])
    shards = np.repeat([part.shard for part in parts], [len(part.stretch.lines) for part in parts])
    return np.append(rows[run_starts([shards, lines])], firsts[-1])


def _cases(keys: Sequence[Ints]) -> tuple[Ints, Ints]:
    """Each row's case, numbered by first appearance, and each case's first row."""
    runs = run_starts(keys)
    examples, numbers = number_rows([key[runs] for key in keys], len(runs))
    lengths = np.diff(runs, append=len(keys[0]))
    if len(examples) == len(runs):
        return np.repeat(np.arange(len(runs)), lengths), runs
    first_rows = np.full(len(examples), len(keys[0]))
    np.minimum.at(first_rows, numbers, runs)
    first_rows, renumbered = np.unique(first_rows, return_inverse=True)
    return np.repeat(renumbered[numbers], lengths), first_rows


def _times(scan: Scan, parts: Sequence[Part], places: Places) -> tuple[Floats, bool]:
    """Each row's time, and whether times count steps. If not, they only order them."""
    if parts[0].times is not None:
        times = np.concatenate([part.times for part in parts if part.times is not None])
        if scan.times.are_dates:
            return scan.times.seconds(times, places), False
        return times, bool((times == np.rint(times)).all())
    rows = np.flatnonzero(~np.concatenate([part.blank for part in parts])).astype(float)
    return rows, not scan.reading.by


def _steps_in_order(cases: Ints, times: Floats) -> tuple[Ints, Ints]:
    """Each row's step, and where each case starts."""
    moves = np.diff(cases)
    is_sorted = ((moves > 0) | ((moves == 0) & (times[1:] >= times[:-1]))).all()
    order = slice(None) if is_sorted else np.lexsort((times, cases))
    runs = run_starts([cases[order], times[order]])
    steps = np.empty(len(cases), np.int64)
    steps[order] = np.repeat(np.arange(len(runs)), np.diff(runs, append=len(cases)))
    return steps, starts_of(np.bincount(cases[order][runs]))


def _steps_by_number(cases: Ints, times: Floats, places: Places) -> tuple[Ints, Ints]:
    firsts, lasts = np.full(cases.max() + 1, np.inf), np.full(cases.max() + 1, -np.inf)
    np.minimum.at(firsts, cases, times)
    np.maximum.at(lasts, cases, times)
    lengths = np.minimum(lasts / 2 - firsts / 2, 1e100) * 2 + 1
    hint = "a gap in whole numbers is that many steps: number the steps 1, 2, 3, or give them as dates"
    last_of_longest = np.argmax(np.where(cases == np.argmax(lengths), times, -np.inf))
    check_limit(
        "unobserved steps", lengths.sum() - len(cases), UNOBSERVED_STEPS, places.span(int(last_of_longest)), hint
    )
    starts = starts_of(lengths.astype(np.int64))
    return starts[cases] + (times - firsts[cases]).astype(np.int64), starts


def _gap_warnings(scan: Scan, steps: Ints, starts: Ints, places: Places) -> tuple[str, ...]:
    has_row = np.zeros(starts[-1], np.bool_)
    has_row[steps] = True
    if has_row.all():
        return ()
    count = counted(int(np.count_nonzero(~has_row)), "unobserved step")
    before = places.span(int(np.argmax(steps == np.argmin(has_row) - 1)))
    if column := scan.reading.positions.get(str(scan.schema.sequence)):
        return (f"gaps in column {column} are read as {count}; the first gap follows {before}",)
    return (
        f"blank rows inside the sequence are read as {count}, the first after {before}; if they divide sequences,"
        " add a column that names each, and read it with `by`",
    )


def _spacing_warnings(scan: Scan, steps: Ints, starts: Ints, times: Floats, places: Places) -> tuple[str, ...]:
    if not (column := scan.reading.positions.get(str(scan.schema.sequence))):
        return ()
    of_steps = np.empty(starts[-1])
    of_steps[steps] = times
    gaps = np.diff(of_steps / 2)
    gaps[starts[1:-1] - 1] = np.nan
    if np.isnan(gaps).all() or not (long := gaps / _UNEVEN > np.nanmin(gaps)).any():
        return ()
    before = np.argmax(steps == np.argmax(long))
    return (
        f"column {column} is unevenly spaced, first after {places.span(int(before))}, but each of its values is read"
        " as the next step; for gaps to be unobserved steps, number the steps in whole numbers",
    )


def _check_keys(scan: Scan, keys: Sequence[Ints], places: Places) -> tuple[str, ...]:
    """Among few keys, two that differ only in case are a slip. Among many they may be generated, so it only warns."""
    warnings = []
    for name, numbering, column in zip(scan.reading.by, scan.keys, keys, strict=True):
        texts = numbering.texts
        if not any_differ_in_case(texts):
            continue
        rows = np.sort(np.unique(column, return_index=True)[1])
        in_file_order = [texts[number] for number in column[rows].tolist()]
        first, second = differing_in_case(in_file_order) or ("", "")
        message = f"column {name} has both {quoted(first)} and {quoted(second)}, which differ only in case"
        if len(texts) <= FEW_LABELS:
            hint = "spell them alike if they are the same, or rename one if they are not"
            raise Error(message, places.shown(rows[in_file_order.index(second)]), hint)
        warnings.append(f"{message}; they are kept apart")
    return tuple(warnings)


def _shard_warnings(cases: Ints, shards: Ints, places: Places) -> tuple[str, ...]:
    if shards[0] == shards[-1] or not (split := shards[places.first_rows][cases] != shards).any():
        return ()
    row = int(np.argmax(split))
    return (f"the case that begins at {places(cases[row])} goes on in another file, at {places.span(row)}",)


def _check_ties(scan: Scan, columns: Sequence[Ints], places: Places) -> None:
    rows = len(columns[0])
    if (np.diff(columns[0]) > 0).all():
        return
    examples, numbers = number_rows(columns, rows)
    if len(examples) == rows:
        return
    first_rows = np.unique(numbers, return_index=True)[1][numbers]
    row = int(np.argmax(first_rows != np.arange(rows)))
    names = " and ".join([*scan.reading.by, *scan.reading.positions.values()])
    hint = "each position may have one row; if these rows belong to different cases, name the column in `by`"
    if not scan.reading.positions:
        hint = "the model has no sequence, so say which index the rows of a case go along: INDEX = COLUMN"
    raise Error(f"a tie: this row has the same {names} as {places.span(first_rows[row])}", places.shown(row), hint)
