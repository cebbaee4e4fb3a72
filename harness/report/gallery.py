"""The lists of a model's stored figures, from which pages are built without Matplotlib."""

from pathlib import Path

from pydantic import BaseModel

from harness.runs.files import replace_text

FIGURES = "figures"


class Item(BaseModel):
    """An image or a table."""

    title: str
    caption: str = ""
    file: str = ""
    size: tuple[float, float] = (0, 0)  # inches
    rows: list[list[str]] = []  # the first holds the headings


class Gallery(BaseModel):
    groups: dict[str, list[Item]] = {}
    pooled: list[str] = []  # the implementations whose draws the declared figures show

    def save(self, folder: Path, name: str) -> None:
        replace_text(folder / FIGURES / f"{name}.json", self.model_dump_json())

    @staticmethod
    def load(folder: Path, name: str) -> "Gallery":
        path = folder / FIGURES / f"{name}.json"
        return Gallery.model_validate_json(path.read_bytes()) if path.exists() else Gallery()
