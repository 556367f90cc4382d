"""GitHub-flavoured Markdown, for a pull request or a job summary."""

import re

from tabulate import tabulate

from microbench.output import sections
from microbench.output.conclusions import conclusions, winners
from microbench.output.races import tables
from microbench.output.sections import Section
from microbench.output.text import printable
from microbench.result.model import Result


def markdown(result: Result) -> str:
    """The conclusions, the cases and the warnings."""
    warnings = Section("Warnings", remarks=sections.warnings(result))
    parts = [*winners(result), *conclusions(result), *tables(result), warnings]
    return "\n\n".join(draw(part) for part in parts if part.rows or part.remarks) + "\n"


def draw(section: Section) -> str:
    """One section."""
    blocks = [f"### {_text(section.title)}"] * bool(section.title)
    if section.rows:
        cells = [list(map(_text, row)) for row in section.cells]
        headers = list(map(_text, section.headers))
        blocks.append(tabulate(cells, headers, tablefmt="github", disable_numparse=True))
    if section.remarks:
        blocks.append("\n".join(f"- {_text(remark)}" for remark in section.remarks))
    return "\n\n".join(blocks)


def _text(text: str) -> str:
    """Escape whatever could start markup, a link, a mention or a new cell."""
    line = printable(" ".join(text.splitlines()))
    line = re.sub(r"([\\`*_\[\]|~$#!@]|^[-+]|:(?=//)|(?<=www)\.)", r"\\\1", line)
    line = line.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # GitHub finds mentions and issues after escapes are gone. A space of no width breaks them.
    return re.sub(r"(?i)(@(?=\w)|(?:#|\bGH-)(?=\d))", r"\1&#8203;", line)
