"""Say how two implementations' data differ, since that is the commonest fault of a port."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from harness.core.draws import Array, Values
from harness.core.errors import listing
from harness.core.naming import spelling

MAX_SENTENCES = 4
MAX_ARRAYS = 40  # on each side, among which a likeness is sought without a name to go by


@dataclass(frozen=True)
class OwnData:
    file: str
    values: Values

    def phrase(self, name: str) -> str:
        return f"{name if ' ' in name else f'`{name}`'.replace('$', '.')} in {self.file}"


def differences(first: OwnData, second: OwnData) -> list[str]:
    ours, theirs = without_equals(first.values, second.values)
    found = []
    for by_name in True, False:
        for a, b in _pairs(ours, theirs, by_name=by_name):
            if a in ours and b in theirs:
                relation = _relation(ours[a], theirs[b])
                if relation := relation or (_contrast(ours[a], theirs[b]) if by_name else ""):
                    found.append(f"{second.phrase(b)} {relation.format(first.phrase(a))}")
                    del ours[a], theirs[b]
    return found[:MAX_SENTENCES]


def array_key(name: str) -> str:
    """The same for `d$log.x` and `log_x`."""
    return spelling(name.rpartition("$")[2])


def without_equals(ours: Values, theirs: Values) -> tuple[Values, Values]:
    """An array may be transposed, or be an index that counts from 0 on one side."""

    def equal(a: Array, b: Array) -> bool:
        a, b = a.squeeze() * 1.0, b.squeeze() * 1.0
        shifted = a.ndim > 0 and {a.min(initial=2), b.min(initial=2)} == {0, 1}
        return _close(a, b) or _close(a, b.T) or (shifted and _close(a - a.min(), b - b.min()))

    def unmatched(own: Values, other: Values) -> Values:
        return {
            name: value.squeeze() * 1.0
            for name, value in own.items()
            if not any(
                equal(value, v)
                for n, v in other.items()
                if value.size > 1 or array_key(n) == array_key(name)
            )
        }

    return unmatched(ours, theirs), unmatched(theirs, ours)


def _pairs(ours: Values, theirs: Values, *, by_name: bool) -> Iterator[tuple[str, str]]:
    """Arrays first, since a count that differs follows from them."""
    one, other = (sorted(each, key=lambda n, e=each: not e[n].ndim) for each in (ours, theirs))  # type: ignore[misc]
    if by_name:
        return iter([(a, b) for a in one for b in other if array_key(a) == array_key(b)])
    one, other = (
        [n for n in names if e[n].size > 2] for names, e in ((one, ours), (other, theirs))
    )
    return iter([(a, b) for a in one[:MAX_ARRAYS] for b in other[:MAX_ARRAYS]])


def _close(a: Array, b: Array) -> bool:
    size = np.nanmax(np.abs(a), initial=0)
    return a.shape == b.shape and np.allclose(a, b, rtol=1e-9, atol=1e-12 * size, equal_nan=True)


def _relation(a: Array, b: Array) -> str:
    """What `b` is, with `{}` for `a`. Empty if they have nothing in common."""
    if a.shape != b.shape:
        if a.shape[1:] != b.shape[1:] or not a.ndim or not b.ndim:
            return ""
        rows = _dropped(a, b) if len(b) < len(a) else _dropped(b, a)
        plain = "lacks {rows} of {{}}" if len(b) < len(a) else "has {rows}, which {{}} lacks"
        return plain.format(rows=_rows(rows)) if rows else ""
    known = np.isfinite(a + b)
    if a.size < 3 or known.sum() < 3 or not np.ptp(a[known]):
        return ""
    unequal = ~np.isclose(a, b, rtol=1e-9, atol=0, equal_nan=True)
    if unequal.mean() <= 0.25:
        rows = np.unique(np.argwhere(unequal)[:, 0]).tolist()
        return f"differs from {{}} in {_rows(rows)}"
    a, b = a[known], b[known]
    slope, offset = np.polyfit(a - a.mean(), b, 1)
    offset -= slope * a.mean()
    pairs = len(np.unique(np.stack([a, b]), axis=1).T)
    groups = not (a % 1).any() and pairs == len(np.unique(a)) == len(np.unique(b)) < len(a)
    if groups and _close(np.unique(a) - a.min(), np.unique(b) - b.min()):
        return "numbers the same groups as {}, in another order"
    if np.ptp(b) and np.allclose(slope * a + offset, b, rtol=0, atol=1e-8 * np.abs(b).max()):
        scaled = "{}" if np.isclose(slope, 1, rtol=1e-8) else f"{slope:.4g} times {{}}"
        shift = f" {'plus' if offset > 0 else 'minus'} {abs(offset):.4g}"
        return f"is {scaled}{shift * bool(abs(offset) > 1e-8 * np.abs(b).max())}"
    with np.errstate(all="ignore"):
        forms = {
            "the log of": np.log(a),
            "the exponential of": np.exp(a),
            "the square of": a**2,
            "the square root of": a**0.5,
        }
    if form := next((name for name, values in forms.items() if _close(b, values)), None):
        return f"is {form} {{}}"
    if np.allclose(a, b, rtol=1e-3, atol=1e-3 * np.ptp(a)):
        return f"differs from {{}} by at most {np.abs(a - b).max():.2g}, as if by rounding"
    return "has the values of {}, in another order" if _close(np.sort(a), np.sort(b)) else ""


def _contrast(a: Array, b: Array) -> str:
    if a.shape != b.shape:
        return f"has shape {b.shape}, and {{}} has {a.shape}"
    return "has other values than {}" if a.ndim else f"is {b:.6g}, and {{}} is {a:.6g}"


def _dropped(longer: Array, shorter: Array) -> list[int]:
    """The rows that make the one into the other, if there are few."""
    rows: list[int] = []
    while len(rows) < min(len(longer) - len(shorter), len(longer) / 2, 1000):
        kept = np.delete(longer, rows, axis=0)[: len(shorter)]
        same = np.isclose(kept, shorter, rtol=1e-9, atol=0, equal_nan=True).reshape(len(kept), -1)
        rows.append(int(np.argmin(np.append(same.all(axis=1), False))) + len(rows))
    return rows if _close(np.delete(longer, rows, axis=0), shorter) else []


def _rows(rows: list[int]) -> str:
    return f"row{'s' * (len(rows) > 1)} {listing((str(row + 1) for row in rows), 6)}"
