"""JUnit XML: a test suite for each model, and a case for each implementation."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from harness.report.words import finding, printable
from harness.runs.records import Run


def junit_xml(run: Run) -> bytes:
    root = Element("testsuites", name="posterior-harness")
    for title, model in run.models.items():
        suite = SubElement(root, "testsuite", name=printable(f"{title} ({model.dataset})"))
        for name, each in model.implementations.items():
            case = _case(suite, title, name, each.total_seconds)
            if not each.as_expected:
                # Never "skipped", which CI would show as a pass.
                tag = "failure" if each.verdict in ("agree", "differ") else "error"
                SubElement(case, tag, type=each.verdict, message=printable(finding(each)))
        # An undecided check fails the run even if every verdict is as expected.
        quiet = all(each.as_expected for each in model.implementations.values())
        undecided = (each.detail for each in model.ledger if quiet and each.outcome == "undecided")
        for why in dict.fromkeys([*model.unsettled, *undecided]):
            case = _case(suite, title, "requested checks", 0)
            SubElement(case, "error", type="inconclusive", message=printable(why))
    for parent in (root, *root):
        for count, tag in ("tests", "testcase"), ("failures", "failure"), ("errors", "error"):
            parent.set(count, str(len(parent.findall(f".//{tag}"))))
    indent(root)
    xml: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return xml


def _case(suite: Element, model: str, name: str, seconds: float) -> Element:
    names = {"classname": printable(model), "name": printable(name)}
    return SubElement(suite, "testcase", names, time=f"{seconds:.2f}")
