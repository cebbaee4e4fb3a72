"""Scripts and notebooks in Python."""

import builtins
import os
import sys
from pathlib import Path
from types import ModuleType

from harness.scripts.capture import ScriptRequest, Transcript
from harness.scripts.python.engines import Engines
from harness.scripts.python.guards import Guards, Unavailable
from harness.scripts.python.notebook import without_magics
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
    engines = Engines(recorder, guards)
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
            engines.take_unfitted(vars(script))
    return recorder.transcript()
