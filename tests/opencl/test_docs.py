"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import EXAMPLES, QUICKLY, ROOT, cli, fixture_file, write
from microbench.plan.options import OPTION_NAMES
from microbench.plan.settings import flag

PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]
NOT_MEASURING = ("compare", "devices", "doctor", "report", "show")


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [block if language == "python" else block.replace("\\\n", "") for block in found]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_and_links(page, quick_cpu):
    Path("examples").symlink_to(EXAMPLES)
    for line in "".join(blocks(page, "sh")).splitlines():
        program, *words = shlex.split(line, comments=True)
        assert program == "microbench"
        cli(
            shlex.join(words) + f" {QUICKLY} --device {quick_cpu}" * (words[0] not in NOT_MEASURING)
        )
    for block in blocks(page, "python"):
        subprocess.run([sys.executable, write("example.py", block)], check=True)
    for target, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", page.read_text()):
        assert (page.parent / target).exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[`?]", "", each.lower().replace(" ", "-")) for each in headings
            ]


def test_every_option_of_the_runner_is_documented():
    text = (ROOT / "docs" / "cli.md").read_text()
    assert [name for name in OPTION_NAMES if f"`{flag(name)}" not in text] == []


def test_the_recipe_for_a_pull_request_catches_a_regression(program):
    git = f"{program('git')} -c user.name=test -c user.email=test@example.invalid"
    body = "ranked_on = 'cost'\ndef run(self): pass\ndef metrics(self): return {'cost': COST}"
    fixture_file(body, "bench/b.py", top="from library import COST")
    write("src/library.py", "COST = 100")
    steps = "init -q", "add .", "commit -qm base", "update-ref refs/remotes/origin/main HEAD"
    for step in steps:
        subprocess.run(shlex.split(f"{git} {step}"), check=True)
    write("src/library.py", "COST = 110")

    (recipe,) = blocks(ROOT / "docs" / "comparing.md", "bash")
    start = f'microbench() {{ "{sys.executable}" -m microbench "$@"; }}\n'
    done = subprocess.run(["bash", "-c", start + recipe], capture_output=True, text=True)
    assert done.returncode == 3, done.stderr
    assert "| slower" in done.stdout
