"""One error is one symptom, whatever random token its message holds."""

import base64
import itertools
import json
import string
import uuid
from random import Random

import pytest
from support import ROOT

from graphparity.harness.running.signs import error_sign, same_symptom
from graphparity.harness.runs.records import Symptom

MASKED = {
    "uuid": lambda rng: uuid.UUID(int=rng.getrandbits(128)),
    "hex": lambda rng: rng.randbytes(16).hex(),
    "short hex": lambda rng: rng.randbytes(4).hex(),
    "path": lambda rng: f"/tmp/tmp{''.join(rng.choices(string.ascii_lowercase + '_0123', k=8))}/model.bin",
}
COMPARED = {
    "base64": lambda rng: base64.b64encode(rng.randbytes(16)).decode(),
    "letters": lambda rng: "".join(rng.choices(string.ascii_lowercase, k=8)),
    "both cases": lambda rng: "".join(rng.choices(string.ascii_letters, k=12)),
    "letters and digits": lambda rng: "".join(rng.choices(string.ascii_lowercase + string.digits, k=10)),
}


def symptom(message):
    return Symptom("error", error_sign(message))


def symptoms(token):
    rng = Random(0)
    return [symptom(f"RuntimeError: job {token(rng)} failed to launch") for _ in range(60)]


@pytest.mark.parametrize("kind", MASKED)
def test_a_token_with_a_pattern_leaves_one_sign(kind):
    assert {x.sign for x in symptoms(MASKED[kind])} == {"RuntimeError: job # failed to launch"}


@pytest.mark.parametrize("kind", COMPARED)
def test_other_tokens_are_told_by_comparison(kind):
    alike = [same_symptom(*pair) for pair in itertools.combinations(symptoms(COMPARED[kind]), 2)]
    assert sum(alike) / len(alike) > 0.95


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("prepare", "execute"),
        ("broadcast", "transpose"),
        ("XNNPACK", "QNNPACK"),
        ("Convolution2dLayer", "Pooling2dLayer"),
        ("conv2d", "pool2d"),
        ("qnnpack_add2", "qnnpack_mul2"),
        ("3", "padding"),
    ],
)
def test_another_word_is_another_error(a, b):
    assert not same_symptom(symptom(f"Error: failed in {a} today"), symptom(f"Error: failed in {b} today"))


def test_stored_signs_still_match_and_stay_apart():
    assert same_symptom(
        Symptom("error", "cannot open /tmp/cache#/x.bin"), symptom("cannot open /tmp/cache1/x.bin")
    )
    entries = [json.loads(path.read_text()) for path in (ROOT / "reports/known").glob("*.json")]
    signs = {x["known"]["symptom"]["sign"] for x in entries if x["known"]["symptom"]["kind"] == "error"}
    assert len(signs) > 10
    assert all(error_sign(sign) == sign for sign in signs)
    for a, b in itertools.combinations(signs, 2):
        assert not same_symptom(Symptom("error", a), Symptom("error", b))
