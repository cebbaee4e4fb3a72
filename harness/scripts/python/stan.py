"""Stand-ins for CmdStanPy, and for PyStan 2 and 3."""

from functools import partial
from pathlib import Path
from typing import Any

from stanio import write_stan_json

from harness.core.source import Place
from harness.formats.data import read_table
from harness.scripts.capture import Capture
from harness.scripts.python.guards import Lost
from harness.scripts.python.hooks import Hooks, stand_in, starting_values
from harness.scripts.recording import numbers_of

OPTIONS = ("adapt_delta", "max_treedepth")


class Model:
    def __init__(
        self, hooks: Hooks, file: Any = None, model_code: str = "", data: Any = None, **_: Any
    ) -> None:
        self._hooks, self._text, self._data = hooks, model_code, data
        self._file = str(Path(file).absolute()) if file else ""
        if file and hooks.recorder.view.was_written(self._file):  # and may be written again
            self._file, self._text = "", Path(file).read_text("utf-8")

    def sample(self, data: Any = None, *_: Any, **named: Any) -> Lost:
        return self._hooks.record(
            partial(self._capture, self._data if data is None else data, named)
        )

    sampling = sample

    def compile(self, *_: Any, **__: Any) -> None: ...

    def __getattr__(self, name: str) -> Lost:
        return self._hooks.not_run()

    def _capture(self, data: Any, named: dict[str, Any], place: Place) -> Capture:
        recorder = self._hooks.recorder
        if isinstance(data, str | Path):
            table = read_table(Path(recorder.view.locate(str(data))))
            data = {name: table.numbers(name) for name in table.names}
        settings = named | (named.get("control") or {})
        return recorder.program(
            place,
            "stan",
            self._file,
            self._text,
            data=numbers_of(dict(data or {})),
            inits=starting_values(named.get("inits", named.get("init"))),
            options={name: settings[name] for name in OPTIONS if settings.get(name)},
        )


def replace_stan(hooks: Hooks) -> None:
    def cmdstan_model(model_name: Any = None, stan_file: Any = None, *_: Any, **__: Any) -> Model:
        return Model(hooks, stan_file or model_name)

    def stan(file: Any = None, model_code: str = "", **named: Any) -> Lost:
        return Model(hooks, file, model_code).sample(**named)

    def build(program_code: str, data: Any = None, **_: Any) -> Model:
        return Model(hooks, None, program_code, data)

    stand_in("pystan", StanModel=partial(Model, hooks), stan=stan)
    stand_in("stan", build=build)
    setup = dict.fromkeys(
        ["install_cmdstan", "set_cmdstan_path", "cmdstan_path"], lambda *_, **__: ""
    )
    stand_in("cmdstanpy", CmdStanModel=cmdstan_model, write_stan_json=write_stan_json, **setup)
