"""The verdicts, and the evidence for each."""

import pandas as pd

from mixfield.campaign.plan import REFERENCE
from mixfield.campaign.tables.gains import BRIEF, LEAST_NOISE
from mixfield.report.cells import TIMES, labels, speedups, text, without_empty
from mixfield.report.exhibits import TIGHTER, PageTable
from mixfield.report.tidy import Tables
from mixfield.solver.cholesky.automatic import WHITENING_PAYS_FROM
from mixfield.solver.compute import ITERATIVE

_OUTCOMES = {
    "no_timing": "none: not timed",
    "no_reference": "none: no sound 100D result",
    "unchecked": "none: not checked in FP64",
    "none_safe": "none: iterative was not safe",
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
    verdicts = verdicts.merge(tables["speedups"][keys].drop_duplicates(), on=keys)
    if verdicts.empty:
        return None
    candidates = tables["candidates"]
    failed = candidates[~candidates["judgement"].isin(["within", "unchecked"])]
    failures = failed.groupby(keys)["variant"].agg(", ".join).to_dict()
    winners = verdicts["variant"].mask(
        verdicts["tied"] != "", "a tie: " + verdicts["tied"].str.replace(" ", ", ")
    )
    no_gain = verdicts["too_small"] | verdicts["tied"].str.split().map(lambda tied: REFERENCE in tied)
    no_gain |= verdicts["variant"] == REFERENCE
    marks = verdicts["emulated"].map({True: ", emulated", False: ""})
    gain_from = verdicts["gain_from"].where(no_gain & (verdicts["gain_from"] > verdicts["n"]))
    borrowed = (" on " + verdicts["gain_in"]).where(gain_from.notna() & (verdicts["gain_in"] != ""), "")
    nothing = (verdicts["tied"] != "").map({True: "none beyond noise", False: "no safe gain"})
    nothing = nothing.mask(verdicts["too_small"], "n is too small")
    unknown = gain_from.isna().all() and (verdicts["too_small"] & (verdicts["n"] < WHITENING_PAYS_FROM)).any()
    cells = {
        "Study": verdicts["study"],
        "Data": verdicts["facet"],
        "Fastest safe variant": verdicts["outcome"].map(_OUTCOMES).fillna(winners),
        "Speed-up": (speedups(verdicts) + marks).mask(no_gain, nothing),
        "n": text(verdicts["n"], "{:,}"),
        "Gain from n": text(gain_from, "{:,.0f}") + borrowed,
        "Tolerance": text(verdicts["tolerance"], "{:g}"),
        "Judged by": verdicts["evidence"].replace("timings", "likelihoods"),
        "Reference": verdicts["reference"].replace(ITERATIVE, "tighter iterative"),
        "Not safe": [failures.get((study, facet), "") for study, facet in verdicts[keys].to_numpy()],
    }
    caption = (
        "The fastest variant whose log-likelihood stayed within the tolerance of the reference's on every "
        "field. None of its fits broke down, stopped short unless 100D's did too, or lost more than the "
        "tolerance against 100D's. The speed-up is over 100D, for one evaluation, at this n on this machine."
    )
    notes = {
        f"Variants tie if their times differ by less than {LEAST_NOISE:.0%}, or than their own repeats do. "
        f"Where 100D takes under {BRIEF} s, n is too small for precision to matter.": no_gain.any()
        or (verdicts["tied"] != "").any(),
        "A gain begins at the least n in this campaign's timings from which a safe variant "
        "stays ahead.": gain_from.notna().any(),
        f"No timing here shows where a gain begins. Expect one from about n = {WHITENING_PAYS_FROM:,}, and "
        "add a scaling study to measure it.": unknown,
        "An emulated variant had the error of 16-bit arithmetic here, and the speed of FP32.": (
            verdicts["emulated"] & ~no_gain
        ).any(),
        TIGHTER: (verdicts["reference"] == ITERATIVE).any(),
    }
    shown = [note for note, applies in notes.items() if applies]
    return PageTable("campaign.verdict", "", caption, without_empty(pd.DataFrame(cells)), shown, labels=3)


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
