"""The laws of `decide()`, on ledgers written by hand and at random."""

from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.verdict.decide import decide
from harness.verdict.ledger import EXACT, Entrant, Ledger, Owed

LAW = settings(max_examples=400, deadline=None, derandomize=True, database=None)


def owed(check, *subjects):
    return Owed(check, check, subjects, ("x",))


def ledger_of(entrants, findings):
    entrants = (
        entrants if isinstance(entrants, dict) else {name: Entrant(name) for name in entrants}
    )
    ledger = Ledger(entrants, ["x"], 0.3, [owed(f.check, *f.subjects) for f in findings])
    for finding in findings:
        ledger.settle(finding)
    return ledger


def verdicts(entrants, findings):
    return {name: ruling.verdict for name, ruling in decide(ledger_of(entrants, findings)).items()}


def written(check, passed="", differs="", **more):
    """Pairs are written as in "ab ac"."""
    outcomes = {"passed": passed, "differs": differs}
    return [
        owed(check, *pair).found(o, **more)
        for o, pairs in outcomes.items()
        for pair in pairs.split()
    ]


@st.composite
def cases(draw):
    """Densities fall into classes, as real ones do. The draws may say anything."""
    names = "abcde"[: draw(st.integers(2, 5))]
    expectations = st.sampled_from(["agree"] * 5 + ["differ"])
    entrants = {name: Entrant(name, draw(expectations)) for name in names}
    models = {name: draw(st.sampled_from([0, 0, 1, 2, None])) for name in names}
    outcomes = st.sampled_from(["passed"] * 4 + ["differs", "not applicable", "undecided"])
    findings = []
    for pair in combinations(names, 2):
        first, second = (models[name] for name in pair)
        same = "passed" if first == second else "differs"
        findings.append(
            owed("density", *pair).found("not applicable" if None in (first, second) else same)
        )
        outcome, views = draw(outcomes), st.sampled_from([*pair, None])
        thirds = st.sampled_from([*(name for name in names if name not in pair), EXACT])
        findings.append(
            owed("draws", *pair).found(
                outcome,
                sides=draw(st.dictionaries(thirds, views)) if outcome == "differs" else {},
                held_up_by=draw(st.lists(st.sampled_from(pair), max_size=outcome == "undecided")),
            )
        )
    if draw(st.booleans()):
        findings += [owed("exact", name, EXACT).found(draw(outcomes)) for name in names]
    return entrants, findings


def agreeing(entrants, findings):
    return {name for name, verdict in verdicts(entrants, findings).items() if verdict == "agree"}


@LAW
@given(cases(), st.data())
def test_a_check_that_breaks_never_turns_a_verdict_into_agree(case, data):
    entrants, findings = case
    made = [at for at, each in enumerate(findings) if each.outcome in ("passed", "differs")]
    broken = data.draw(st.sets(st.sampled_from(made), min_size=1)) if made else ()
    after = [
        owed(f.check, *f.subjects).found("undecided") if at in broken else f
        for at, f in enumerate(findings)
    ]
    assert agreeing(entrants, after) <= agreeing(entrants, findings)


@LAW
@given(cases(), st.randoms(use_true_random=False))
def test_the_order_of_implementations_changes_nothing(case, random):
    entrants, findings = case
    shuffled = dict(random.sample(list(entrants.items()), len(entrants)))
    turned = [
        each
        if EXACT in each.subjects
        else each.model_copy(update={"subjects": each.subjects[::-1]})
        for each in random.sample(findings, len(findings))
    ]
    before, after = decide(ledger_of(entrants, findings)), decide(ledger_of(shuffled, turned))
    for name in entrants:
        assert (before[name].verdict, before[name].evidence) == (
            after[name].verdict,
            after[name].evidence,
        )


