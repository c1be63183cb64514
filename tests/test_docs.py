"""The manual's Python runs, and its links, files, settings, commands and tools exist.

tests/services/test_manual.py checks its requests, and tests/real/test_real_clients.py runs its JavaScript.
"""

import argparse
import ast
import inspect
import json
import re
import sys
import types

import pytest

import bridle_middleware
from bridle_agents import SPECIALISTS, standard_stack
from bridle_services import cli
from bridle_services.settings import Settings
from tests.support.manual import DOCS, PAGES, ROOT, blocks, commands, each_page, prose, read, spans

WITH_PYTHON = [page for page in PAGES if blocks(read(page), "python")]
SETTINGS = {f"BRIDLE_{name.upper()}": field for name, field in Settings.model_fields.items()}
OF_CLIENTS = {"BRIDLE_URL", "BRIDLE_API_KEY"}
TOOLS = {name: tool for agent in SPECIALISTS for name, tool in agent.tools.items()}
PARAMETERS = {
    name for tool in TOOLS.values() for name in json.loads(bytes(tool.spec.parameters)).get("properties", {})
}
PARSER = cli._parser()


def links(page):
    """Each link within the project, as its file and its anchor."""
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(read(page))):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(read(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_examples_are_found():
    assert {ROOT / "README.md", DOCS / "extending.md"} <= set(WITH_PYTHON)
    assert ["make", "test"] in commands(read(ROOT / "README.md"))


@pytest.mark.parametrize("page", WITH_PYTHON, ids=lambda page: page.name)
async def test_a_pages_examples_run_in_one_namespace(page, monkeypatch):
    module = types.ModuleType(f"docs_{page.stem}")
    monkeypatch.setitem(sys.modules, module.__name__, module)  # Dataclasses look their module up.
    text = read(page)
    for example in blocks(text, "python"):
        # Padded, so that a traceback names the page's own line.
        source = "\n" * text.count("\n", 0, example.start("code")) + example["code"]
        code = compile(source, str(page), "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        if inspect.iscoroutine(running := eval(code, vars(module))):
            await running


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists(), target
        assert not anchor or anchor in anchors(target), target.name


def test_the_readme_links_to_every_page():
    assert set(DOCS.rglob("*.md")) - {target for target, _ in links(ROOT / "README.md")} == set()


def test_the_source_files_that_pages_name_exist():
    folders = ("core", "middleware", "infra", "agents", "services", "tests", "bench", "examples")
    files = "".join(f"{path}\n" for folder in folders for path in (ROOT / folder).rglob("*.*"))
    named = {span for page in PAGES for span in spans(read(page)) if re.fullmatch(r"[\w/]+\.py", span)}

    assert named
    assert {name for name in named if f"/{name}\n" not in files} == set()


def test_the_settings_page_lists_exactly_the_settings_with_their_defaults():
    rows = re.findall(r"^\| `(BRIDLE_\w+)` \| (.*?) \|", read(DOCS / "settings.md"), re.MULTILINE)

    assert sorted(name for name, _ in rows) == sorted(SETTINGS.keys() | OF_CLIENTS)
    for name, stated in rows:
        if name in SETTINGS and SETTINGS[name].default:
            assert stated == f"`{SETTINGS[name].default}`", name


@each_page
def test_named_settings_exist(page):
    assert set(re.findall(r"\bBRIDLE_[A-Z_]+", read(page))) - SETTINGS.keys() - OF_CLIENTS == set()


def unknown_to(parser, words):
    """The subcommands and options among these words that the parser lacks."""
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction) and words and words[0][0].islower():
            return unknown_to(action.choices[words[0]], words[1:]) if words[0] in action.choices else words
    options = re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(word for word in words if " " not in word))
    return [option for option in options if option not in parser._option_string_actions]


@each_page
def test_named_commands_exist(page):
    targets = re.findall(r"^([\w-]+):", read(ROOT / "Makefile"), re.MULTILINE)
    for words in [*commands(read(page)), *map(str.split, spans(read(page)))]:
        match [word.removeprefix(".venv/bin/") for word in words if not re.match(r"[A-Z_]+=", word)]:
            case ["bridle", *arguments]:
                assert unknown_to(PARSER, arguments) == [], words
            case ["make", target, *_]:
                assert target in targets
            case ["python", "-m", module, *_] if module.startswith(("bench", "tests")):
                path = ROOT / module.replace(".", "/")
                assert path.with_suffix(".py").exists() or (path / "__main__.py").exists()


def test_the_tools_that_pages_name_exist():
    verbs = "|".join({name.split("_")[0] for name in TOOLS})
    pages = [DOCS / f"reference/{name}.md" for name in ("ads", "analytics", "content", "email", "search")]
    named = {span for page in pages for span in spans(read(page)) if re.fullmatch(rf"({verbs})_\w+", span)}

    assert len(named) > 30
    assert named - TOOLS.keys() - PARAMETERS - {agent.name for agent in SPECIALISTS} == set()


def test_the_specialists_page_lists_every_specialist():
    listed = re.findall(r"^\| \[`(\w+)`\]", read(DOCS / "specialists.md"), re.MULTILINE)

    assert sorted(listed) == sorted(agent.name for agent in SPECIALISTS)


def test_the_layers_page_has_the_standard_stack_and_true_defaults():
    rows = re.findall(r"^\| `(\w+)`( \*)? \|.*?\|(.*?)\|", read(DOCS / "reference/layers.md"), re.MULTILINE)

    assert [name for name, optional, _ in rows if not optional] == [layer.name for layer in standard_stack()]
    for name, _, settings in rows:
        parameters = inspect.signature(getattr(bridle_middleware, name)).parameters
        for setting, default in re.findall(r"`(\w+)=([\w.]+)`", settings):
            assert parameters[setting].default == ast.literal_eval(default), (name, setting)
