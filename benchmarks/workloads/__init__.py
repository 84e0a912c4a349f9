"""The rows of the table: their files, and what fgdsl does with them. Tasks run in the folder of those files."""

from benchmarks.workloads import bayesnet, classes, clusters, crf, grid, hmm, marginals, spins

ROWS = {
    row.name: row
    for workload in (bayesnet, classes, marginals, hmm, clusters, grid, spins, crf)
    for row in workload.ROWS
}
