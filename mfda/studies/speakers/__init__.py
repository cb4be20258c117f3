"""The experiment of Harrag and Mohamadi: PCA, SFS or LDA for a speaker's features?

`sets` measures the recordings, `reductions` lists the methods, `protocol` cross-validates them,
and `claims` holds the results against the paper. `write_up` makes the report.
"""
