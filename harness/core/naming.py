"""How one implementation's own variables yield the model's."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from harness.core.columns import variable_of
from harness.core.draws import Array, Draws
from harness.core.errors import FitError, InputError
from harness.core.formula import Formula


@dataclass(frozen=True)
class Naming:
    variables: list[str]
    rename: dict[str, str] = field(default_factory=dict)  # the model's name -> its own
    derive: dict[str, str] = field(default_factory=dict)  # the model's name -> a formula
    exchangeable: list[list[str]] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        variables: list[str],
        rename: dict[str, str],
        derive: dict[str, str],
        exchangeable: list[list[str]],
    ) -> "Naming":
        """From a `rename` that may have elements, on either side."""
        formulas = {name: own for name, own in rename.items() if variable_of(own) != own}
        plain = {
            n: own
            for n, own in rename.items()
            if n not in formulas and (n in variables or variable_of(n) == n)
        }
        for name in variables:
            if count := sum(variable_of(key) == name != key for key in rename):
                cells = [rename.get(f"{name}[{at + 1}]", "") for at in range(count)]
                if not all(cells):
                    raise InputError(
                        f"rename must give {name}[1] to {name}[{count}], without a gap."
                    )
                formulas[name] = f"c({', '.join(cells)})"
        return cls(
            variables,
            plain,
            {n: f for n, f in formulas.items() if n in variables} | derive,
            exchangeable,
        )

    def own(self, name: str) -> str:
        return self.rename.get(name, name)

    def needs(self, name: str) -> list[str]:
        """The implementation's own variables that one of the model's is made from."""
        return Formula(self.derive[name]).inputs if name in self.derive else [self.own(name)]

    def outputs(self) -> list[str]:
        return list(dict.fromkeys(own for name in self.variables for own in self.needs(name)))

    def value(self, name: str, values: Mapping[str, Array], leading: int) -> Array:
        """The first `leading` axes count draws."""
        if name in self.derive:
            return Formula(self.derive[name]).evaluate(values, leading)
        return np.asarray(values[self.own(name)], dtype=float)

    def translate(self, draws: Draws) -> Draws:
        values = {name: self.value(name, draws.values, 2) for name in self.variables}
        plain = (name for name in self.variables if name not in self.derive)
        dims = {name: draws.dims[self.own(name)] for name in plain if self.own(name) in draws.dims}
        translated = Draws(values, draws.stats, dims, draws.coords)
        for group in self.exchangeable:
            translated = relabelled(translated, group)
        return translated


def spelling(name: str) -> str:
    """The same for `b.dose`, `b_dose` and `bDose`."""
    return re.sub(r"[._]", "", name.casefold())


def relabelled(draws: Draws, group: Sequence[str]) -> Draws:
    """With a mixture's components in each draw sorted by the group's first variable."""
    sizes = {name: draws.shapes[name][:1] for name in group}
    if len(set(sizes.values())) > 1 or () in sizes.values():
        shapes = ", ".join(f"{name} has shape {draws.shapes[name]}" for name in group)
        raise FitError(f"Exchangeable variables need first axes of one length, but {shapes}.")
    arrays = [draws.values[name] for name in group]
    order = np.lexsort([a.reshape(*a.shape[:3], -1)[..., 0] for a in reversed(arrays)])
    ordered = {
        name: np.take_along_axis(array, order.reshape(order.shape + (1,) * (array.ndim - 3)), 2)
        for name, array in zip(group, arrays, strict=True)
    }
    return replace(draws, values=draws.values | ordered)
