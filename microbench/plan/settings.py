"""Options that are declared once, as the fields of a dataclass.

The command line's flags, a suite's keys, the Python keywords and the command that reruns a case all
follow from those declarations.
"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

from microbench.errors import InputError, unknown

if TYPE_CHECKING:
    from microbench.engine.job import Job
    from microbench.plan.options import Options

Form: TypeAlias = Literal["value", "list", "pairs", "switch", "arguments"]


@dataclass(frozen=True, kw_only=True)
class Declaration:
    """One option."""

    help: str = ""
    metavar: str | None = None
    form: Form = "value"
    """One value; a flag that may be repeated; repeated NAME=VALUE, which is a dict in Python; a
    flag with no value; or the command's positional arguments."""
    default: Any = None
    required: bool = False
    flags: tuple[str, ...] = ()
    """By default, the field's name with dashes. The first is the one that commands are given."""
    key: str | None = None
    """Its name in a suite, if that is not the field's."""
    parse: Callable[[Any], Any] | None = None
    """Checks and converts what was given."""
    spell: Callable[[Any], str] = str
    """A value as the command line takes it."""
    locate: Callable[[Any, Path], Any] | None = None
    """For a value that may be a path: the same as seen from here, given a suite's folder."""
    bare: str | None = None
    """The value of a pair that is typed as NAME alone."""
    takes_the_rest: bool = False
    """For arguments that are another program's: unknown options are among them."""
    tags: tuple[str, ...] = ()


def option(help: str = "", metavar: str | None = None, **more: Any) -> Any:
    """Declare a field of a Settings dataclass. The keywords are those of Declaration."""
    declared = Declaration(help=help, metavar=metavar, **more)
    return field(default=MISSING if declared.required else None, metadata={"option": declared})


def option_of(cls: type[Any], name: str) -> Any:
    """Declare a field as another class of settings does. On a command line they are one flag."""
    return field(default=None, metadata={"option": declarations(cls)[name]})


class Settings:
    """The base of a frozen, keyword-only dataclass of options. None means "not given"."""

    _given: dict[str, Any]

    def __post_init__(self) -> None:
        given = {}
        for name, declared in declarations(type(self)).items():
            if (value := getattr(self, name)) is not None:
                try:
                    given[name] = _checked(declared, value)
                except (InputError, TypeError) as error:
                    raise InputError(f"{flags_of(name, declared)[0]}: {error}") from None
        self._adopt(given)

    def _adopt(self, given: dict[str, Any]) -> None:
        """Take on values that have been checked."""
        for name, declared in declarations(type(self)).items():
            object.__setattr__(self, name, given.get(name, _default(declared)))
        object.__setattr__(self, "_given", given)

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any], kind: str = "keyword") -> Self:
        """Like the constructor, with a clear error for a name that is unknown or missing."""
        _check_names(keywords, declarations(cls), kind)
        return cls(**keywords)

    @classmethod
    def keywords_in(cls, table: Mapping[str, Any], folder: Path) -> dict[str, Any]:
        """The keywords that a suite's table stands for. Its paths start at `folder`."""
        names = {declared.key or name: name for name, declared in declarations(cls).items()}
        by_key = {key: declarations(cls)[name] for key, name in names.items()}
        table = {key.replace("-", "_"): value for key, value in table.items()}
        _check_names(table, by_key, "key")
        return cls.located({names[key]: value for key, value in table.items()}, folder)

    @classmethod
    def located(cls, keywords: Mapping[str, Any], folder: Path) -> dict[str, Any]:
        """The same keywords, given that their paths start at `folder`."""
        return {name: _located(declarations(cls)[name], v, folder) for name, v in keywords.items()}

    def given(self) -> dict[str, Any]:
        """The options that were given, even where that was to give the default."""
        return dict(self._given)

    def words(self) -> list[str]:
        """The given options as they would be typed."""
        declared = declarations(type(self)).items()
        given = ((name, each) for name, each in declared if name in self._given)
        return [word for name, each in given for word in _words(name, each, self._given[name])]

    def job(self, options: "Options") -> "Job":
        """The job that these settings describe. With it, they can be a side of `ab`."""
        raise InputError("this command can't be measured beside others.")

    def title(self) -> str:
        """The name of a suite's entry that gives none."""
        return ""


def declarations(cls: type[Any]) -> dict[str, Declaration]:
    """The options of a Settings dataclass, by name."""
    return {each.name: each.metadata["option"] for each in fields(cls)}


def flag(name: str) -> str:
    """The command line's spelling of an option or parameter."""
    return "--" + name.replace("_", "-")


def flags_of(name: str, declared: Declaration) -> tuple[str, ...]:
    """All the flags of an option."""
    return declared.flags or (flag(name),)


def several(value: Any) -> list[str]:
    """One path or text, or several, as a list."""
    return [str(each) for each in ([value] if isinstance(value, str | os.PathLike) else value)]


def beside(path: Any, folder: Path) -> Any:
    """A `locate` for options that are always paths."""
    return str(folder / path) if isinstance(path, str) else path


def _check_names(given: Mapping[str, Any], known: Mapping[str, Declaration], kind: str) -> None:
    for name in given.keys() - known.keys():
        raise unknown(kind, name, known)
    for name, declared in known.items():
        if declared.required and given.get(name) is None:
            raise InputError(f"The {kind} {name} is required.")


def _default(declared: Declaration) -> Any:
    empty = {"list": (), "arguments": (), "pairs": {}, "switch": False}
    return empty.get(declared.form) if declared.default is None else declared.default


def _checked(declared: Declaration, value: Any) -> Any:
    if declared.parse:
        return declared.parse(value)
    if declared.form == "switch" and value not in (True, False):
        raise InputError(f"{value!r} is not True or False")
    if declared.form == "pairs" and not isinstance(value, Mapping):
        raise InputError(f"{value!r} is not a table of names and values")
    if declared.form in ("list", "arguments"):
        return several(value)
    return value


def _located(declared: Declaration, value: Any, folder: Path) -> Any:
    if not (locate := declared.locate):
        return value
    if isinstance(value, Mapping):
        return {name: locate(each, folder) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [locate(each, folder) for each in value]
    return locate(value, folder)


def _words(name: str, declared: Declaration, value: Any) -> Iterator[str]:
    first = flags_of(name, declared)[0]
    if declared.form == "switch":
        if value != _default(declared):
            yield first if value else flag(f"no_{name}")
        return
    texts: Sequence[str] = [declared.spell(value)] if declared.form == "value" else []
    if isinstance(value, Mapping):
        texts = [f"{key}={declared.spell(each)}" for key, each in value.items()]
    elif declared.form != "value":
        texts = [declared.spell(each) for each in value]
    start = "" if declared.form == "arguments" else first + "=" * first.startswith("--")
    yield from (start + text for text in texts)
