"""How another machine can install this very copy of the harness."""

import base64
import hashlib
import json
import zipfile
from importlib.metadata import distribution
from pathlib import Path

from harness.core.folders import PACKAGE

NAME = "posterior-harness"
WHEEL = "Wheel-Version: 1.0\nGenerator: harness\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def public_source() -> str | None:
    """What pip was given, if that is an address that others can reach."""
    origin = json.loads(distribution(NAME).read_text("direct_url.json") or "{}")
    if not origin.get("url", "").startswith("https://"):
        return None
    if control := origin.get("vcs_info"):
        return f"{control['vcs']}+{origin['url']}@{control['commit_id']}"
    return str(origin["url"])


def wheel_name() -> str:
    return f"{NAME.replace('-', '_')}-{distribution(NAME).version}-py3-none-any.whl"


def write_wheel(path: Path) -> None:
    installed = distribution(NAME)
    info = "-".join(path.name.split("-")[:2]) + ".dist-info"
    ours = (file for file in sorted(PACKAGE.rglob("*")) if file.is_file() and file.suffix != ".pyc")
    files = {file.relative_to(PACKAGE.parent).as_posix(): file.read_bytes() for file in ours}
    for name in "METADATA", "entry_points.txt", "licenses/LICENSE":
        files[f"{info}/{name}"] = (installed.read_text(name) or "").encode()
    files[f"{info}/WHEEL"] = WHEEL.encode()
    record = [f"{name},sha256={_hash(content)},{len(content)}\n" for name, content in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)


def _hash(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
