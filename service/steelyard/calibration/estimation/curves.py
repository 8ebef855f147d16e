"""Item response functions for estimation: log probabilities and their derivatives.

Ability is a standard score z. Each row of `natural` is an item: its slope, then its intercepts.
Each function returns log P as (item, score, node) and its derivatives by the natural parameters
as (item, score, parameter, node).
"""

import numpy as np
from scipy.special import expit, log_expit

from steelyard.irt.arrays import Floats


def evaluate_partial_credit(natural: Floats, z: Floats) -> tuple[Floats, Floats]:
    """P(k) is proportional to exp(sum over v <= k of (slope z + d_v)). Muraki (1992).

    With one step this is the 2PL.
    """
    item_count, category_count = natural.shape
    log_p = np.zeros((item_count, category_count, len(z)))
    for k in range(1, category_count):
        log_p[:, k] = log_p[:, k - 1] + natural[:, :1] * z + natural[:, k, None]
    log_p -= log_p.max(axis=1, keepdims=True)
    p = np.exp(log_p)
    total = p.sum(axis=1, keepdims=True)
    log_p -= np.log(total)
    for k in range(category_count - 2, 0, -1):
        p[:, k] += p[:, k + 1]
    reached = np.tri(category_count)[:, 1:, None]
    derivative = np.empty((item_count, category_count, category_count, len(z)))
    np.subtract(reached, (p[:, 1:] / total)[:, None], out=derivative[:, :, 1:])
    np.multiply(derivative[:, :, 1:].sum(axis=2), z, out=derivative[:, :, 0])
    return log_p, derivative


def evaluate_graded_response(natural: Floats, z: Floats) -> tuple[Floats, Floats]:
    """P(score >= k) = expit(slope z + d_k). Samejima (1969).

    The parameters after d_1 are log(d_(k-1) - d_k), so that the thresholds cannot cross.
    """
    item_count, category_count = natural.shape
    gaps = np.exp(natural[:, 2:, None])
    logits = natural[:, :1, None] * z + compute_graded_intercepts(natural)[:, :, None]
    log_p = np.zeros((item_count, category_count, len(z)))
    log_p[:, 1:] += log_expit(logits)
    log_p[:, :-1] += log_expit(-logits)
    log_p[:, 1:-1] += np.log(-np.expm1(-gaps))

    step = np.arange(category_count - 1)
    by_intercept = np.zeros((item_count, category_count, category_count - 1, len(z)))
    by_intercept[:, step + 1, step] = expit(-logits)
    by_intercept[:, step, step] = -expit(logits)
    derivative = np.empty((item_count, category_count, category_count, len(z)))
    derivative[:, :, :0:-1] = np.cumsum(by_intercept[:, :, ::-1], axis=2)
    derivative[:, :, 0] = derivative[:, :, 1] * z
    derivative[:, :, 2:] *= -gaps[:, None]
    derivative[:, step[1:], step[1:] + 1] += gaps * np.exp(-gaps) / -np.expm1(-gaps)
    return log_p, derivative


def compute_graded_intercepts(natural: Floats) -> Floats:
    return np.cumsum(np.hstack([natural[:, 1:2], -np.exp(natural[:, 2:])]), axis=1)


def evaluate_4pl(natural: Floats, z: Floats) -> tuple[Floats, Floats]:
    """P = upper (g + (1 - g) expit(slope z + d)). The parameters are slope, d, logit g, upper.

    Birnbaum (1968) with Barton and Lord's (1981) upper asymptote, which has no derivative here.
    """
    slope, intercept, logit_guess, upper = natural.T[:, :, None]
    logistic, complement = expit(slope * z + intercept), expit(-slope * z - intercept)
    guess = expit(logit_guess)
    span = upper * (1 - guess)
    p = np.stack([1 - upper + span * complement, upper * guess + span * logistic], axis=1)
    p = np.maximum(p, 1e-300)
    by_logit = span * logistic * complement
    gradient = np.stack([by_logit * z, by_logit, span * guess * complement, 0 * by_logit], axis=1)
    return np.log(p), gradient[:, None] / (p * np.array([[-1], [1]]))[:, :, None]
