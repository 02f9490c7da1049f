"""Judges a backend's answer against the reference."""

from typing import NamedTuple, TypeGuard

import numpy as np

from ...backends.protocol import Greeting, Output
from ...graph.documents import read_array
from ...graph.errors import InvalidCase
from ...graph.reference import STRICT, Traits
from ...graph.tensor import Quant, Tensor
from ...graph.text import number_text, printable, type_text
from ..runs.records import MALFORMED, Symptom, WrongOutput
from .elements import element_text, first_index, range_text
from .runner import Answer, Breakdown
from .signs import error_sign, same_symptom
from .trial import Trial

MESSAGE_KEPT = 4000


class Failure(NamedTuple):
    symptom: Symptom
    message: str
    wrong: WrongOutput | None = None
    answer: Answer | None = None


class Declined(NamedTuple):
    reason: str


class Unjudged(NamedTuple):
    """Nothing in the answer was wrong, but a wrong one could have passed as well."""

    reason: str


Verdict = Failure | Declined | Unjudged | None  # None: the backend was right


def fails_with(verdict: Verdict, symptom: Symptom) -> TypeGuard[Failure]:
    return isinstance(verdict, Failure) and same_symptom(verdict.symptom, symptom)


def judge(trial: Trial, answer: Answer, greeting: Greeting) -> Verdict:
    reply = answer.reply
    if isinstance(reply, Breakdown):
        return Failure(Symptom(reply.kind, reply.sign), reply.message, answer=answer)
    if reply.error is not None:
        return Failure(Symptom("error", error_sign(reply.error)), reply.error[:MESSAGE_KEPT], answer=answer)
    if reply.outputs is None:
        return Declined(reply.unsupported or "")
    names, traits = trial.case.graph.outputs, frozenset(greeting.allow or ())
    try:
        if len(reply.outputs) != len(names):
            raise InvalidCase(f"{len(reply.outputs)} output(s) in place of {len(names)}")
        for name, output in zip(names, reply.outputs, strict=True):
            if failure := _judge_output(trial, name, output, traits):
                return failure._replace(answer=answer)
    except (InvalidCase, OverflowError) as error:
        return Failure(Symptom("error", MALFORMED), f"malformed reply: {error}", answer=answer)
    # An answer within sharp strict ranges is right, however much more its traits would have let pass.
    strict = all(trial.right_data.get(name) == x.data for name, x in zip(names, reply.outputs, strict=True))
    reason = trial.reference(STRICT if strict else traits).unjudged
    return Unjudged(reason) if reason else None


def _judge_output(trial: Trial, name: str, output: Output, traits: Traits) -> Failure | None:
    kind = trial.case.graph.types[name]
    quant = output.quant and Quant(output.quant.scale, output.quant.zero_point)
    same_type = output.dtype == kind.dtype and quant in (None, kind.quant)
    if not same_type or output.shape != kind.shape:
        came = f"{output.dtype}[{','.join(map(str, output.shape))}]"
        came += f" (scale {output.quant.scale:g}, zero {output.quant.zero_point})" if output.quant else ""
        message = f"{printable(name)} is {came}, expected {type_text(kind)}"
        return Failure(
            Symptom("mismatch", "shape" if same_type else "dtype"), message, WrongOutput(name, None)
        )
    if trial.right_data.get(name) == output.data:  # as another backend gave it, which is usual
        return None
    actual = read_array(output)
    # Traits only widen, so the strict ranges, which all backends share, settle nearly every case.
    if trial.ranges()[name].accepts(actual).all():
        trial.right_data[name] = output.data
        return None
    accepted = trial.ranges(traits)[name]
    wrong = ~accepted.accepts(actual)
    if not wrong.any():
        return None
    proven = ~trial.reference(traits).proven[name].accepts(actual)
    index, count = first_index(wrong), int(wrong.sum())
    value = number_text(actual[index].item() + 0)
    message = f"{element_text(name, index)} is {value}, accepted {range_text(accepted, index)}"
    message += f" ({count:,} of {kind.size:,} elements wrong)" if kind.size > 1 else ""
    message += "" if proven.any() else ", by an estimate of the rounding noise"
    codes = int(np.maximum(accepted.low - actual, actual - accepted.high).max()) if kind.quant else None
    described = WrongOutput(name, Tensor(actual, kind.quant), index, count, codes)
    return Failure(Symptom("mismatch", "values"), message, described)
