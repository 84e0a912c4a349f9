"""Models that between them use the whole language, and mutations of them."""

import re

MODELS = [
    """model "Network"  # a comment
const K = 2
alphabet Bool = {no, yes} with other = no
observed A, B, C : Bool
hidden Z : 1..K
given U : {"18-24", old} with column = "Age?"
factor P(Z) = [0.5, ?]
factor P(A | Z) as first with init = [[0.6, 0.4], [0.3, 0.7]], prior = 5 * {1: {no: 1}}
factor P(B | A, U) = {
  no, old: [1, 0]  # never
  yes, _: {no: 0.1, yes: 0.9}
  _, _: ?
}
factor P(C | A, B) = noisy_or([0.9, ?], leak = 0.01) with init = 0.5
data {
  A, B, C, n
  no, , yes, 3
} with weight = n, missing = [-9, NA]
fit with method = em, restarts = K
query P(A, Z | do(B = yes), U)
query argmax P(* | U = "18-24")
""",
    """const E = [[1, 2], [2, 3],
  [3, 1]]
const H = [[1, 1, 0], [0, 1, 1]]
index e in 1..len(E)
index i, j in 1..3
index c in 1..2
index q in {a, b}
hidden X[i], G[i, j] : {-1, 1}
observed Y[q] : from data
param J[e], h[i] with l2 = 0.1, init = 0
param w[Y, q] = 0.5
factor bond[e](X[E[e, 1]], X[E[e, 2]]) = exp(J[e] * X[E[e, 1]] * X[E[e, 2]])
factor check[c](X[i] for i where H[c, i]) = sum(X[i] for i where H[c, i]) % 4 == 0 or c > 1
factor grid(G[i, j], G[i, j+1]) = 2 ** abs(G[i, j] - G[i, j+1]) where i <= 3 and not j == 5
factor P(Y[q] | X[*]) = exp(w[Y[q], q] + (Y[q] == "a") * sum(h[i] * X[i] for i) / max(1, 2))
query P(X[i], G[1, *] | Y = [a, ?], X[j] = 1 for j where j > 2)
""",
    """sequence t
index k in 1..2
hidden S[t] : 1..3
observed O[t, k] : {x, y}
factor P(S[1]) = 1
factor P(S[t] | S[t-1]) as move = ? * (S[t] >= S[t-1]) where t % 2 == 0
factor P(S[t] | S[t-1]) = [[?, ?, 0], ?, [0, 0, 1]] where t % 2 == 1
factor P(O[t, k] | S[t]) with prior = k
data with by = [dog, week], t = day
test "held_out.csv"
query filter P(S[t] | O = [[x, y], [?, x]])
query argmax P(O[t, k] | S[t])
query P(S[2] | O[1, k] = x)
""",
]

_PIECE = re.compile(r'"[^"\n]*"|\w+|\.\.|\*\*|[=!<>]=|\s+|.')
_ODD = [
    "0",
    "-1",
    "0.5",
    "1e308",
    "1e-320",
    "10 ** 30",
    "[]",
    "{}",
    "?",
    "*",
    "t",
    '""',
    "\n",
    "# c\n",
    "“",
    "\0",
    "[[1]]",
]


def mutated(text, rng):
    """One or two pieces dropped, doubled or replaced, most often by one of the same kind so that the text parses."""
    pieces = _PIECE.findall(text)
    for _ in range(rng.randint(1, 2)):
        at = rng.choice([n for n, piece in enumerate(pieces) if piece.strip(" ")])
        alike = [piece for piece in pieces if piece[:1].isalnum() == pieces[at][0].isalnum() and piece.strip()]
        pieces[at] = rng.choice(["", pieces[at] * 2, *rng.choices(_ODD, k=3), *rng.choices(alike, k=4)])
    return "".join(pieces)
