"""Stand-ins for the calls that start sampling in NumPyro and in Stan's Python interfaces."""

import inspect
import io
import marshal
import re
import sys
import traceback
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

from harness.core.errors import users_frame
from harness.core.folders import digest
from harness.core.source import Place, read_source
from harness.engines.port import Generated
from harness.scripts.capture import Capture
from harness.scripts.python.guards import Guards, Lost, Unavailable
from harness.scripts.recording import Recorder, numbers_of
from harness.scripts.text import SUFFIXES

STAN_OPTIONS = ("adapt_delta", "max_treedepth")
NUMPYRO_FILE = """import cloudpickle
function, arguments, named = cloudpickle.load(open(ATTACHMENT, "rb"))
def model(): return function(*arguments, **named)
"""


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> Any:
        """cloudpickle drops the file's name from code, and a statement's place needs it."""
        if isinstance(value, CodeType):
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


class Engines:
    def __init__(self, recorder: Recorder, guards: Guards) -> None:
        self.recorder, self.guards = recorder, guards
        code = (name for name in recorder.request.files if name.lower().endswith(SUFFIXES))
        text = " ".join(read_source(Path(name)) for name in code)
        recorder.drew_random_numbers = any(
            word in text for word in ("np.random.", ".rvs(", ".draw(")
        )
        self.take_unfitted: Callable[[dict[str, Any]], None] = lambda namespace: None
        if "pymc" in text or "bambi" in text:
            from harness.scripts.python.pymc import PymcHooks

            self.take_unfitted = PymcHooks(self).take_unfitted
        if re.search(r"\b(import|from)\b.*\bnumpyro\b", text) and find_spec("numpyro"):
            self._replace_numpyro()
        self._replace_stan()

    def caller(self) -> Place:
        frame = users_frame(traceback.extract_stack(), self.recorder.view.root)
        file, line = (frame.filename, frame.lineno) if frame else (self.recorder.request.file, 1)
        return self.recorder.place(file, line or 1)

    def record(self, describe: Callable[[Place], Capture]) -> Lost:
        place = self.caller()
        self.guards.note_fit()
        try:
            self.recorder.add(describe(place))
        except Unavailable as why:
            self.recorder.refuse(place, str(why))
        return self.not_run(place)

    def not_run(self, place: Place | None = None) -> Lost:
        place = place or self.caller()
        return Lost(f"{place.file}, line {place.line}: it needs the result of this fit.")

    def pickled(self, value: object) -> bytes:
        """With the user's own modules inside it."""
        for module in list(sys.modules.values()):
            file = vars(module).get("__file__") if type(module) is ModuleType else None
            frame = traceback.StackSummary.from_list([(file or "", 1, "", "")])
            if (
                file
                and module.__name__ != "__main__"
                and users_frame(frame, self.recorder.view.root)
            ):
                cloudpickle.register_pickle_by_value(module)
        Pickler(written := io.BytesIO()).dump(value)
        return written.getvalue()

    def _replace_numpyro(self) -> None:
        import numpyro
        from numpyro.infer import MCMC, SVI

        numpyro.enable_x64()  # or the script's data would be rounded to 32 bits
        numpyro.enable_x64 = lambda *_, **__: None

        def run(mcmc: Any, key: Any, *arguments: Any, **named: Any) -> None:
            for own in "extra_fields", "init_params", "collect_warmup":
                named.pop(own, None)
            lost = self.record(lambda at: self._numpyro(at, mcmc.sampler, arguments, named))
            vars(mcmc).update(
                dict.fromkeys(["get_samples", "get_extra_fields", "print_summary"], lost)
            )

        MCMC.run = MCMC.warmup = run
        SVI.run = lambda *_, **__: self.not_run()

    def _numpyro(self, place: Place, kernel: Any, arguments: Any, named: Any) -> Capture:
        if (model := kernel.model) is None:
            raise Unavailable("Its kernel has a potential, and no model.")
        attachment = self.pickled((model, arguments, named))
        data = inspect.signature(model).bind(*arguments, **named).arguments
        if inspect.isfunction(model):
            data |= inspect.getclosurevars(model).globals
        options = {"target_accept": getattr(kernel, "_target_accept_prob", 0.8)}
        text = NUMPYRO_FILE + f"# {digest(attachment)}"
        generated = Generated(".py", text, attachment, [place] * 4)
        return Capture(
            place, "numpyro", "", generated, numbers_of(data), options=options, sealed=True
        )

    def _replace_stan(self) -> None:
        engines = self

        class Model:
            """CmdStanPy's, and PyStan's of both versions."""

            def __init__(self, file: Any = None, text: str = "", data: Any = None) -> None:
                self._file, self._text, self._data = str(file or ""), text, data
                if self._file and engines.recorder.view.was_written(self._file):
                    self._file, self._text = "", Path(self._file).read_text("utf-8")
                self._file = self._file and str(Path(self._file).absolute())

            def sample(self, data: Any = None, *_: Any, **named: Any) -> Lost:
                given = self._data if data is None else data
                return engines.record(
                    lambda at: engines._stan(at, self._file, self._text, given, named)
                )

            sampling = sample

            def compile(self, *_: Any, **__: Any) -> None: ...

            def __getattr__(self, name: str) -> Lost:
                return engines.not_run()

        def cmdstan_model(
            model_name: Any = None, stan_file: Any = None, *_: Any, **__: Any
        ) -> Model:
            return Model(stan_file or model_name)

        def stan_model(file: Any = None, model_code: str = "", **_: Any) -> Model:
            return Model(file, model_code)

        def stan(file: Any = None, model_code: str = "", **named: Any) -> Lost:
            return Model(file, model_code).sample(**named)

        def build(program_code: str, data: Any = None, **_: Any) -> Model:
            return Model(None, program_code, data)

        def nothing(*_: Any, **__: Any) -> None: ...

        def write_stan_json(path: Any, data: Any) -> None:
            written[engines.recorder.view.real(path)] = dict(data)

        self._written = written = dict[Path, Any]()
        stand_in("pystan", StanModel=stan_model, stan=stan)
        stand_in("stan", build=build)
        setup = dict.fromkeys(["install_cmdstan", "set_cmdstan_path", "cmdstan_path"], nothing)
        stand_in("cmdstanpy", CmdStanModel=cmdstan_model, write_stan_json=write_stan_json, **setup)

    def _stan(
        self, place: Place, file: str, text: str, data: Any, named: dict[str, Any]
    ) -> Capture:
        if isinstance(data, str | Path):
            from harness.formats.data import read_table

            if (path := self.recorder.view.real(data)) in self._written:
                data = self._written[path]
            else:
                table = read_table(Path(self.recorder.view.locate(str(data))))
                data = {name: table.numbers(name) for name in table.names}
        settings = named | (named.get("control") or {})
        return self.recorder.program(
            place,
            "stan",
            file,
            text,
            data=numbers_of(dict(data or {})),
            inits=starting_values(named.get("inits", named.get("init"))),
            options={name: settings[name] for name in STAN_OPTIONS if settings.get(name)},
        )


def starting_values(given: Any) -> dict[str, Any]:
    """The first chain's. They change no model, so those from an earlier fit are left out."""
    try:
        given = given() if callable(given) else given
        given = given[0] if isinstance(given, list | tuple) else given
        return numbers_of(
            {str(getattr(k, "name", k)): v for k, v in given.items()}
            if isinstance(given, dict)
            else {}
        )
    except (Unavailable, TypeError):
        return {}


def stand_in(name: str, behind: Any = None, **members: Any) -> ModuleType:
    """A module with these members, then those of `behind`. Any other is lost."""

    def other(member: str) -> Any:
        if member.startswith("__") and member != "__all__":
            raise AttributeError(member)
        return getattr(behind, member, Lost(f"{name}.{member} is not available."))

    module = sys.modules[name] = ModuleType(name)
    public = [each for each in [*members, *dir(behind)] if not each.startswith("_")]
    vars(module).update(members, __getattr__=other, __path__=[], __all__=public)
    return module
