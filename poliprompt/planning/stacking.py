"""Learning from a few labels how far to trust each voter.

A signal has one weight for all classes, from which each class may differ a little. So there are
few numbers to learn, whatever the number of labels, and a voter near chance is ignored.
"""

import numpy as np

from poliprompt.classifiers.local.decision import Floats
from poliprompt.voting.router import beliefs

FOLDS = 10
# Standard deviations of the priors, for a vote and for log probabilities.
SHARED_SPREAD = (2.0, 0.7)
CLASS_SPREAD = (0.7, 0.1)
OFFSET_SPREAD = 1.0


def fit_weights(heard: Floats, truth: Floats) -> Floats:
    """`heard` holds each row's signals, and `truth` its label, one-hot."""
    from scipy.optimize import minimize

    voters = heard.shape[1] // 2
    shared = np.array([*SHARED_SPREAD * voters, 0])[:, None, None]
    own = np.array([*CLASS_SPREAD * voters, OFFSET_SPREAD])[:, None, None]
    inputs = np.concatenate([heard, np.ones_like(heard[:, :1])], axis=1)

    def weights_of(free: Floats) -> Floats:
        common, each = np.split(free, [len(shared)])
        return shared * common[:, None, None] + own * each.reshape(inputs.shape[1:])

    def loss(free: Floats) -> tuple[float, Floats]:
        believed = beliefs(weights_of(free), heard)
        slopes = np.einsum("nsgc,ngc->sgc", inputs, believed - truth)
        gradient = np.concatenate([(shared * slopes).sum(axis=(1, 2)), (own * slopes).ravel()])
        return free @ free / 2 - (truth * np.log(believed + 1e-300)).sum(), gradient + free

    start = np.zeros(len(shared) + inputs[0].size)
    return weights_of(minimize(loss, start, jac=True, method="L-BFGS-B", tol=1e-5).x).round(6)


def held_out_beliefs(heard: Floats, truth: Floats) -> Floats:
    """For each row, the beliefs under weights that were fitted without its label."""
    believed = np.zeros(truth.shape)
    folds = np.arange(len(truth)) % FOLDS
    for fold in np.unique(folds):
        out = folds == fold
        believed[out] = beliefs(fit_weights(heard[~out], truth[~out]), heard[out])
    return believed
