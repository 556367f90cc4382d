"""What may not be saved: credentials, and the values of variables not known to be harmless."""

import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from microbench.fixture.parameters import Parameter, Value
from microbench.plan.settings import flag

HIDDEN = "hidden"

_CREDENTIAL = re.compile(
    r"passw|secret|credential|apikey|(^|_)(pass|passphrase|pwd|token|auth|dsn|cookie|pin)$"
    r"|(^|_)(api|access|account|private|license|licence|signing|encryption|auth|ssh)_?key"
)
_PASSWORD_IN_URL = re.compile(r"://[^/\s@]*:([^\s@]+)@")
_NUMBER = r"-?\d{1,12}(\.\d{1,12})?"
_NUMBERS_OR_SWITCH = re.compile(rf"{_NUMBER}([,-]\d{{1,3}})*|true|false|yes|no|on|off|", re.I)
_HARMLESS = (
    *("OMP_", "GOMP_", "KMP_", "MKL_", "OPENBLAS_", "NUMEXPR_", "NUMBA_", "NPY_", "XLA_", "JAX_"),
    *("PYTHON", "PYTORCH_", "MALLOC_", "GLIBC_TUNABLES", "LD_PRELOAD", "LD_LIBRARY_PATH", "LC_"),
    "MICROBENCH_",
)
"""The starts of the names of the usual variables for tuning."""
_HARMLESS_WHOLE = ("PATH", "LANG", "TZ", "TMPDIR")
_LETTERS_BY_CHANCE = 4
"""A secret this short is replaced in running text only where it stands as a word."""
_DISTINCTIVE = 8
"""A shorter value that is merely unknown, such as `fast`, is left alone in running text."""


def is_credential(name: str) -> bool:
    """Whether a variable or parameter is named like a credential."""
    return bool(_CREDENTIAL.search(re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name).lower()))


def is_secret(name: str, parameter: Parameter, values: Iterable[Value] = ()) -> bool:
    """Whether a parameter is declared secret or, failing a declaration, looks it."""
    if parameter.secret is not None or parameter.kind != "str":
        return bool(parameter.secret)
    return is_credential(name) or any(_PASSWORD_IN_URL.search(str(each)) for each in values)


@dataclass
class Secrets:
    """What one run must keep out of its result."""

    harmless: tuple[str, ...] = ()
    """The starts of further names of harmless variables, from back ends."""
    parameters: set[str] = field(default_factory=set)
    values: set[str] = field(default_factory=set)
    """Every value that was hidden."""
    _in_text: set[str] = field(default_factory=set)

    def tunes(self, name: str) -> bool:
        """Whether a variable is one of those that are known to steer libraries and drivers."""
        return name.startswith(_HARMLESS + self.harmless) and not is_credential(name)

    def variable(self, name: str, value: str) -> str:
        """A variable's value as it may be saved."""
        credential = is_credential(name) or name.upper().endswith("KEY")
        known = self.tunes(name) or name in _HARMLESS_WHOLE or _NUMBERS_OR_SWITCH.fullmatch(value)
        if known and not credential and not _PASSWORD_IN_URL.search(value):
            return value
        self._remember(value, credential)
        return HIDDEN

    def add_parameter(self, name: str, values: Iterable[Value]) -> None:
        """Note a secret parameter."""
        self.parameters.add(name)
        for value in values:
            self._remember(str(value or ""), credential=True)

    def add_surroundings(self, variables: Mapping[str, str]) -> None:
        """Note the credentials that workers inherit, since a fixture may print them."""
        for name, value in variables.items():
            if is_credential(name) and name not in ("PWD", "OLDPWD") and len(value) >= _DISTINCTIVE:
                self._in_text.add(value)
            self._in_text.update(_PASSWORD_IN_URL.findall(value))

    def text(self, text: str) -> str:
        """A message or a fixture's output, as it may be saved."""
        for value in sorted(self._in_text, key=len, reverse=True):
            if value in text:
                whole_word = rf"(?<![A-Za-z0-9]){re.escape(value)}(?![A-Za-z0-9])"
                short = len(value) <= _LETTERS_BY_CHANCE
                text = re.sub(whole_word, HIDDEN, text) if short else text.replace(value, HIDDEN)
        return text

    def words(self, words: Iterable[str]) -> list[str]:
        """A command's words as they may be saved. A word may be a whole command, as in `ab`."""
        flags, safe, previous, leading = set(map(flag, self.parameters)), [], "", True
        for word in words:
            name, sign, value = word.partition("=")
            leading = leading and bool(sign) and name.isidentifier()
            if previous in flags:
                safe.append(HIDDEN)
            elif sign and name in flags:
                safe.append(f"{name}={HIDDEN}")
            elif sign and (leading or previous == "--env"):
                safe.append(f"{name}={self.variable(name, value)}")
            elif name == "--env" and sign:
                safe.append(f"--env={self.words([name, value])[1]}")
            else:
                safe.append(self.command(word) if re.search(r"\s", word) else word)
            previous = "" if previous in (*flags, "--env") else word
        return safe

    def command(self, text: str) -> str:
        """A command's text as it may be saved."""
        try:
            words = shlex.split(text)
        except ValueError:  # So it was never taken for a command.
            return text
        safe = self.words(words) if words != [text] else words
        return text if safe == words else shlex.join(safe)

    def _remember(self, value: str, credential: bool) -> None:
        self.values.add(value)
        if value and (credential or len(value) >= _DISTINCTIVE):
            self._in_text.update([value, repr(value)[1:-1], *_PASSWORD_IN_URL.findall(value)])
