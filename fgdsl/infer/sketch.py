"""A model's graph and data in the engines' terms, before any table has been given cells."""

import math

import numpy as np

from fgdsl.arrays import Bools
from fgdsl.infer.evidence import NEVER_SEEN, Block, Evidence
from fgdsl.infer.network import CONSTANT_LOGS, Factors, Network, Schedule
from fgdsl.model.dataset import Dataset
from fgdsl.model.graph import FactorGroup, Graph
from fgdsl.model.schema import Schema


def sketch(graph: Graph) -> Network:
    """Its factors hold table numbers where the layout will put offsets."""
    groups = tuple(_factors(graph, group) for group in graph.groups)
    return Network(graph.schema.sizes, graph.schema.temporal, groups, np.array(CONSTANT_LOGS))


def evidence_of(schema: Schema, data: Dataset) -> Evidence:
    read = [variable for variable in schema.variables if variable.name in data.codes]
    block, column = np.full(len(schema.sizes), NEVER_SEEN), np.zeros(len(schema.sizes), np.int64)
    for number, variable in enumerate(read):
        block[variable.instances], column[variable.instances] = number, np.arange(variable.count)
    blocks = tuple(Block(data.codes[variable.name], variable.is_temporal) for variable in read)
    return Evidence(blocks, block, column, data.weights, data.starts)


def placeholder(network: Network, known: Bools, length: int | None = None) -> Evidence:
    """One case, in which the known variables all have their first label."""
    evidence = Evidence.empty(len(known), np.ones(1), None if length is None else np.array([0, length]))
    for temporal in (False, True):
        variables = np.flatnonzero(known & (network.temporal == temporal))
        codes = np.zeros((1, (length or 1) if temporal else 1), np.int8)
        evidence = evidence.with_block(variables, Block(codes, temporal), np.zeros_like(variables))
    return evidence


def is_normalised(network: Network) -> bool:
    """Whether Z is 1: all tables are conditional, and cutting a sequence short orphans no child."""
    return all(group.children and _children_come_last(network, group) for group in network.groups)


def _children_come_last(network: Network, group: Factors) -> bool:
    if not group.schedule:
        return True
    temporal = network.temporal[group.scopes[0, -group.children :]].all()
    latest = not group.schedule.depends_on_length and not any(group.lags[-group.children :])
    return latest and bool(temporal or group.schedule.last == 1)


def _factors(graph: Graph, group: FactorGroup) -> Factors:
    tables = graph.table_sets[group.table_set]
    relative = [time.offset for time in group.times if time and not time.absolute]
    absolute = [time.offset for time in group.times if time and time.absolute]
    lags: tuple[int, ...] = ()
    schedule = None
    if relative:
        latest = max(relative)
        lags = tuple(0 if not time else -time.offset if time.absolute else latest - time.offset for time in group.times)
        # t itself is a position too.
        first = max(max(lags), latest) + 1
        schedule = Schedule(
            first, math.inf, group.when, latest if group.when else 0, max(absolute, default=1), max(-latest, 0)
        )
    elif absolute:
        lags = tuple(max(absolute) - time.offset if time else 0 for time in group.times)
        schedule = Schedule(max(absolute), max(absolute))
    return Factors(group.scopes, group.tables, tables.shape, tables.children, lags, schedule, group.table_set)
