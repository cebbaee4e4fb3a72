"""How large a fit may be."""

from harness.core.errors import InputError

MAX_VALUES = 500_000_000  # chains × draws × scalars: 4 GB as float64


def check_size(values: int) -> None:
    """Refuse a fit of this many values if it is over the limit."""
    if values > MAX_VALUES:
        raise InputError(
            f"The fit has at least {values:,} values, and the limit is {MAX_VALUES:,}. "
            "Keep fewer variables or thin the draws."
        )
