"""From a ledger, and nothing else, to a verdict for each implementation."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from harness.verdict import reasons
from harness.verdict.blame import Blame, Case, assign_blame
from harness.verdict.ledger import REFERENCES, Evidence, Finding, Ledger, Verdict


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    reason: str
    evidence: list[Evidence] = field(default_factory=list)  # what it rests on
    left_out: list[str] = field(default_factory=list)
    variables: dict[str, Verdict] = field(default_factory=dict)
    resolution: float | None = None
    effect: float | None = None
    accepted: bool = False  # as expected, although the verdict is not the word in `expect`


def decide(ledger: Ledger) -> dict[str, Ruling]:
    """Those expected to differ or to be close are judged, but have no say on the others."""
    case = Case(ledger)
    blame = assign_blame(case)
    rulings = {name: Ruling("failed", why) for name, why in case.failed.items()}
    for name in case.names:
        if ruling := _difference(case, blame, name) or _doubt(case, blame, name):
            rulings[name] = ruling
    sound = [name for name in case.voters if name not in rulings]
    rulings |= {name: _agreement(case, name, sound) for name in sound}
    agreeing = [name for name in sound if rulings[name].verdict == "agree"]
    rulings |= {
        name: _agreement(case, name, agreeing) for name in case.names if name not in rulings
    }
    if len(case.voters) == len(sound) == 1 and not agreeing:
        rulings[sound[0]] = _last_one_standing(case, sound[0], rulings)
    return {name: _with_omissions(case, name, rulings[name]) for name in ledger.entrants}


def _difference(case: Case, blame: Blame, name: str) -> Ruling | None:
    cleared = [other for other in case.voters if other not in blame.blamed]
    unrefuted = [other for other in case.voters if other not in blame.refuted]
    found = case.against(name, [*REFERENCES, *cleared], "differs")
    found = found or case.against(name, unrefuted, "differs")
    if name in blame.blamed:
        found = found or case.against(name, case.voters, "differs")
    elif name in case.voters or not found:
        return None
    if not found:
        return Ruling("differ", reasons.COPY)
    rivals = {finding.other(name) for finding in found}
    passed = case.against(name, rivals, "passed")
    same_model = {f.other(name) for f in passed if f.evidence == "density"}
    ruling = Ruling(
        "differ",
        reasons.differs(name, found, same_model, anyone_cleared=bool(cleared)),
        _kinds(found),
        variables=_by_variable(found, passed),
        effect=max((each.effect for each in found if each.effect is not None), default=None),
    )
    if case.ledger.entrants[name].expect != "close":
        return ruling
    return _closeness(ruling, found, case.ledger.tolerance)


def _closeness(ruling: Ruling, found: list[Finding], tolerance: float) -> Ruling:
    """A known difference is accepted only while it is shown to be small."""
    if ruling.effect is not None and ruling.effect >= tolerance:
        return ruling
    bound = min((each.resolution for each in found if each.resolution is not None), default=None)
    if bound is not None and bound < tolerance:
        return replace(ruling, resolution=bound, accepted=True)
    reason = f"{reasons.size_unknown(tolerance)} {ruling.reason}"
    return replace(ruling, verdict="inconclusive", reason=reason)


def _doubt(case: Case, blame: Blame, name: str) -> Ruling | None:
    """Its own undecided checks, and the broken ones that no majority makes harmless."""
    own = [finding for finding in case.about(name) if finding.outcome == "undecided"]
    own += case.against(name, REFERENCES, "undecided")
    peers = [other for other in case.voters if other not in blame.refuted]
    for finding in case.against(name, peers, "undecided"):
        if name in finding.held_up_by or (finding.broke and name not in case.voters):
            own.append(finding)
    own += [blame.doubted[name]] if name in blame.doubted else []
    return (
        Ruling("inconclusive", own[0].seen_by(name), resolution=own[0].resolution) if own else None
    )


def _agreement(case: Case, name: str, group: list[str]) -> Ruling:
    """It takes passed checks against a peer, or against references on every variable."""
    with_references = case.against(name, REFERENCES, "passed")
    with_peers = case.against(name, group, "passed")
    covered = {variable for finding in with_references for variable in finding.variables}
    if not with_peers and not covered.issuperset(case.ledger.variables):
        return Ruling("inconclusive", reasons.ALONE)
    if name in case.voters and (strangers := _strangers(case, name, group)):
        return Ruling("inconclusive", reasons.unlinked(strangers))
    found = with_references + with_peers
    resolution = max((each.resolution for each in found if each.resolution), default=None)
    reason = reasons.agrees(name, found, resolution)
    return Ruling("agree", reason, _kinds(found), [], _by_variable([], found), resolution)


def _strangers(case: Case, name: str, group: list[str]) -> list[str]:
    """Those that no chain of passed checks links it to, unless its own chain is a majority."""
    linked, newest = {name}, {name}
    while newest:
        passed = (f for each in newest for f in case.against(each, group, "passed"))
        newest = {subject for finding in passed for subject in finding.subjects} - linked
        linked |= newest
    if 2 * len(set(map(case.identity, linked))) > len(set(map(case.identity, case.voters))):
        return []
    return [
        other
        for other in case.voters
        if other not in linked
        and all(finding.outcome == "not applicable" for finding in case.about(name, other))
    ]


def _last_one_standing(case: Case, name: str, rulings: dict[str, Ruling]) -> Ruling:
    """If all the others were expected to differ from it, and do, nothing is left to agree with."""
    others = [other for other in case.ledger.entrants if other != name]
    if not others or any(rulings[other].verdict != "differ" for other in others):
        return rulings[name]
    evidence = _kinds(case.against(name, others, "differs"))
    return Ruling("inconclusive", reasons.ALONE_AS_EXPECTED, evidence, accepted=True)


def _with_omissions(case: Case, name: str, ruling: Ruling) -> Ruling:
    if ruling.verdict == "failed":
        return ruling
    others = [*REFERENCES, *case.ledger.entrants]
    skipped = [finding for finding in case.about(name) if finding.outcome == "not applicable"]
    skipped += case.against(name, others, "not applicable")
    left_out = [finding.detail for finding in skipped if finding.detail]
    unsettled = [f.other(name) for f in case.against(name, others, "undecided")]
    if unsettled and ruling.verdict != "inconclusive":
        left_out.append(reasons.unsettled(unsettled))
    return replace(ruling, left_out=list(dict.fromkeys(left_out)))


def _by_variable(differing: list[Finding], passed: list[Finding]) -> dict[str, Verdict]:
    verdicts: dict[str, Verdict] = {}
    verdicts |= {name: "inconclusive" for finding in differing for name in finding.variables}
    verdicts |= {name: "agree" for finding in passed for name in finding.variables}
    return verdicts | {name: "differ" for finding in differing for name in finding.at_fault}


def _kinds(findings: Iterable[Finding]) -> list[Evidence]:
    order: list[Evidence] = ["exact", "baseline", "density", "draws"]
    used = {finding.evidence for finding in findings}
    return [kind for kind in order if kind in used]
