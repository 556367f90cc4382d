"""Saying why a worker gave no answer, from how it ended and what it printed last."""

import re
import signal

from microbench.worker.failures import is_ours

_FRAME = re.compile(r'^ +File "(.*)", line (\d+) in (.*)$', re.MULTILINE)
_DUMP = re.compile(r"Fatal Python error:|Stack \(most recent call first\)")
_MOST_FRAMES, _MOST_LINES, _MOST_CHARACTERS = 10, 5, 500


def post_mortem(cause: str, phase: str, output: str) -> str:
    """A cause, with the user's frames from any stack that faulthandler dumped into the output."""
    printed, *dump = _DUMP.split(output)
    frames = [frame for frame in _FRAME.findall("".join(dump)) if not is_ours(frame[0])]
    if phase == "run" and frames and frames[-1][2] in ("reset", "metrics"):
        phase = frames[-1][2]
    lines = [f"{cause} in {phase}"]
    innermost = reversed(frames[:_MOST_FRAMES])
    lines += [f'  File "{file}", line {line}, in {name}' for file, line, name in innermost]
    if printed.strip():
        lines.append(f"Its last output: {last_lines(printed)}")
    return "\n".join(lines)


def last_lines(text: str) -> str:
    """The end of some output, short enough for a message."""
    return "\n".join(text.strip().splitlines()[-_MOST_LINES:])[-_MOST_CHARACTERS:]


def exit_cause(status: int | None) -> str:
    """An exit status in words. A negative one is a signal."""
    if status is None:
        return "the worker ended"
    if status >= 0:
        return f"the worker exited with status {status}"
    name = next((each.name for each in signal.Signals if each == -status), f"signal {-status}")
    hint = "from outside, or out of memory" if name == "SIGKILL" else signal.strsignal(-status)
    return f"the worker was killed by {name} ({hint})"
