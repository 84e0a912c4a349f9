"""Small fixed models of every kind, and their joint distributions by enumeration."""

from itertools import product

import numpy as np

from fgdsl.model.lookup import table_values

NETWORK = """
hidden C : {p, q, r}
observed A, B : {no, yes}
observed D : 1..3
factor P(D, B | A, C) = 1 + (D + 2 * (B == "yes") + (A == "no") * 3 + (C == "q") * D * D) % 4 * (1 + D / 7)
factor P(A | C) = [[0.9, 0.1], [0.3, 0.7], [1, 0]]
factor P(C) = [0.5, 0.3, 0.2]
"""
CYCLE = """
index i in 1..3
const J = [0.7, -0.4, 0.25]
observed X[i] : {-1, 1}
hidden H : 0..2
factor bond[i](X[i], X[i % 3 + 1]) = exp(J[i] * X[i] * X[i % 3 + 1])
factor tie(H, X[1]) = [[1, 3.1], [2.3, 0], [0.6, 1.7]]
"""
NOISY_OR = """
index i in 1..5
observed X[i], Y : 0..1
factor P(X[i]) = 1 + X[i] * i / 7
factor P(Y | X[*]) = noisy_or([0.1, 0.9, 0.3, 0.55, 0.2], leak = 0.05)
"""
HMM = """
sequence t
hidden S[t] : {s0, s1}
observed O[t] : {x, y, z}
factor P(O[t] | S[t]) = [[0.83, 0.17, 0], [0.2, 0.45, 0.35]]
factor P(S[1]) = [0.6, 0.4]
factor P(S[t] | S[t-1]) = [[0.71, 0.29], [0.23, 0.77]]
data with by = case
"""
LAGGED = """
sequence t
hidden K : 0..1
observed X[t] : 0..1
factor P(K) = [0.35, 0.65]
factor P(X[1] | K) = [[0.8, 0.2], [0.45, 0.55]]
factor P(X[2] | X[1]) = [[0.3, 0.7], [0.9, 0.1]]
factor P(X[t] | K, X[t-2], X[t-1]) = exp(X[t] * (K * 1.3 - X[t-2] * 0.8 + X[t-1] * 0.3 - 0.15))
data with by = case
"""
ALTERNATING = """
sequence t
observed A[t], B[t] : 0..1
factor P(A[t]) as first_a = [0.2, 0.8] where t % 2 == 1
factor P(B[t] | A[t]) = [[0.7, 0.3], [0.1, 0.9]] where t % 2 == 1
factor P(A[t] | B[t], A[1]) = 1 + 3.3 * (A[t] == B[t]) + A[1] * A[t] where t % 2 == 0
factor P(B[t] | B[t-1]) = [[0.15, 0.85], [0.6, 0.4]] where t % 2 == 0
data with by = case
"""
FIELD = """
sequence t
hidden S[t] : 0..1
observed O[t] : 0..1
factor link(S[t], S[t+1]) = [[2.1, 1], [0.4, 3.2]]
factor emit(S[t], O[t]) = [[1.9, 0.5], [0.7, 1.3]]
data with by = case
"""
FIXED = {"network": NETWORK, "cycle": CYCLE, "noisy-or": NOISY_OR}
SEQUENCES = {"hmm": HMM, "lagged": LAGGED, "alternating": ALTERNATING, "field": FIELD}


def sites_of(schema, length=1):
    """(instance, position), with position 0 for a variable that lacks the sequence."""
    return [
        (instance, position)
        for instance, temporal in enumerate(schema.temporal)
        for position in (range(1, length + 1) if temporal else [0])
    ]


def factors_of(graph, length=1):
    """Each factor's table set, table and axes among the sites."""
    axes = {site: axis for axis, site in enumerate(sites_of(graph.schema, length))}
    for group in graph.groups:
        moves = any(time and not time.absolute for time in group.times)
        for t, (scope, table) in product(
            range(1, length + 1) if moves else [1], zip(group.scopes.tolist(), group.tables.tolist(), strict=True)
        ):
            positions = [time.offset + (0 if time.absolute else t) if time else 0 for time in group.times]
            sites = list(zip(scope, positions, strict=True))
            if all(site in axes for site in sites) and (not group.when or group.when(np.array([t]))[0]):
                yield group.table_set, table, [axes[site] for site in sites]


def joint(graph, length=1):
    """p(everything | given), with an axis for each site."""
    schema, sites = graph.schema, sites_of(graph.schema, length)
    found, every = np.ones([schema.sizes[instance] for instance, _ in sites]), list(range(len(sites)))
    for number, table, axes in factors_of(graph, length):
        found = np.einsum(found, every, table_values(graph, graph.table_sets[number], table), axes, every)
    modelled = tuple(axis for axis, (instance, _) in enumerate(sites) if schema.variable_of(instance).role != "given")
    return found / found.sum(modelled, keepdims=True)


def name_of(schema, instance):
    return schema.variable_of(instance).instance_name(instance)


def codes_of(schema, frame, length=1):
    """[site, case] from a wide or sequence frame, with -1 for an empty cell or an absent column."""
    found = []
    for instance, position in sites_of(schema, length):
        name, labels = name_of(schema, instance), list(schema.alphabet_of(instance).labels)
        cells = frame[name][max(position - 1, 0) :: length] if name in frame else [None] * (len(frame) // length)
        found.append([-1 if cell is None else labels.index(cell) for cell in cells])
    return np.array(found)
