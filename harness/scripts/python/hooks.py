"""What the stand-ins for each engine share."""

import io
import marshal
import sys
import traceback
from collections.abc import Callable
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

from harness.core.draws import Values
from harness.core.errors import is_users, users_frame
from harness.core.source import Place
from harness.scripts.capture import Capture
from harness.scripts.python.guards import Guards, Lost, Unavailable
from harness.scripts.recording import Recorder, numbers_of


class Hooks:
    def __init__(self, recorder: Recorder, guards: Guards) -> None:
        self.recorder, self.guards = recorder, guards

    def caller(self) -> Place:
        frame = users_frame(traceback.extract_stack(), self.recorder.view.root)
        file, line = (frame.filename, frame.lineno) if frame else (self.recorder.request.file, 1)
        return self.recorder.place(file, line or 1)

    def record(self, describe: Callable[[Place], Capture]) -> Lost:
        """Return what stands for the fit's result."""
        place = self.caller()
        self.guards.note_fit()
        try:
            self.recorder.add(describe(place))
        except Unavailable as why:
            self.recorder.refuse(place, str(why))
        return self.not_run()

    def not_run(self, *_: object, **__: object) -> Lost:
        place = self.caller()
        return Lost(f"{place.file}, line {place.line}: it needs the result of this fit.")

    def pickled(self, value: object) -> bytes:
        """With the user's own modules inside it."""
        for name, module in list(sys.modules.items()):
            file = vars(module).get("__file__") if type(module) is ModuleType else None
            if file and name != "__main__" and is_users(self.recorder.view.root / file):
                cloudpickle.register_pickle_by_value(module)
        Pickler(written := io.BytesIO()).dump(value)
        return written.getvalue()


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> Any:
        """cloudpickle drops the file's name from code, and a statement's place needs it."""
        if isinstance(value, CodeType):
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def starting_values(given: Any) -> Values:
    """The first chain's. They change no model, so those from an earlier fit are left out."""
    try:
        given = given() if callable(given) else given
        given = given[0] if isinstance(given, list | tuple) else given
        named = given.items() if isinstance(given, dict) else ()
        return numbers_of({str(getattr(key, "name", key)): value for key, value in named})
    except (Unavailable, TypeError):
        return {}


def stand_in(name: str, behind: Any = None, **members: Any) -> ModuleType:
    """A module with these members, then those of `behind`. Any other is lost."""

    def other(member: str) -> Any:
        if member.startswith("__"):
            raise AttributeError(member)
        return getattr(behind, member, Lost(f"{name}.{member} is not available."))

    module = sys.modules[name] = ModuleType(name)
    public = [each for each in [*members, *dir(behind)] if not each.startswith("_")]
    vars(module).update(members, __getattr__=other, __path__=[], __all__=public)
    return module
