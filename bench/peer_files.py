"""What `mfda fit` and `mfda transform` do to a table, with pandas and scikit-learn.

Usage: python -m bench.peer_files fit|transform ENGINE DATA MODEL [OUT]
"""

import sys

import joblib
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

if __name__ == "__main__":
    command, engine, data, model, *out = sys.argv[1:]
    is_csv = data.endswith(".csv")
    table = (pd.read_csv if is_csv else pd.read_parquet)(data, engine=engine)
    labels = table.pop("label")
    if command == "fit":  # "eigen" is the fastest solver that can transform
        joblib.dump(LinearDiscriminantAnalysis(solver="eigen").fit(table, labels), model)
    else:
        projected = joblib.load(model).set_output(transform="pandas").transform(table)
        (projected.to_csv if is_csv else projected.to_parquet)(out[0], index=False)
