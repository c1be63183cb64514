"""The manual lists exactly the error codes that the source gives, with their statuses."""

import ast
import re
from collections import defaultdict

import pytest

from bridle import Fault
from tests.support.manual import DOCS, ROOT, read

PACKAGES = ["core", "middleware", "infra/bridle_infra", "agents", "services"]
# Each of these takes a code, as its `code` or at this position, and answers with these statuses.
TAKING_A_CODE = {
    "Problem": (1, ()),  # The status is the argument before, as in the next.
    "_refuse": (1, ()),
    "unauthorized": (1, (401,)),
    "over_limit": (3, (429,)),
    "failed_outside": (0, (422, 502)),
    "RunError": (0, ()),
    "Refusal": (0, ()),
    "Failure": (0, ()),
    "_give_up": (2, ()),
}
# Each of these answers THING_not_found, for the thing at this position.
TAKING_A_THING = {"not_found": 0, "saved.find": 1, "saved.remove": 1, "saved.add_reading_and_deleting": 1}
OF_THE_ROUTER = {"not_found": {404}, "method_not_allowed": {405}}


def literals(nodes, kind):
    """The values that these expressions spell out, on either side of a condition."""
    for node in nodes:
        if isinstance(node, ast.IfExp):
            yield from literals([node.body, node.orelse], kind)
        elif isinstance(node, ast.Constant) and isinstance(node.value, kind):
            yield node.value


def given_by(node):
    """The codes that this node names, and the statuses that it gives them."""
    match node:
        case ast.FunctionDef(name=name, args=arguments) if name in TAKING_A_CODE:
            return literals(arguments.defaults, str), TAKING_A_CODE[name][1]
        case ast.ClassDef(bases=[ast.Name("RunError")]):
            calls = [each for each in ast.walk(node) if isinstance(each, ast.Call)]
            firsts = [call.args[0] for call in calls if ast.unparse(call.func) == "super().__init__"]
            return literals(firsts, str), ()
        case ast.Call(func=ast.Name(name) | ast.Attribute(attr=name), args=arguments) if (
            name in TAKING_A_CODE
        ):
            at, statuses = TAKING_A_CODE[name]
            named = [each.value for each in node.keywords if each.arg == "code"]
            before = literals(arguments[:1] if at == 1 else [], int)
            return literals([*arguments[at : at + 1], *named], str), (*statuses, *before)
        case ast.Call(func=ast.Name(name) | ast.Attribute(ast.Name("saved"), name), args=arguments):
            at = TAKING_A_THING.get(name if isinstance(node.func, ast.Name) else f"saved.{name}")
            things = [] if at is None else literals(arguments[at : at + 1], str)
            return [f"{thing}_not_found" for thing in things], (404,)
    return (), ()


@pytest.fixture(scope="module")
def in_the_source():
    found = defaultdict(set, OF_THE_ROUTER | {fault.value: set() for fault in Fault})
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        if any(name in (text := read(path)) for name in (*TAKING_A_CODE, *TAKING_A_THING)):
            for codes, statuses in map(given_by, ast.walk(ast.parse(text))):
                for code in codes:
                    found[code] = found[code] | set(statuses)
    return found


@pytest.fixture(scope="module")
def on_the_page():
    found = defaultdict(set)
    for codes, statuses in re.findall(
        r"^\| (`.*?) \| ([\d, ]+\|)?", read(DOCS / "reference/errors.md"), re.M
    ):
        for code in re.findall(r"\w+", codes):
            found[code] |= set(map(int, re.findall(r"\d+", statuses)))
    return found


def test_the_page_has_every_code_and_no_other(in_the_source, on_the_page):
    assert on_the_page.keys() == in_the_source.keys()


def test_the_page_has_every_status_that_the_source_spells_out(in_the_source, on_the_page):
    missing = {code: statuses - on_the_page.get(code, set()) for code, statuses in in_the_source.items()}

    assert in_the_source["tenant_moved"] == {409, 503}
    assert {code: statuses for code, statuses in missing.items() if statuses} == {}
