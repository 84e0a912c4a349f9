"""Small inputs that ask for too much. As a script, it tries each under caps on memory and processor time."""

import gzip
import io
import json
import resource
import sys
import zipfile
from pathlib import Path

import numpy as np

import fgdsl
from tests.inputs.mutations import put, saved, workbook

MEMORY = 4 * 2**30
SECONDS = 4  # of processor time for each input, with room for imports and a slow machine

COIN = "observed A : 0..1\nfactor P(A) = 1\n"
MANY = "index i in 1..100000\nhidden X[i] : 0..1\nfactor f(X[i]) = 1\n"
CHAIN = "sequence t\nobserved O[t] : 0..1\nfactor P(O[t]) = 1\n"
MODELS = {
    "brackets": "const K = " + "(" * 10**5 + "1" + ")" * 10**5,
    "lists": "const K = " + "[" * 200 + "1" + "]" * 200,
    "signs": "const K = " + "-" * 10**4 + "K",
    "powers": "const K = " + "2 ** " * 10**4 + "2",
    "number": "const K = 9 ** 9 ** 9",
    "digits": "const K = " + "9" * 10**6,
    "labels": "observed A : 1..10000001",
    "top": "observed A : from data with top = 10 ** 8, other = x",
    "index": "index i in 1..10 ** 12",
    "variables": "index i, j in 1..100000\nhidden X[i, j] : 0..1",
    "variables in memory": "index i, j in 1..10000\nhidden X[i, j] : 0..1",
    "instances": MANY + "index j in 1..100000\nfactor g(X[i], X[j]) where i == j + 1",
    "table": "index i in 1..60\nhidden X[i] : 0..1\nfactor f(X[*])",
    "table in memory": "observed A, B : 1..30000\nfactor f(A, B) = A + B",
    "keyed table": "observed A, B : 1..100000\nfactor P(A)\nfactor P(B | A) = {_: {1: 1}}",
    "param": "index i, j in 1..100000\nparam w[i, j]\n" + COIN,
    "loop": "index i, j in 1..100000\nconst K = sum(i for i for j)",
    "loop in a loop": "index i, j in 1..100000\nconst K = sum(sum(i * j for i) for j)",
    "lag": CHAIN + "factor f(O[t], O[t - 10 ** 12]) = 1",
    "lag in memory": CHAIN + "factor f(O[t], O[t - 10 ** 8]) = 1",
    "query's steps": CHAIN + "query P(O[99999999])",
    "query's answers": MANY + "index j in 1..100000\nquery P(X[i], X[j])",
    "query's cells": "index i in 1..60\nhidden X[i] : 0..1\nfactor P(X[i]) = 1\nquery P(X[*])",
    "columns": "index i in 1..2000000\nobserved X[i] : 0..1\nfactor P(X[i]) as p\ndata {\nX1\n1\n}",
    "gap": CHAIN + "data {\nday,O\n1,0\n1e15,1\n} with t = day",
}
_PARENTS = [f"V{number}" for number in range(40)]
NETWORKS = {
    "states.uai": "MARKOV 1 99999999999 0",
    "cells.uai": f"MARKOV 40 {'2 ' * 40} 1 40 {' '.join(map(str, range(40)))}",
    "default.bif": "".join(f"variable {name} {{ type discrete [2] {{ a, b }}; }}" for name in _PARENTS)
    + f"probability (V0 | {', '.join(_PARENTS[1:])}) {{ default 0.5, 0.5; }}",
    "cells.net": "".join(f"node {name} {{ states = (a b); }}" for name in _PARENTS)
    + f"potential (V0 | {' '.join(_PARENTS[1:])}) {{ data = (); }}",
    "noisy.xdsl": "<smile><nodes>"
    + f'<noisymax id="N"><state id="a"/><parents>{" ".join(_PARENTS)}</parents></noisymax>'
    + "".join(f'<cpt id="{name}"><state id="a"/><state id="b"/></cpt>' for name in _PARENTS)
    + "</nodes></smile>",
    "deep.xml": "<BIF>" + "<a>" * 10**6,
}


def packed(name, byte):
    """A gigabyte, as gzip members end to end."""
    return put(name, gzip.compress(byte * 2**20) * 2**10)


def sheet_with(old, new):
    with (
        zipfile.ZipFile(io.BytesIO(saved(workbook))) as book,
        zipfile.ZipFile("d.xlsx", "w", zipfile.ZIP_DEFLATED) as copy,
    ):
        for name in book.namelist():
            copy.writestr(name, book.read(name).replace(old, new) if "sheet1" in name else book.read(name))
    return "d.xlsx"


def archive_with(**members):
    with zipfile.ZipFile("t.npz", "w") as archive:
        for name, content in members.items():
            archive.writestr(f"{name}.npy", content)
    return fgdsl.parse('const H = file("t.npz")\n' + COIN)


def array(values):
    return saved(lambda file: np.save(file, values))


def header(*shape):
    fields = {"descr": "<f8", "fortran_order": False, "shape": shape}
    return saved(lambda file: np.lib.format.write_array_header_1_0(file, fields))


def coin(data, options=""):
    return fgdsl.parse(COIN + options).check(data)


INPUTS = {
    **{name: lambda text=text: fgdsl.parse(text).fit().outcome for name, text in MODELS.items()},
    **{name: lambda name=name: fgdsl.load(put(name, NETWORKS[name])) for name in NETWORKS},
    "gzipped model": lambda: fgdsl.load(packed("m.fg.gz", b" ")),
    "gzipped network": lambda: fgdsl.load(packed("m.bif.gz", b" ")),
    "gzipped line": lambda: coin(packed("d.csv.gz", b"a")),
    "gzipped blank rows": lambda: coin(put("d.gz", gzip.compress(b"A\n") + Path(packed("d.gz", b"\n")).read_bytes())),
    "gzipped words": lambda: fgdsl.parse(CHAIN + "data with tokens = words").check(packed("d.gz", b"1 ")),
    "packed workbook": lambda: coin(sheet_with(b"<sheetData>", b"<sheetData>" + b" " * 2**27)),
    "far cell": lambda: coin(sheet_with(b'r="D4"', b'r="XFD1048576"')),
    "array": lambda: archive_with(H=header(10**6, 10**6)),
    "array in memory": lambda: archive_with(H=header(30000, 30000)),
    "sparse array": lambda: archive_with(**{"H#shape": array([10**6, 10**6]), "H#at": array([0])}),
}


def outcome(action):
    spent = resource.getrusage(resource.RUSAGE_SELF)
    cap = int(spent.ru_utime + spent.ru_stime) + 1 + SECONDS
    resource.setrlimit(resource.RLIMIT_CPU, (cap, resource.getrlimit(resource.RLIMIT_CPU)[1]))
    try:
        action()
    except fgdsl.Error as error:
        return error.diagnostics[0].message
    return "accepted"


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    for chosen in sys.argv[1:] or INPUTS:
        print(json.dumps([chosen, outcome(INPUTS[chosen])]), flush=True)
