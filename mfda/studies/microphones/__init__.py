"""The experiment of Jiang and Leung: which microphone made a recording?

`protocol` runs it: `corpus` divides the recordings, `sweep` tries the projections, and `claims`
holds the results against the paper. `write_up` makes the report.
"""
