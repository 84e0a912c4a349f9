"""Simulate a machine that wears out unseen, learn it back from its alarms, and track it.

Run it from anywhere: python examples/hidden_markov.py
"""

import fgdsl

VARIABLES = """
sequence t
hidden   State[t] : {sound, worn}
observed Alarm[t] : {none, soft, loud}
data with by = machine
"""

truth = fgdsl.parse(
    VARIABLES
    + """
factor P(State[1]) = [0.9, 0.1]
factor P(State[t] | State[t-1]) = [[0.95, 0.05], [0.1, 0.9]]
factor P(Alarm[t] | State[t]) = [[0.8, 0.15, 0.05], [0.3, 0.4, 0.3]]
"""
)
logs = truth.sample(100, length=100, seed=1)  # it holds the true State too, which fitting does not read

# A rough start says which state is to be called worn.
fit = fgdsl.parse(
    VARIABLES
    + """
factor P(State[1])
factor P(State[t] | State[t-1])
factor P(Alarm[t] | State[t]) with init = [[0.6, 0.3, 0.1], [0.3, 0.3, 0.4]]
"""
).fit(logs, restarts=1)
moves = fit.tables["P(State[t] | State[t-1])"]
print(f"wears out with probability {moves.values[0, 1]:.3f} ± {moves.errors[0, 1]:.3f} a step")

# With hindsight every alarm counts. A live monitor has only those so far, and is right less often.
new = truth.sample(50, length=100, seed=2)
hindsight = (fit.model.predict(new, best=True)["best(State)"] == new["State"]).mean()
live = (fit.model.predict(new, best=True, filter=True)["best(State)"] == new["State"]).mean()
print(f"right on {hindsight:.1%} of steps with hindsight, and on {live:.1%} live")

forecast = fit.model.query("P(Alarm[4] | Alarm = [none, loud, loud, ?])").values
print(f"after two loud alarms, a third has probability {forecast[2]:.2f}")
