"""The docs' commands and every shipped config are run as a user would run them."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

from netedge.workflows.recipes import RECIPES
from scripts.reference import generated
from tests.support import CONFIGS, ROOT, bt

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_BLOCK = re.compile(r"^```(sh|yaml|python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.filterwarnings("ignore::netedge.StudyWarning")
@pytest.mark.parametrize(
    "page", [p for p in PAGES if _BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_the_commands_of_a_page(page):
    """A block that starts with `# NAME.yaml` or `# NAME.py` is saved as that file.

    A `console` block is a command, and some whole paragraphs of what it prints.
    """
    assert bt("init").status == 0
    for language, text in _BLOCK.findall(page.read_text()):
        if named := re.match(r"# (\S+\.(yaml|py))\n", text):
            Path(named[1]).write_text(text)
        elif language == "python":
            Path("block.py").write_text(text)
            runpy.run_path("block.py")
        elif language == "console" and page.name != "README.md":  # whose prices are not shipped
            command, _, output = text.partition("\n")
            done = bt(*shlex.split(command.removeprefix("$ bt ")))
            assert done.status == 0, f"{command}\n{done.err}"
            for paragraph in output.split("\n\n"):
                assert " ".join(paragraph.split()) in done.said
        elif language == "sh":
            for line in text.replace("\\\n", "").splitlines():
                program, *arguments = shlex.split(line, comments=True) or ["make"]
                if program not in ("make", "pip"):  # which install, and are run by CI itself
                    assert program == "bt"
                    done = bt(*arguments)
                    assert done.status == 0, f"{line}\n{done.err}"


@pytest.mark.parametrize("config", sorted(CONFIGS.glob("*.yaml")), ids=lambda path: path.name)
def test_every_shipped_config(config):
    if config.stem == "characteristics":
        done = bt("factors", config)
    elif config.stem == "events":
        done = bt("events", config)
    elif config.stem in RECIPES:
        end = "2018-12-31" if config.stem == "crypto_momentum" else "2007-12-31"
        done = bt("run", config, "--set", f"data.end={end}", "--max-symbols", 30)
    else:
        offline = ["--prices", "sample:etfs"] * (config.stem == "etfs_yahoo")
        done = bt("run", config, *offline, "--max-folds", 1, "--max-symbols", 30)
    assert done.status == 0, done.err
    assert ("survivors only" if config.stem == "stocks" else "simulated") in done.said.lower()


def test_the_readme_shows_real_output(shared):
    (shown,) = re.findall(r"```console\n(.*?)```", PAGES[0].read_text(), re.DOTALL)
    command, _, output = shown.partition("\n")
    shutil.copytree(CONFIGS, "configs")
    shutil.copy(shared / "data/etfs.parquet", ".")
    assert " ".join(output.split()) in bt(*shlex.split(command.removeprefix("$ bt "))).said


def test_generated_files_are_current():
    for path, text in generated().items():
        assert path.read_text(encoding="utf-8") == text, "run make docs"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w\- ]", "", h.lower()).replace(" ", "-") for h in headings
            ]