@LAW
@given(cases())
def test_a_copy_never_changes_who_is_blamed(case):
    entrants, findings = case
    more = written("draws", passed="az") + written("density", passed="az")
    for each in findings:
        vote = {"z": each.sides["a"]} if "a" in each.sides else {}
        more.append(each.model_copy(update={"sides": each.sides | vote}))
        if "a" in each.subjects:
            more.append(each.model_validate_json(each.model_dump_json().replace('"a"', '"z"')))
    before, after = verdicts(entrants, findings), verdicts(entrants | {"z": entrants["a"]}, more)
    blamed = {name for name in entrants if before[name] == "differ"}
    assert {name for name in after if after[name] == "differ"} == blamed | {
        "z" for n in blamed if n == "a"
    }


def test_a_check_that_is_owed_and_never_made_is_no_pass():
    ledger = Ledger(
        {n: Entrant(n) for n in "ab"}, ["x"], 0.3, [owed("draws", *"ab"), owed("density", *"ab")]
    )
    ledger.settle(*written("draws", passed="ab"))
    assert {each.verdict for each in decide(ledger).values()} == {"inconclusive"}
    with ledger.attempting("density"):
        raise ZeroDivisionError
    assert "ZeroDivisionError" in decide(ledger)["a"].reason


def test_a_check_is_settled_only_once():
    ledger = ledger_of("ab", written("draws", differs="ab"))
    with pytest.raises(KeyError):
        ledger.settle(*written("draws", passed="ab"))


def test_proof_outranks_draws_that_are_too_coarse():
    findings = written("draws", passed=" ".join(map("".join, combinations("abcde", 2))))
    rulings = decide(ledger_of("abcde", findings + written("density", "ab", "ac bc")))
    assert [each.verdict for each in rulings.values()] == [
        "agree",
        "agree",
        "differ",
        "agree",
        "agree",
    ]
    assert [rulings[name].evidence for name in "acd"] == [
        ["density", "draws"],
        ["density"],
        ["draws"],
    ]


def test_draws_break_a_tie_between_two_densities():
    findings = written("density", differs="ac") + written("draws", passed="ab")
    findings += written("draws", differs="ac", sides={"b": "a"}) + written(
        "draws", differs="bc", sides={"a": "b"}
    )
    assert verdicts("abc", findings) == {"a": "agree", "b": "agree", "c": "differ"}


def test_copies_have_one_vote():
    findings = written("density", "bc", "ab ac")
    assert verdicts("abc", findings) == {"a": "differ", "b": "agree", "c": "agree"}
    copies = {"a": Entrant("right"), "b": Entrant("wrong"), "c": Entrant("wrong")}
    assert set(verdicts(copies, findings).values()) == {"differ"}


def test_matching_densities_make_the_sampler_the_suspect():
    findings = written("density", passed="ab") + written("draws", differs="ab")
    assert "the sampler is suspect" in decide(ledger_of("ab", findings))["a"].reason


@pytest.mark.parametrize(
    ("effect", "bound", "verdict", "accepted"),
    [
        (0.1, 0.2, "differ", True),
        (0.4, 0.5, "differ", False),
        (0.2, 0.4, "inconclusive", False),
        (None, None, "inconclusive", False),
    ],
)
def test_close_is_accepted_only_while_it_is_shown_to_be_small(effect, bound, verdict, accepted):
    entrants = {"a": Entrant("a"), "b": Entrant("b", "close")}
    rulings = decide(
        ledger_of(entrants, written("density", differs="ab", effect=effect, resolution=bound))
    )
    assert (rulings["b"].verdict, rulings["b"].accepted) == (verdict, accepted)


def test_the_only_one_left_is_as_expected_if_the_others_differ_as_expected():
    entrants = {"a": Entrant("a"), "b": Entrant("b", "differ")}
    assert decide(ledger_of(entrants, written("draws", differs="ab")))["a"].accepted
    assert not decide(ledger_of(entrants, written("draws", passed="ab")))["a"].accepted
    assert not decide(ledger_of("a", []))["a"].accepted
