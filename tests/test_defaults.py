"""The default regularisation against scikit-learn's best, on real data."""

from bench.accuracy import accuracies


def test_defaults_keep_up_with_their_peers(data_dir):
    mean = accuracies(n_splits=3).mean()
    assert mean["LinearFDA()"] > mean['LDA("lsqr", "auto")'] - 0.5
    assert mean["KernelFDA()"] >= mean["SVC()"]
