"""Reading a git repository, and copying its trees elsewhere. Nothing here changes it."""

import os
import shutil
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from microbench.errors import InputError
from microbench.worker.sources import is_installed

_SETTINGS = "-c", f"core.hooksPath={os.devnull}", "--literal-pathspecs", "--no-optional-locks"
_SUBMODULE = "160000"


def git(folder: Path, *words: object) -> str:
    """What a git command prints, less its last newline."""
    # A hook that calls us has set these, and they would point every command at its repository.
    own = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")
    variables = {name: value for name, value in os.environ.items() if name not in own}
    try:
        done = subprocess.run(
            ["git", "-C", folder, *_SETTINGS, *map(str, words)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=variables,
        )
    except OSError as error:
        raise InputError(f"Can't run git: {error.strerror}.") from None
    if done.returncode:
        raise InputError(f"git {words[0]}: {done.stderr.decode(errors='replace').strip()}")
    return os.fsdecode(done.stdout).removesuffix("\n")


def top_of(folder: Path) -> Path:
    """The top of the working tree that a folder is in."""
    return Path(git(folder, "rev-parse", "--show-toplevel")).resolve()


def commit_of(root: Path, revision: str) -> str:
    """The commit that a revision names."""
    try:
        return git(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except InputError:
        shallow = git(root, "rev-parse", "--is-shallow-repository") == "true"
        hint = " The clone is shallow, so fetch more of its history." * shallow
        raise InputError(f"{root} has no revision {revision!r}.{hint}") from None


def state_of(sources: Iterable[str]) -> dict[str, Any]:
    """The commit of the checkout that holds some files, or else of the working folder's.

    It is dirty if a tracked file has changed, or if one of those files is new.
    """
    own = [Path(each) for each in sources if not is_installed(each)]
    for folder in (*(each.parent for each in own[:1]), Path.cwd()):
        tops = (each for each in (folder, *folder.parents) if (each / ".git").exists())
        with suppress(InputError, StopIteration):
            root = next(tops)
            commit, made = git(root, "log", "-1", "--no-show-signature", "--format=%H %ct").split()
            inside = [each for each in own if each.is_relative_to(root)]
            new = inside and files_of(root, "--others", "--exclude-standard", "--", *inside)
            changed = git(root, "status", "--porcelain", "--untracked-files=no")
            date = datetime.fromtimestamp(int(made), UTC).isoformat()
            # A rebase gives many commits one date. This orders them.
            rank = int(git(root, "rev-list", "--count", f"--max-age={made}", commit))
            return {
                "commit": commit,
                "commit_date": date,
                "commit_rank": rank,
                "dirty": bool(new or changed),
            }
    return {}


def files_of(root: Path, *which: object) -> list[str]:
    """The paths that `git ls-files` gives."""
    return [name for name in git(root, "ls-files", "-z", *which).split("\0") if name]


def check_out(root: Path, commit: str, copy: Path) -> None:
    """Make a repository that shares the objects of another, with one commit checked out.

    Unlike a worktree, it leaves nothing behind in the original if this process is killed.
    """
    git(root, "clone", "--quiet", "--shared", "--no-checkout", root, copy)
    git(copy, "fetch", "--quiet", "--update-shallow", "origin", commit)
    git(copy, "checkout", "--quiet", "--detach", commit)
    for entry in git(copy, "ls-files", "-z", "--stage").split("\0"):
        facts, _, path = entry.partition("\t")
        if facts.startswith(_SUBMODULE) and (root / path / ".git").exists():
            check_out(root / path, facts.split()[1], copy / path)


def copy_working_tree(root: Path, copy: Path) -> None:
    """Like `check_out`, with uncommitted edits and with untracked files that are not ignored."""
    git(root, "clone", "--quiet", "--shared", "--no-checkout", root, copy)
    for name in files_of(root, "--cached", "--others", "--exclude-standard"):
        if (root / name / ".git").exists():
            copy_working_tree(root / name, copy / name)
        elif not (root / name).is_dir() or (root / name).is_symlink():
            copy_file(root / name, copy / name)


def copy_file(source: Path, copy: Path) -> None:
    """Copy a file or a link, if it is there, over whatever is in the way."""
    if os.path.lexists(source):
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.unlink(missing_ok=True)
        shutil.copy(source, copy, follow_symlinks=False)
