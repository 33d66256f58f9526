"""Which texts are secrets, and what takes their place. Every key here is made up."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from atlas_core.importers.masking import masked, placeholder, unmasked
from atlas_core.paths import portable_path, without_home
from atlas_core.records import Call, Message, Run

TAIL = "Zq7Lm2Xv9Rt4Bn8Kc3Wd6Hy1Jp5Fs0Ga"
# Joined here, so that no scanner takes this file for a leak.
KEYS = [
    *(f"{start}{TAIL}_a-b{TAIL}" for start in ("sk-proj-", "sk-ant-api03-", "github_pat_11", "glpat-", "ya29.a0")),
    *(start + TAIL for start in ("sk-", "sk-or-v1-", "xai-", "gsk_", "hf_", "ghp_", "ghs_", "npm_", "AIzaSyA")),
    *(start + TAIL for start in ("sk_live_", "rk_test_", "whsec_", "xoxb-1234567890-", "GOCSPX-", "pplx-", "r8_")),
    "AKIA" + TAIL[:16].upper(),
    f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0In0.{TAIL}",
    f"-----BEGIN RSA PRIVATE KEY-----\n{TAIL * 2}\n{TAIL}+/==\n-----END RSA PRIVATE KEY-----",
    f"-----BEGIN OPENSSH PRIVATE KEY-----\n{TAIL * 2}\n{TAIL * 2}",
]


@pytest.mark.parametrize("key", KEYS, ids=lambda key: key[:14])
def test_a_key_is_known_by_its_shape_wherever_it_stands(key):
    for around in ("{}", "OPENAI_API_KEY={}\n", "Use {}.", "é\n{}'", "\x1b[31m{}\x1b[0m", "?x=1%3D{}&y=2", "({})"):
        assert masked(around.format(key)) == around.format(placeholder(key))
    assert TAIL[:16] not in masked(json.dumps(json.dumps({"output": f"line\n{key}"}))).replace(TAIL[:16].upper(), TAIL)


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        ("AWS_SECRET_ACCESS_KEY={}\nREGION=eu", f"{TAIL}/K7+x"),
        ("aws_secret_access_key = {}", "wJalrXUtnFEMI/KMDENG/bPxRfiCYzzzzzKEY"),
        ("export WANDB_API_KEY='{}'", "0123456789abcdef0123456789abcdef01234567"),
        ("AZURE_OPENAI_KEY={}", "0123456789abcdef0123456789abcdef"),
        ('os.environ["CI_JOB_TOKEN"] = "{}"', TAIL),
        ('{{"apiKey": "{}", "n": 1}}', TAIL),
        ("client_secret: {}", f"a8Q~{TAIL}"),
        ("SECRET_KEY = '{}'", "django-insecure-k#9(x!2@v$q7^w"),
        ("curl -H 'Authorization: Bearer {}' x", TAIL),
        ("Authorization: Basic {}", "dXNlcjpodW50ZXIy"),
        ("Authorization: token {}", TAIL),
        ("the token GH_TOKEN={}", TAIL),
        ("?sort_key=name&api_key={}", TAIL),
        ("x-api-key: {}", TAIL),
        ("run --api-key {} --fast", TAIL),
        ("GET /v1?key={}&alt=json", TAIL),
        ("Name=x;AccountKey={};Suffix=y", f"{TAIL}=="),
        ("https://hooks.slack.com/services/{}", f"T0123ABCD/B0123ABCD/{TAIL}"),
        ("postgres://postgres:{}@db/postgres", "postgres"),
        ("redis://:{}@db:6379", "s3cr@t!pw"),
        ("curl -u bob:{} https://example.org", "swordfish"),
        ('curl -H "Accept: a" \\\n  --user "bob@example.org:{}" localhost', "Tr0ub4dor&3"),
        ("mysql -u root -p{} shop", "hunter22"),
        ("DB_PASSWORD={}\n", "letmein"),
        ("password: {}", "Tr0ub4dor&3"),
        ("mysql --password={} db", "hunter22"),
    ],
)
def test_a_value_is_known_by_what_comes_before_it(around, secret):
    once = masked(around.format(secret))
    assert once == around.format(placeholder(secret)) == masked(once)


@pytest.mark.parametrize(
    "text",
    [
        'api_key=os.environ["OPENAI_API_KEY"], token = get_token(user1234), secret_key=settings.SECRET_KEY_V2',
        "OPENAI_API_KEY=$OPENAI_API_KEY API_KEY=${KEY_123456789} API_KEY=<your-key-123456> API_KEY=your_api_key_here_1",
        "password=password, password: str, password = form.cleaned_data, password='test123', PASSWORD=None",
        f"API_KEY={'a_' * 60}b",
        "https://example.com/auth/password-reset/token=?asfbuy3y2cdaqhvei",  # in the tasks of AgentDojo
        "max_tokens=4096 eos_token='<|endoftext|>' next_page_token=Zq7Lm2Xv9Rt4Bn8Kc3Wd key=model_v2_layer_12",
        "pip install scikit-learn sk-learn-tutorial-for-beginners task-0123456789abcdef0123456789 hf_hub_download",
        "call_Zq7Lm2Xv9Rt4Bn8Kc3Wd6Hy1 commit 0123456789abcdef0123456789abcdef01234567 credit_card_4421486",
        "http://localhost:8080/a@b ssh://git@github.com:22 https://user:password@host PWD=/srv/app1 OLDPWD=/srv/app2",
        "curl -u user:password a; curl -u $USER:$PASS a && docker run -u 1000:1000 mysql && find . -print",
        "-----BEGIN PUBLIC KEY-----\nZq7Lm2Xv9Rt4Bn8Kc3Wd6Hy1Jp5Fs0Ga grep -- '-----BEGIN RSA PRIVATE KEY-----' x",
        "the bearer of 1234567890ab basic authentication2 tests/test_password.py::test_reset FAIL_TO_PASS=test_a1b2c3",
    ],
)
def test_code_and_ordinary_ids_are_left(text):
    assert masked(text) == text


def test_a_secret_is_masked_wherever_its_run_repeats_it_and_can_be_put_back():
    call = Call("login", {"as": ["me", TAIL], "password": "Tr0ub4dor&3"})
    messages = (Message("user", f"Try {TAIL}"), Message("assistant", reasoning=f"TOKEN={TAIL}", tool_calls=(call,)))
    run, found = Run("b", "m", "1", "success", policy=KEYS[0], messages=messages), {}
    hidden = masked(run, found)
    assert sorted(found.values()) == sorted([TAIL, "Tr0ub4dor&3", KEYS[0]]) and len(found) == 3
    assert hidden.messages[0].content == f"Try {placeholder(TAIL)}" and not re.search("Zq7|Tr0ub", repr(hidden))
    assert unmasked(hidden, found) == run


PIECES = [*KEYS[4:6], KEYS[-1], "API_KEY", "password", "Bearer ", "://u:", TAIL, "hunter22", *"=:@ \n\\\"'é\0"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_masking_any_text_loses_nothing_but_its_secrets(text):
    run, found = Run("b", "m", "1", "success", policy=text), {}
    assert unmasked(masked(run, found), found) == run


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("cd /home/alice/src; ls /Users/bob.k.", "cd ~/src; ls ~."),
        (r"C:\Users\Ann Lee\a.py and C:\\Users\\ann\\b.py", r"~\a.py and ~\\b.py"),
        (r"x\n/home/alice/a file:///Users/bob/b /mnt/c/Users/ann/c", r"x\n~/a file://~/b ~/c"),
        ("/lab/people/me/.claude/projects/-home-alice-app /lab/people/mel", "~/.claude/projects/~-app /lab/people/mel"),
        ("https://example.org/home/index src/Users/list.py", "https://example.org/home/index src/Users/list.py"),
    ],
)
def test_home_folders(text, shown, monkeypatch):
    monkeypatch.setenv("HOME", "/lab/people/me")
    assert without_home(text) == shown


def test_only_a_path_below_the_working_folder_keeps_its_folders():
    paths = ["/a/b/x.json", r"C:\a\x.json", r"\\server\a\x.json", "../../home/a/x.json", "~/x.json", "runs/x.json"]
    assert [portable_path(path) for path in paths] == [*["x.json"] * 5, "runs/x.json"]


def test_a_question_that_ends_in_a_secret_stays_a_question():
    assert masked("Shall I set the password: 7h2k-9x4q?").endswith("]?")


def test_where_secrets_overlap_the_longest_is_masked():
    short, long = "Ab1cd2ef", "2efGh3ij4kl"
    known = {placeholder(secret): secret for secret in (short, long)}
    assert masked(f"Ab1cd{long} {short}{short}", known) == f"Ab1cd{placeholder(long)} {placeholder(short) * 2}"
