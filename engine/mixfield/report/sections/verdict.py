"""The verdicts, and the evidence for each."""

import pandas as pd

from mixfield.report.cells import TIMES, labels, text, without_empty
from mixfield.report.exhibits import PageTable
from mixfield.report.tidy import Tables

_BRIEF = 0.1
"""Seconds. Shorter evaluations vary by more than the variants differ."""

_OUTCOMES = {
    "no_timing": "none: not timed",
    "no_reference": "none: no sound 100D result",
    "unchecked": "none: not checked in FP64",
}
_JUDGEMENTS = {
    "within": "within the tolerance",
    "broke_down": "broke down",
    "beyond": "beyond the tolerance",
    "unfinished": "did not converge",
    "unchecked": "not checked",
    "broke_down_when_timed": "broke down when timed",
    "beyond_when_timed": "beyond the tolerance when timed",
}


def verdict_table(tables: Tables) -> PageTable | None:
    """A study that was not timed has no verdict, and no row."""
    verdicts, keys = tables["verdicts"], ["study", "facet"]
    timed = tables["speedups"].groupby(keys)["seconds"].max().rename("longest")
    verdicts = verdicts.merge(timed, left_on=keys, right_index=True)
    if verdicts.empty:
        return None
    candidates = tables["candidates"]
    failed = candidates[~candidates["judgement"].isin(["within", "unchecked"])]
    failures = failed.groupby(keys)["variant"].agg(", ".join).to_dict()
    brief = (verdicts["longest"] < _BRIEF) & verdicts["speedup"].notna()
    emulated = verdicts["emulated"].map({True: ", emulated", False: ""})
    cells = {
        "Study": verdicts["study"],
        "Data": verdicts["facet"],
        "Fastest safe variant": verdicts["outcome"].map(_OUTCOMES).fillna(verdicts["variant"]),
        "Speed-up": text(verdicts["speedup"], TIMES) + brief.map({True: "*", False: ""}) + emulated,
        "n": text(verdicts["n"], "{:,}"),
        "Tolerance": text(verdicts["tolerance"], "{:g}"),
        "Judged by": verdicts["evidence"].replace("timings", "likelihoods"),
        "Not safe": [failures.get((study, facet), "") for study, facet in verdicts[keys].to_numpy()],
    }
    caption = (
        "The fastest variant whose log-likelihood stayed within the tolerance of FP64's on every field. "
        "Where fits were judged, none of them broke down, stopped short where 100D did not, or lost more "
        "than the tolerance against 100D's maximum. The speed-up is over 100D, for one evaluation, measured "
        "in one process. A verdict holds for this n on this machine: errors and speed-ups change with n."
    )
    notes = [f"* Evaluations took under {_BRIEF} s, so the speed-up is mostly noise."] * bool(brief.any())
    if verdicts["emulated"].any():
        notes.append("An emulated variant had the error of 16-bit arithmetic here, and the speed of FP32.")
    return PageTable("campaign.verdict", "", caption, without_empty(pd.DataFrame(cells)), notes, labels=3)


def evidence_table(study: str, candidates: pd.DataFrame) -> PageTable:
    plain = candidates["plain"] & (candidates["variant"] != "100D")
    cells = {
        **labels(candidates),
        "Judgement": candidates["judgement"].map(_JUDGEMENTS) + plain.map({True: ", as FP64", False: ""}),
        "Speed-up": text(candidates["speedup"], TIMES),
        "Broke down": text(candidates["broke_down"], "{:,}"),
        "Not converged": text(candidates["unfinished"], "{:,}"),
        "Log-likelihood lost": text(candidates["loglik_lost"], "{:.1e}"),
        "Error at the estimate": text(candidates["fp64_error"], "{:.1e}"),
        "Error when timed": text(candidates["timed_error"], "{:.1e}"),
    }
    caption = (
        "Each loss and error of the log-likelihood is the worst over the fields. A variant that came to "
        "plain FP64 differs from 100D by timing noise alone, and never wins."
    )
    table = without_empty(pd.DataFrame(cells))
    return PageTable(f"{study}.evidence", "Evidence for the verdict", caption, table, labels=3)
