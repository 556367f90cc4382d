"""No secret reaches a result, and so none reaches a report or an export."""

from pathlib import Path

import pytest

from helpers import QUICK, QUICKLY, cli, fixture_file, write
from microbench import InputError, ab, export, job, load, measure, run_suite
from microbench.plan.secrets import Secrets, is_credential

SECRET = "hunter2"
BODY = f"""
    api_token: str = ""
    phrase: str = param("", secret=True)
    url: str = ""
    v: int = param(sweep=(1, 2), variant=True)
    def setup(self):
        given = " ".join([self.api_token, self.phrase, self.url, *os.environ.values()])
        assert {SECRET[:3]!r} + {SECRET[3:]!r} in given
        self.note(self.api_token + self.phrase)
        print(os.environ.get("DB_PASS"), os.environ.get("DATABASE_URL"), self.url)
    def run(self): pass
"""


@pytest.fixture(autouse=True)
def bench(in_an_empty_folder):
    fixture_file(BODY)


@pytest.mark.parametrize(
    "line",
    [
        "run bench.py --api-token X",
        "run bench.py --api-token=X,Xb --phrase 'a X'",
        "run bench.py --url https://me:X@host/path",
        "run bench.py --env api_key=X --env=DB_PASS=X --env 'DB_PASSWORD=a X'",
        "run bench.py --env DATABASE_URL=postgres://u:X@h --env WHATEVER=X",
        "ab \"API_TOKEN='X' run bench.py\" 'A=1 B=X microbench run bench.py --env \"C=a X\"'",
        "ab 'run bench.py --phrase X' \"run bench.py --api-token 'X'\"",
    ],
)
def test_the_command_line(line):
    done = cli(f"{line.replace('X', SECRET)} {QUICKLY} --json r.json")
    assert SECRET not in done.stdout + done.stderr + Path("r.json").read_text()
    assert "hidden" in load("r.json").environment["command"]


def test_python_and_suites():
    entry = f'fixture = "bench.py"\nparams.api_token = "{SECRET}"\noptions.env.A = "{SECRET}"'
    results = (
        measure("bench.py", QUICK | {"env": {"KEY": SECRET}}, phrase=[SECRET, f"{SECRET}b"]),
        ab(job("bench.py", phrase=SECRET), f"TOKEN={SECRET} run bench.py", options=QUICK),
        run_suite(write("s.toml", f"[[benchmark]]\n{entry}"), QUICK),
    )
    assert [(each.ok, SECRET in export(each, "json")) for each in results] == [(True, False)] * 3
    assert {case.params["phrase"] for case in results[0].cases} == {"hidden-1", "hidden-2"}


def test_a_traceback_or_an_inherited_credential_is_not_saved(monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "ghp_0123456789")
    body = "password: str = 'swordfish'\n"
    body += "def run(self): raise OSError(self.password, os.environ['GITHUB_TOKEN'])"
    text = export(measure(fixture_file(body), QUICK), "json")
    assert ("swordfish" in text, "ghp_" in text, "OSError" in text) == (False, False, True)
    assert "swordfish" not in cli("run bench.py --help").stdout


def test_resume_notices_that_a_hidden_value_changed():
    options = QUICK | {"json": "r.json", "resume": True}
    for _ in range(2):
        assert measure("bench.py", options, phrase=SECRET).ok
    with pytest.raises(InputError, match="hidden value"):
        measure("bench.py", options, phrase=f"{SECRET}b")


@pytest.mark.parametrize(
    ("name", "value", "kept"),
    [
        ("ANYTHING", "0,1", True),
        ("ANYTHING", "Off", True),
        ("OMP_PROC_BIND", "close", True),
        ("PYTHONPATH", "/a b/src", True),
        ("ANYTHING", "fast", False),
        ("CARD", "4111111111111111", False),
        ("DB_PIN", "1234", False),
        ("PYTHON_API_TOKEN", "abc", False),
        ("PYTHON_INDEX", "https://me:pw@host", False),
    ],
)
def test_which_variables_are_harmless(name, value, kept):
    assert Secrets().variable(name, value) == (value if kept else "hidden")


def test_which_names_are_credentials():
    secret = ["apiKey", "hf_token", "aws_secret_access_key", "password", "ssh-key", "db_pass"]
    plain = ["key", "sort_key", "tokenizer", "max_tokens", "passes", "author", "spin"]
    assert [name for name in secret + plain if is_credential(name)] == secret
