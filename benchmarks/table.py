"""Prints results as Markdown, a line at a time."""

from benchmarks.measure import Result

_ALLOWED_PEAK = 400e6  # bytes, or the peer's if that is more

COLUMNS = (
    *("row", "workload", "fastest peer"),
    *("peer warm s", "fgdsl warm s", "ratio", "goal"),
    *("peer whole s", "fgdsl whole s", "ratio", "goal"),
    *("peer MB", "fgdsl MB", "answers differ by", "met"),
)


def line(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def header(*columns: str) -> None:
    line(*columns)
    print("|---" * len(columns) + "|", flush=True)


def megabytes(peak: int | None) -> str:
    return f"{peak / 1e6:.0f}" if peak else ""


def result_cells(result: Result) -> list[str]:
    """Warm and whole are each compared with the peer that is fastest at it."""
    row, ours = result.row, result.ours
    warm = min(result.peers, key=lambda peer: peer.warm)
    whole = min(result.peers, key=lambda peer: peer.whole or 0)
    races = {"warm": (warm.warm, ours.warm, row.warm_goal), "whole": (whole.whole, ours.whole, row.whole_goal)}
    missed = [name for name, (peer, own, goal) in races.items() if peer and own and goal and peer / own < goal]
    if (ours.peak or 0) > max(whole.peak or 0, _ALLOWED_PEAK):
        missed.append("memory")
    if not result.agrees:
        missed.append("ANSWERS")
    return [
        row.name,
        row.title,
        warm.name if warm is whole else f"{warm.name} warm, {whole.name} whole",
        *(cell for race in races.values() for cell in _race(*race)),
        megabytes(whole.peak if ours.peak else None),
        megabytes(ours.peak),
        f"{result.gap:.0e}",
        f"no: {', '.join(missed)}" if missed else "yes",
    ]


def _race(peer: float | None, own: float | None, goal: float | None) -> list[str]:
    if peer is None or own is None:
        return [""] * 4
    return [f"{peer:.3g}", f"{own:.3g}", f"{float(f'{peer / own:.3g}'):g}×", f"{goal:.3g}×" if goal else ""]
