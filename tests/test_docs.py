import re
import subprocess
import sys

import pytest
import typer

from illumap.cli.main import app
from support import ROOT, environment

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMANDS = typer.main.get_command(app).commands
EXAMPLES = {
    f"{page.name}-{i}": code
    for page in PAGES
    for i, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    if "Client()" in code
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_client_examples_run(server, name):
    command = [sys.executable, "-c", EXAMPLES[name]]
    ran = subprocess.run(command, env=environment(url=server.url), capture_output=True, text=True, timeout=300)
    assert ran.returncode == 0, ran.stderr
    assert re.search(r"\d\.\d", ran.stdout)


def anchors(page):
    """As GitHub names them."""
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", prose)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_have_the_options_and_scripts_that_the_docs_give(page):
    text = page.read_text("utf-8")
    lines = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).replace("\\\n", "").splitlines()
    for line in (*lines, *re.findall(r"`([^`\n]+)`", text)):
        if found := re.match(r"illumap ([a-z]+)([^#|>]*)", line):
            known = {name for option in COMMANDS[found[1]].params for name in (*option.opts, *option.secondary_opts)}
            assert set(re.findall(r" (--[\w-]+)", found[2])) <= {*known, "--help"}, line
    assert [
        path for path in re.findall(r"\b(?:benchmarks|examples)/[\w/.-]*\w", text) if not (ROOT / path).exists()
    ] == []


def test_every_page_is_in_the_manual_and_every_picture_on_a_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text("utf-8")] == []
    shown = {name for page in PAGES for name in re.findall(r"images/([\w.-]+)\)", page.read_text("utf-8"))}
    assert {picture.name for picture in ROOT.glob("docs/images/*")} == shown
