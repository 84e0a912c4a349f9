"""pgmpy."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from pgmpy.models import DiscreteBayesianNetwork

from benchmarks.worker import Answer


def count() -> Answer:
    families = json.loads(Path("job.json").read_text())
    frame = pl.read_csv("data.csv", schema={name: pl.Enum(family["labels"]) for name, family in families.items()})
    columns = {
        name: pd.Categorical.from_codes(frame[name].to_physical().to_numpy(), family["labels"])
        for name, family in families.items()
    }
    network = DiscreteBayesianNetwork([(parent, name) for name in families for parent in families[name]["parents"]])
    network.fit(pd.DataFrame(columns))
    answer = {}
    for name, family in families.items():
        table, axes = network.get_cpds(name), [*family["parents"], name]
        order = [[table.state_names[axis].index(label) for label in families[axis]["labels"]] for axis in axes]
        answer[name] = table.values.transpose([table.variables.index(axis) for axis in axes])[np.ix_(*order)]
    return answer
