import base64
import json
import re

import numpy as np
import pytest
from support import generated

import graphparity as gp
from graphparity.backends.protocol import request_line
from graphparity.graph.documents import from_document
from graphparity.graph.ops import Reshape
from graphparity.graph.tensor import NUMPY_DTYPE, Tensor

X = {"name": "x", "dtype": "float32", "shape": [1, 1, 2, 1], "data": [1.0, 3.0]}
POOL = {"name": "y", "op": "pool", "inputs": ["x"], "kind": "avg", "layout": "NHWC", "size": [1, 2]}
CASE = {"format": 1, "inputs": [X], "nodes": [POOL], "outputs": ["y"], "hints": {"memory": {"x": "padded"}}}


@pytest.fixture
def load(tmp_path):
    def written(content):
        path = tmp_path / "case.json"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return gp.load_case(path)

    return written


def test_generated_cases_survive_a_file_and_the_wire(tmp_path):
    for case in generated(300, max_elements=2048):
        gp.save_case(case, tmp_path / "case.json")
        assert repr(gp.load_case(tmp_path / "case.json")) == repr(case)
        assert gp.load_case(tmp_path / "case.json").tensors() == case.tensors()
        assert from_document(json.loads(request_line(case))).tensors() == case.tensors()


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_listed_floats_keep_every_bit(dtype, tmp_path):
    kind = NUMPY_DTYPE[dtype]
    values = np.frombuffer(np.random.default_rng(0).bytes(400 * kind.itemsize), kind)
    with np.errstate(invalid="ignore"):
        values = np.array([*values[~np.isnan(values)], -0.0, np.inf, -np.inf, np.nan, 7.038531e-26], kind)
    case = gp.Case.of({"x": Tensor(values)}, [], ["x"])
    gp.save_case(case, tmp_path / "case.json")
    assert '"-inf", "nan"' in (tmp_path / "case.json").read_text()
    assert gp.load_case(tmp_path / "case.json") == case


def test_a_runner_gets_everything_spelled_out(load):
    sent = json.loads(request_line(load(CASE)))
    defaults = {"stride": [1, 1], "padding": [[0, 0], [0, 0]], "dilation": [1, 1], "rounding": "floor"}
    assert sent["nodes"] == [POOL | defaults | {"exclude_padding": False, "out_quant": None}]
    assert sent["hints"] == {
        "optimize": True,
        "mixed_layout": False,
        "window_parts": 1,
        "memory": {"x": "padded"},
    }
    assert base64.b64decode(sent["inputs"][0]["data"]) == np.array([1, 3], "<f4").tobytes()


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("NHWC", "nhwc").replace("avg", "AVG").replace('"op"', '"Op"').encode(),
        lambda text: text.replace("float32", "Float32").replace("padded", "PADDED").encode(),
    ],
)
def test_a_file_as_people_save_it_is_the_same_case(saved, load):
    assert load(saved(json.dumps(CASE, indent=2))) == load(CASE)


def with_node(**changes):
    return CASE | {"nodes": [POOL | changes]}


def with_input(**changes):
    return CASE | {"inputs": [X | changes]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps(CASE).encode()[:-20], "cut short"),
        (b"[" * 100_000, "nested past the limit"),
        (b'{"format": 1, "format": 1}', "'format' appears twice"),
        (CASE | {"format": 2}, "format 2, and this version reads format 1"),
        (CASE | {"outputs": ["z"]}, "output 'z' is neither"),
        (CASE | {"hints": {"memory": {"z": "padded"}}}, "names 'z'"),
        (CASE | {"nodes": [POOL, POOL]}, "node 'y' (pool): the name is already taken"),
        (with_node(inputs=["y"]), "node 'y' (pool): reads 'y' before it is computed: the nodes form a cycle"),
        (with_node(op="warp"), "node 'y': unknown op 'warp'; valid ones are constant"),
        (with_node(strides=[1, 1]), "node 'y': unknown pool attribute 'strides'"),
        (with_node(size=[1, 3]), "node 'y' (pool): a window spans 3"),
        (with_node(padding=[[1, 0], [0, 0]]), "a window holds only padding"),
        (with_node(dilation=[2, 1]), "avg pooling takes no dilation"),
        (with_node(size=[2**26] * 2, padding=[[2**26 - 1, 0]] * 2), "past the limit"),
        (with_input(data=[1.0]), "input 'x': shape [1, 1, 2, 1] needs 2 value(s), but data has 1"),
        (with_input(data="AAAA"), "needs 8 byte(s), but data has 3"),
        (with_input(data=[1, "one"]), "'one' is not a number"),
        (with_input(data=[1, 1e39]), "does not fit float32"),
        (with_input(dtype="int32", data=[1, 2.5]), "2.5 does not fit int32"),
        (with_input(dtype="uint8"), "uint8 needs a quant"),
        (with_input(shape=[10**6] * 4), "past the limit of 67,108,864 elements"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_cause(content, message, load):
    with pytest.raises(gp.InvalidCase, match=r"case\.json: .*" + re.escape(message)):
        load(content)


def test_a_graph_is_immutable_and_reads_well(load):
    case = load(CASE)
    assert repr(case).splitlines() == [
        "x: float32[1,1,2,1] = [1, 3]",
        "y: float32[1,1,1,1] = pool(x, layout=NHWC, size=[1,2], kind=avg)",
        "return y",
        "hints: memory={x: padded}",
    ]
    with pytest.raises(AttributeError):
        case.graph.nodes = ()
    with pytest.raises(ValueError, match="read-only"):
        case.values["x"][0] = 0


def test_a_node_that_was_valid_in_one_graph_is_checked_again_in_the_next():
    flat = Reshape(name="y", inputs=("x",), shape=(2,))
    gp.Case.of({"x": Tensor.of([[1, 2]])}, [flat], ["y"])
    with pytest.raises(gp.InvalidCase, match="cannot reshape"):
        gp.Case.of({"x": Tensor.of([1, 2, 3])}, [flat], ["y"])
