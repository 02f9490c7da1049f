"""A script for PyArmNN's own interpreter, which has another NumPy and none of our packages.

It runs the statements that its parent sends, and answers with the value of an expression.
"""

import os
import pickle
import sys
import traceback
from typing import Any

import numpy as np


def pack(array: Any) -> tuple[Any, str, bytes]:
    """An array in plain types, since NumPy's own pickles do not load in older versions."""
    return array.shape, array.dtype.str, array.tobytes()


def unpack(shape: Any, dtype: str, data: bytes) -> Any:
    return np.frombuffer(data, dtype).reshape(shape)


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    shared: dict[str, Any] = {}
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        statements, expression, arrays = pickle.load(sys.stdin.buffer)
        # The first request is the setup, and only its names last.
        scope = shared | {name: unpack(*array) for name, array in arrays.items()} if shared else shared
        try:
            exec(statements, scope)
            reply = None, [pack(np.asarray(value)) for value in eval(expression, scope)]
            pickle.dump(reply, replies)
        except Exception as error:
            traceback.print_exc()
            pickle.dump((f"{type(error).__name__}: {error}", []), replies)
        replies.flush()


if __name__ == "__main__":
    main()
