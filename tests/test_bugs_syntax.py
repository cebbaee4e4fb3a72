"""The BUGS parser and translators, without their engines."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.core.errors import FitError
from harness.engines.bugs.syntax import parse, text_of
from harness.engines.bugs.unrolling import Unrolled
from harness.engines.jags.dialect import ForJags
from harness.engines.nimble.dialect import ForNimble
from harness.engines.protocol import Program

DATA = {"N": np.array(3), "x": np.array([1.0, 2, 6]), "y": np.array([1, np.nan, 4])}
TEXT = """var mu[N]; /* a
comment */ data { m <- mean(x[]); D <- dim(x) }
model {
  for (i in 1:length(y)) {  # another
    logit(mu[i]) <- -b^2 * (x[i] - m) / sum(x)
    y[i] ~ dnorm(mu[i], 1.0E-2) I(x[i], )
  }
  b ~ dnorm(0, 1) T(0, ); p[] ~ ddirch(x[]); z <- N - 1; z ~ dpois(b)
}
"""


@pytest.fixture(scope="module")
def translate(tmp_path_factory):
    file = tmp_path_factory.mktemp("bugs") / "m.bug"

    def run(text, translator=ForNimble):
        file.write_text(text)
        return translator(Program("", str(file), DATA, [])).translate()

    return run


def test_a_program_is_written_out_as_it_was_read():
    assert parse(text_of(program := parse(TEXT, "m.bug")), "m.bug") == program


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("-2^2", -4),
        ("2^-1", 0.5),
        ("2**3**2", 512),
        ("sum(2:4+1)", 12),
        ("8 / 2 / 2 - 1 - 1", 0),
        ("1 < 2 && 2 < 1 || 1", 1),
        ("round(2.5) + step(0) + max(x, 4)", 10),
        ("inprod(x[2:N], x[1:2])", 14),
        ("y[2] > 0", np.nan),
        ("unheard.of(x[], 1)", np.nan),
    ],
)
def test_constants_have_the_values_that_jags_gives(formula, value):
    known = Unrolled(parse(f"model {{ a <- {formula} }}", ""), DATA, "")
    np.testing.assert_array_equal(known.values("a"), np.array(value, float), strict=True)


def test_a_translation_keeps_each_line_and_says_what_changed(translate):
    found = translate(TEXT)
    lines = found.text.split("\n")
    assert "logit(mu[i]) <- -b^2 * (x[i] - m) / sum(x[1:3])" in lines[4]
    assert "b ~ T(dnorm(0, 1), 0, Inf); p[1:3] ~ ddirch(x[1:3]); z ~ dpois(b);" in lines[7]
    assert [each.line for each in found.rewrites] == [2, 4, 5, 6, 8]
    assert (found.data["m"], found.data["z"]) == (3, 2)
    assert found.data["y.above.limit"].tolist() == [0, 1, 0]
    np.testing.assert_allclose(found.starts["y"], [np.nan, 2.2, np.nan])


def test_jags_gets_a_program_of_its_own_untouched(translate):
    text = "model{ # mine\n b~dnorm(mean(x[]),1)T(0,) }"
    found = translate(text, ForJags)
    assert ("".join(found.text.split()), found.rewrites) == (
        "model{b~dnorm(mean(x[]),1)T(0,);}",
        [],
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model {\n b ~ dnorm(0, 1\n}", "line 3: there is '}' where '\\)' should be"),
        ("model {\n b ~ dnorm(X[1], 1) }", "line 2 uses 'X'.*Did you mean 'x'"),
        ("data {\n z ~ dnorm(0, 1) } model { b ~ dnorm(z, 1) }", "line 2: only JAGS"),
        ("model { b ~ dnorm(x[1, ], 1) }", "its shape is"),
        ("model { b ~ dexp(1); z <- b\n z ~ dexp(1) }", "line 2: 'z' must be worked out"),
        ("model { for (i in 1:length(a)) { a[i] ~ dexp(1) } }", "by itself"),
        ("model { a <- " + "(" * 5000, "nested too deeply"),
    ],
)
def test_what_has_no_certain_meaning_is_refused(translate, text, message):
    with pytest.raises(FitError, match=message):
        translate(text)


PIECES = [*"()[]{},;:~-^", "<-", "\n", "", "i", "x", "y", "N", "mu", "0", "99", "1e99", "%*%", "I"]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.integers(0, len(TEXT)), st.integers(0, 3), st.sampled_from(PIECES)), max_size=2
    )
)
def test_a_damaged_program_gives_a_translation_or_a_clear_error(translate, edits):
    text = TEXT
    for at, cut, piece in edits:
        text = text[:at] + piece + text[at + cut :]
    for translator in ForJags, ForNimble:
        with suppress(FitError):
            assert parse(translate(text, translator).text, "").model
