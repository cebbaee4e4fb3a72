"""Scripts and notebooks in Python."""

import builtins
import os
import re
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from harness.scripts.capture import ScriptRequest, Transcript
from harness.scripts.python.guards import Guards, Unavailable
from harness.scripts.python.hooks import Hooks
from harness.scripts.python.notebook import without_magics
from harness.scripts.python.stan import replace_stan
from harness.scripts.python.surroundings import confine, run_serially, salt_seeds
from harness.scripts.recording import Recorder
from harness.scripts.text import code_of
from harness.tasks.inputs import unseen_in
from harness.tasks.task import Workspace


def run_script(request: ScriptRequest, workspace: Workspace) -> Transcript:
    workspace.progress("running")
    recorder, path = Recorder(request, workspace), Path(request.file).absolute()
    code = code_of(path, "python")
    code = code if path.suffix == ".py" else without_magics(code)
    workspace.unrepeatable.update(
        f"it uses {name}" for name in unseen_in(code, map(Path, request.files))
    )
    script = sys.modules["__main__"] = ModuleType("__main__")
    script.__file__ = str(recorder.view.inside(path))
    vars(builtins).update(display=print, get_ipython=lambda: None)
    sys.argv = [script.__file__, *request.arguments]
    sys.path[:0] = [str(path.parent), str(recorder.view.absolute(request.start))]
    os.environ |= {"MPLBACKEND": "agg", "MPLCONFIGDIR": str(workspace.builds / "matplotlib")}
    guards = Guards(recorder, vars(script))
    take_unfitted = _replace_engines(Hooks(recorder, guards))
    salt_seeds(recorder)
    run_serially()
    with recorder.view, confine(recorder.view):
        try:
            exec(guards.compiled(code, path), vars(script))
        except (SystemExit, Unavailable) as end:
            recorder.fail(
                recorder.place(path, guards.last_line(end, path)), f"It ends here ({end})."
            )
        if not recorder.captures:
            take_unfitted(vars(script))
    return recorder.transcript()


def _replace_engines(hooks: Hooks) -> Callable[[dict[str, Any]], None]:
    """Only those that the code mentions are imported. The result records models never sampled."""
    code = hooks.recorder.code
    replace_stan(hooks)
    if re.search(r"\b(import|from)\b.*\bnumpyro\b", code) and find_spec("numpyro"):
        from harness.scripts.python.numpyro import replace_numpyro

        replace_numpyro(hooks)
    if "pymc" in code or "bambi" in code:
        from harness.scripts.python.pymc import PymcHooks

        return PymcHooks(hooks).take_unfitted
    return lambda namespace: None
