"""For each scenario and dataset, the fastest variant that stays within its study's tolerance of FP64.

Fits share the machine, so their times are never used: a speed-up comes from a timing job.
"""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields
from functools import cache, partial

import pandas as pd

from mixfield.campaign.config import Scaling
from mixfield.campaign.plan import REFERENCE, Plan
from mixfield.campaign.tables.gains import BRIEF, Gains, noise
from mixfield.campaign.tables.summaries import FACET, groups, of_reference
from mixfield.solver.compute import ITERATIVE

FINISHED = ["converged", "at_bound"]


@dataclass(kw_only=True)
class Candidate:
    """One variant's evidence. Errors and losses are the worst over the replicates."""

    variant: str
    judgement: str = "within"
    fits: int = 0
    broke_down: int = 0
    unfinished: int = 0
    loglik_lost: float = math.nan
    fp64_error: float = math.nan
    timed_error: float = math.nan
    speedup: float = math.nan
    plain: bool = False
    emulated: bool = False


@dataclass(kw_only=True)
class Verdict:
    evidence: str
    n: int
    tolerance: float
    outcome: str = "no_timing"
    variant: str = ""
    speedup: float = math.nan
    emulated: bool = False
    reference: str = REFERENCE
    extrapolated: bool = False
    too_small: bool = False
    tied: str = ""
    gain_from: float = math.nan
    gain_in: str = ""


def judge(plan: Plan, fits: pd.DataFrame, speedups: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """A scaling study is judged at its largest size, unless it is about ranks or schedules."""
    verdicts: list[dict[str, object]] = []
    candidates: list[dict[str, object]] = []
    fitted, timings = dict(groups(fits, FACET)), dict(groups(speedups, FACET))
    gains_at = cache(partial(Gains, plan, timings))
    for key, case in plan.cases.items():
        study, timed = case.study, timings.get(key, speedups.iloc[:0])
        if not isinstance(study, Scaling):
            evidence, n, field = "fits", fitted[key]["n"].iloc[0], list(_fitted(fitted[key], study.tolerance))
        elif study.is_plain:
            timed = timed[timed["n"] == (n := timed["n"].max())]
            run = timed["variant"][timed["status"] != "not_run"]
            evidence, field = "timings", [Candidate(variant=variant) for variant in run]
        else:
            continue
        verdict = Verdict(evidence=evidence, n=int(n), tolerance=study.tolerance)
        verdict.reference = (fitted[key] if evidence == "fits" else timed)["reference"].iloc[0]
        verdict.gain_from, verdict.gain_in = gains_at(study.tolerance).first(case.timed_as, verdict.n)
        _decide(verdict, field, timed[~timed["crowded"].astype(bool)])
        labels = dict(zip(FACET, key, strict=True))
        verdicts.append(labels | asdict(verdict))
        candidates.extend(labels | asdict(each) for each in field)
    return {
        "verdicts": pd.DataFrame(verdicts, columns=FACET + [each.name for each in fields(Verdict)]),
        "candidates": pd.DataFrame(candidates, columns=FACET + [each.name for each in fields(Candidate)]),
    }


def _fitted(fits: pd.DataFrame, tolerance: float) -> Iterator[Candidate]:
    reference = of_reference(fits, ["status", "fp64_loglik"])
    broken = (
        fits["variance"].isna() | (fits["status"] == "not_positive_definite") | (fits["kriging"] != "done")
    )
    unfinished = ~broken & ~fits["status"].isin(FINISHED)
    fits = fits.assign(
        broken=broken,
        unfinished=unfinished,
        alone=unfinished & reference["status"].isin(FINISHED),
        lost=reference["fp64_loglik"] - fits["fp64_loglik"],
        error=(fits["loglik"] - fits["fp64_loglik"]).abs(),
    )
    alone = (fits["variant"] == ITERATIVE).all()
    for (variant,), rows in groups(fits, ["variant"]):
        measures = rows[["error"] if alone else ["lost", "error"]]
        # The first that applies.
        faults = {
            "broke_down": rows["broken"].any(),
            "beyond": (measures > tolerance).any(axis=None),
            "unfinished": rows["unfinished" if alone else "alone"].any(),
            "unchecked": variant != REFERENCE and measures.isna().any(axis=None),
        }
        yield Candidate(
            variant=variant,
            judgement=next((fault for fault, found in faults.items() if found), "within"),
            fits=len(rows),
            broke_down=int(rows["broken"].sum()),
            unfinished=int(rows["unfinished"].sum()),
            loglik_lost=rows["lost"].max(),
            fp64_error=rows["error"].max(),
            emulated=bool((rows["emulated"] != "").any()),
        )


def _add_timing(candidate: Candidate, timed: pd.DataFrame, tolerance: float) -> None:
    """A speed-up counts only if the evaluation that was timed is within the tolerance too."""
    points = timed.set_index("variant")
    point, reference = points.loc[candidate.variant].to_dict(), points.loc[REFERENCE].to_dict()
    candidate.speedup, candidate.timed_error = point["speedup"], point["worst"]
    candidate.emulated |= bool(point["emulated"])
    candidate.plain = point["status"] == "done" and point["realised"] == reference["realised"]
    if candidate.judgement != "within":
        return
    if point["status"] != "done":
        candidate.judgement = "broke_down_when_timed"
    elif point["worst"] > tolerance:
        candidate.judgement = "beyond_when_timed"
    elif math.isnan(point["worst"]):
        candidate.judgement = "unchecked"


def _decide(verdict: Verdict, field: list[Candidate], timed: pd.DataFrame) -> None:
    if not timed.empty and timed["status"].iloc[0] in ("done", "not_run"):
        for candidate in field:
            _add_timing(candidate, timed, verdict.tolerance)
    elif verdict.evidence == "timings":
        for candidate in field:
            candidate.judgement = "unchecked"
    judgements = {each.variant: each.judgement for each in field}
    # A variant that came to plain FP64 differs from 100D by the noise of the clock alone.
    runners = [
        each
        for each in field
        if each.judgement == "within" and each.speedup > 0 and (each.variant == REFERENCE or not each.plain)
    ]
    if list(judgements) == [ITERATIVE]:
        outcomes = {"within": "only", "unchecked": "unchecked"}
        verdict.outcome = outcomes.get(judgements[ITERATIVE], "none_safe")
        if verdict.outcome == "only":
            verdict.variant = ITERATIVE
            if runners:
                _name_winner(verdict, [Candidate(variant=REFERENCE, speedup=1.0), *runners], timed)
                verdict.extrapolated = bool(timed["extrapolated"].any())
    elif judgements.get(REFERENCE) != "within":
        verdict.outcome = "no_reference"
    elif "unchecked" in judgements.values() and len(runners) < 2:
        verdict.outcome = "unchecked"
    elif runners:
        verdict.outcome = "fastest"
        _name_winner(verdict, runners, timed)


def _name_winner(verdict: Verdict, runners: list[Candidate], timed: pd.DataFrame) -> None:
    winner = max(runners, key=lambda each: each.speedup)
    verdict.variant, verdict.speedup, verdict.emulated = winner.variant, winner.speedup, winner.emulated
    verdict.too_small = bool(timed["seconds"].iloc[0] < BRIEF)
    tied = [
        each.variant
        for each in runners
        if verdict.too_small
        or winner.speedup
        <= each.speedup * (1 + noise(timed[timed["variant"].isin([winner.variant, each.variant])]))
    ]
    verdict.tied = " ".join(tied) * (len(tied) > 1)
