"""Judging a paper's claims against the noise between seeds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from statistics import fmean, stdev
from typing import Literal, NamedTuple

from scipy import stats

CONFIDENCE = 0.95
LOWER_IS_BETTER = ("ber", "mse")

Runs = Mapping[str, Sequence[Mapping[str, float]]]
"""Each variant's scores, one set for each seed. The first variant with several seeds gives the noise."""


@dataclass(frozen=True)
class Claim:
    """In `metric`, each of the variants in `better` beats each in `worse`."""

    metric: str
    better: Sequence[str]
    worse: Sequence[str]


class Finding(NamedTuple):
    verdict: Literal["holds", "fails", "within the noise"]
    lead: float
    """Of the pair that supports the claim least. It is negative if that pair is in the wrong order."""
    margin: float
    """The lead, either way, that seeds alone can explain."""


def judge(claim: Claim, runs: Runs) -> Finding:
    """A one-sided t-test for each pair, which takes every variant to be as noisy as the repeated one."""
    values = {name: [run[claim.metric] for run in each] for name, each in runs.items()}
    repeated = next(each for each in values.values() if len(each) > 1)
    reach = stats.t.ppf(CONFIDENCE, len(repeated) - 1) * stdev(repeated)
    sign = -1 if claim.metric in LOWER_IS_BETTER else 1
    findings = []
    for better, worse in product(claim.better, claim.worse):
        lead = sign * (fmean(values[better]) - fmean(values[worse]))
        margin = reach * math.sqrt(1 / len(values[better]) + 1 / len(values[worse]))
        verdict = "holds" if lead > margin else "fails" if lead < -margin else "within the noise"
        findings.append(Finding(verdict, lead, margin))
    order = ("fails", "within the noise", "holds")
    return min(findings, key=lambda finding: (order.index(finding.verdict), finding.lead))
