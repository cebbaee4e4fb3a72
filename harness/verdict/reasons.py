"""Why a verdict is what it is, in plain sentences."""

from collections.abc import Iterable
from math import ceil

from harness.core.errors import joined
from harness.verdict.ledger import BASELINE, REFERENCES, Finding

ALONE = (
    "There is nothing sound to compare it with. It needs a second implementation that is not "
    "itself in doubt, an exact posterior or a baseline."
)
ALONE_AS_EXPECTED = "All the others were expected to differ from it, and they do."
COPY = "It is a copy of an implementation that differs."


def rounded_up(bound: float) -> str:
    """A bound is never rounded down."""
    return f"{ceil(bound * 100) / 100:.2f}"


def agrees(name: str, passed: list[Finding], resolution: float | None) -> str:
    """Where there is a reference, the resolution is against it and not against the peers."""
    references = [f.other(name) for f in passed if f.other(name) in REFERENCES]
    peers = [f.other(name) for f in passed if f.evidence == "draws"]
    sentences = []
    if resolution is not None:
        within = f"to within {rounded_up(resolution)} sd"
        sentences.append(f"Agrees with {_names(references or peers)}, {within}.")
    if references and peers:
        sentences.append(f"No difference from {_names(peers)}.")
    if proven := [f.other(name) for f in passed if f.evidence == "density"]:
        sentences.append(f"Its log density matches that of {_names(proven)}, up to a constant.")
    return " ".join(sentences)


def differs(name: str, found: list[Finding], same_model: set[str], *, anyone_cleared: bool) -> str:
    """`same_model` holds the rivals whose densities match its own."""
    draws = [finding for finding in found if finding.evidence != "density"]
    densities = [finding for finding in found if finding.evidence == "density"]
    rivals = {finding.other(name) for finding in found}
    sentences = []
    if draws:
        others = _names(finding.other(name) for finding in draws)
        sentences.append(f"Its draws differ from {others}: {draws[0].seen_by(name)}")
    if densities:
        others = _names(finding.other(name) for finding in densities)
        clearest = max(densities, key=lambda finding: finding.effect is not None)
        sentences.append(f"Its log density does not match that of {others}. {clearest.detail}")
    elif same_model:
        sentences.append(
            f"Its log density matches that of {_names(sorted(same_model))}, so the model is right "
            "and the sampler is suspect."
        )
    elif rivals == {BASELINE}:
        sentences.append("If the change is intended, record a new baseline.")
    else:
        sentences.append("Check its priors, parameterisation, indexing and sampler.")
    if not anyone_cleared and rivals == {BASELINE}:
        sentences.append("All implementations have moved.")
    elif not anyone_cleared:
        sentences.append("No implementation is in the clear, so the fault may be on either side.")
    return " ".join(sentences)


def size_unknown(tolerance: float) -> str:
    return f"Its effect could not be shown to be under {tolerance:g} sd. More draws may settle it."


def unlinked(strangers: list[str]) -> str:
    return f"No check links it to {_names(strangers)}: they have nothing in common to compare."


def unsettled(others: list[str]) -> str:
    return f"Not every check against {_names(others)} could be settled."


def _names(names: Iterable[str]) -> str:
    return joined(f"the {name}" if name in REFERENCES else name for name in dict.fromkeys(names))
