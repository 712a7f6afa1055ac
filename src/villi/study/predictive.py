"""What a verdict is worth where the disease has a stated prevalence.

A predictive value's odds are a ratio of two independent rates. Its limits are recovered from theirs, as by Donner and
Zou (Statistical Methods in Medical Research 21, 2012). Unlike resampling, that still doubts a test that made no false
call, which at a low prevalence is the doubt that matters.
"""

import math

from villi.study.intervals import UNDEFINED, Estimate


def predictive_values(sensitivity: Estimate, specificity: Estimate, prevalence: float) -> dict[str, Estimate]:
    return {
        "ppv": _predictive(sensitivity, specificity, prevalence),
        "npv": _predictive(specificity, sensitivity, 1 - prevalence),
    }


def _predictive(own: Estimate, other: Estimate, prior: float) -> Estimate:
    """The share of a class's calls that are true, from its recall and prior and the other class's recall."""
    true = Estimate(*(prior * rate for rate in (own.value, own.low, own.high)))
    false = Estimate(*((1 - prior) * (1 - rate) for rate in (other.value, other.high, other.low)))
    if not (calls := true.value + false.value) > 0:
        return UNDEFINED
    return Estimate(true.value / calls, _least_share(true, false), 1 - _least_share(false, true))


def _least_share(part: Estimate, rest: Estimate) -> float:
    """The lower limit of part / (part + rest)."""
    if not part.low:
        return 0.0
    product = part.value * rest.value
    of_part, of_rest = part.low * (2 * part.value - part.low), rest.high * (2 * rest.value - rest.high)
    return of_part / (of_part + product + math.sqrt(max(0, product**2 - of_part * of_rest)))
