"""Reading users' models: what becomes a case, what is skipped, and what is refused."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import parser
from onnx.reference import ReferenceEvaluator

from graphparity.graph.errors import UsageError
from graphparity.graph.onnx import read_model
from graphparity.graph.reference import evaluate
from graphparity.graph.tensor import Quant


def model(text, opset=21, **weights):
    proto = parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "mine": 1]> g {text}')
    rng = np.random.default_rng(0)
    for name, shape in weights.items():
        proto.graph.initializer.append(onnx.numpy_helper.from_array(rng.standard_normal(shape, "f"), name))
    return proto


def outline(read):
    return [[node.op for node in case.graph.nodes if node.op != "constant"] for _, case in read.cases]


def network():
    return model(
        """(float[N, C, H, W] x) => (float[N, 4] y) {
        a = Conv<auto_pad="SAME_LOWER", strides=[2, 2]>(x, w1)
        b = Relu(a)
        pads = Constant<value=int64[8] {0, 0, 1, 1, 0, 0, 1, 1}>()
        c = Pad(b, pads)
        d = Conv(c, w2)
        e = Add(d, b)
        f = Sigmoid(e)
        g = GlobalAveragePool(f)
        y = Flatten(g) }""",
        w1=(4, 3, 3, 3),
        w2=(4, 4, 3, 3),
    )


def test_a_network_is_cut_at_each_sum_and_at_what_is_skipped():
    read = read_model(network(), extents={"H": 8})
    assert outline(read) == [["conv2d", "clamp"], ["pad", "conv2d", "add"], ["pool", "reshape"]]
    assert [str(skipped) for skipped in read.skipped] == ["f (Sigmoid): no such op"]
    assert (read.extents, read.translated, read.case_count) == ({"N": 1, "C": 3, "H": 8, "W": 64}, 7, 3)
    cases = dict(read.cases)
    assert list(cases) == ["b", "e", "y"]
    assert cases["e"].graph.inputs["b"].shape == (1, 4, 4, 32)
    assert cases["b"].graph.nodes[0].value.array.tobytes() == network().graph.initializer[0].raw_data


def test_inputs_follow_the_seed():
    first, again, other = (list(read_model(network(), seed).cases) for seed in (1, 1, 2))
    assert first == again != other


def test_the_real_resnet_50_topology_gives_one_narrow_case_a_convolution():
    read = read_model(Path(onnx.__file__).parent / "backend/test/data/light/light_resnet50.onnx")
    assert sorted(ops.count("conv2d") for ops in outline(read)) == [0] * 2 + [1] * 53
    assert {skipped.op for skipped in read.skipped} == {"BatchNormalization", "Gemm"}


SAME_MEANING = {
    "1-D convolution": model(
        "(float[2,4,9] x) => (float[] y) "
        "{y = Conv<group=2, pads=[2,1], strides=[2], dilations=[2]>(x, w, b)}",
        w=(6, 2, 3),
        b=(6,),
    ),
    "a computed shape": model(
        """(float[2,3,4] x) => (float[] y) {
        s = Shape<end=1>(x)  rest = Constant<value_ints=[-1]>()
        t = Concat<axis=0>(s, rest)  y = Reshape(x, t)}"""
    ),
    "attributes of old opsets": model(
        """(float[2,3] x) => (float[] y) {
        p = Pad<pads=[0,1,1,0], value=2.0>(x)  c = Clip<max=0.5>(p)  y = Unsqueeze<axes=[1]>(c)}""",
        opset=10,
    ),
    "a spatial mean": model(
        "(float[1,2,3,4] x) => (float[] y) {y = ReduceMean<axes=[-1,2], keepdims=0>(x)}", 17
    ),
    "bounds that are not constant": model(
        "(float[5] x) => (float[] y) {low = ReduceMin<keepdims=0>(w)  y = Clip(x, low)}", w=(1,)
    ),
}


@pytest.mark.parametrize("name", SAME_MEANING)
def test_the_case_means_what_the_model_does(name):
    proto = SAME_MEANING[name]
    ((_, case),) = read_model(proto).cases
    values = ReferenceEvaluator(proto).run(None, {"x": case.values["x"]}, intermediate=True)
    case = type(case)(case.graph, {x: np.asarray(values[x]) for x in case.values})
    accepted = evaluate(case)["y"]
    assert accepted.low.shape == values["y"].shape
    assert accepted.accepts(values["y"]).all()


def test_dequantize_op_quantize_is_one_quantized_op():
    proto = model(
        """(uint8[4] a, uint8[4] b) => (uint8[4] y) <float s = {0.5}, float t = {2}, uint8 z = {3}> {
        ra = DequantizeLinear(a, s, z)  rb = DequantizeLinear(b, t)
        r = Add(ra, rb)  y = QuantizeLinear(r, t, z)}"""
    )
    ((_, case),) = read_model(proto).cases
    (add,) = case.graph.nodes
    assert (add.op, add.out_quant) == ("add", Quant(2, 3))
    assert [kind.quant for kind in case.graph.operand_types(add)] == [Quant(0.5, 3), Quant(2, 0)]


def test_shapes_after_a_custom_op_come_from_the_file_or_are_unknown():
    read = read_model(
        model(
            """(float[N,2] x) => (float[] y, float[] z) <float[N,5] a> {
            a = mine.Relu(x)  y = Relu(a)  b = mine.Relu(x)  z = Relu(b)}"""
        )
    )
    assert [case.graph.types[name].shape for name, case in read.cases] == [(1, 5)]
    assert [skipped.name for skipped in read.skipped] == ["a", "b", "z"]


def test_a_tensor_past_the_limit_is_skipped_without_being_allocated():
    read = read_model(model("(float[1000000,1000000] x) => (float[] y) {y = Relu(x)}"))
    assert (read.case_count, "past the limit" in read.skipped[0].reason) == (0, True)


def save_with_external_data(folder):
    folder.mkdir()
    onnx.save(network(), folder / "m.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    return folder / "m.onnx"


def test_external_data_is_read_from_the_models_folder(tmp_path):
    assert list(read_model(save_with_external_data(tmp_path / "m")).cases) == list(
        read_model(network()).cases
    )


@pytest.mark.parametrize("location", ["../weights", "absolute", "link", "linked/weights", "missing"])
def test_external_data_elsewhere_is_refused(tmp_path, location):
    path = save_with_external_data(tmp_path / "m")
    outside = (path.parent / "weights").rename(tmp_path / "weights")
    (path.parent / "link").symlink_to(outside)
    (path.parent / "linked").symlink_to(tmp_path)
    proto = onnx.load(path, load_external_data=False)
    for tensor in proto.graph.initializer:
        tensor.external_data[0].value = str(outside) if location == "absolute" else location
    path.write_bytes(proto.SerializeToString())
    reason = "" if location == "missing" else ": its data lies outside"  # our words, whatever onnx checks
    with pytest.raises(UsageError, match=f"cannot read tensor 'w1'{reason}"):
        read_model(path)


def short_weights():
    proto = network()
    proto.graph.initializer[0].raw_data = b"1234"
    return proto


BROKEN = {
    "not an ONNX model": b"",
    "not an ONNX model, or": b'{"format": 1}',
    "cut short": network().SerializeToString()[:500],
    "reads 'z', which nothing": model("(float[2] x) => (float[] y) {y = Add(x, z)}"),
    "nothing computes output 'y'": model("(float[2] x) => (float[] y) {z = Relu(x)}"),
    "already taken": model("(float[2] x) => (float[] y) {y = Relu(x) y = Relu(x)}"),
    r"node 'y' \(Add\).*dimensions": model("(float[2] x, float[3] z) => (float[] y) {y = Add(x, z)}"),
    "kernel_shape": model("(float[1,1,2] x) => (float[] y) {y = MaxPool(x)}"),
    "cannot read tensor 'w1'": short_weights(),
}


@pytest.mark.parametrize("message", BROKEN)
def test_a_broken_file_names_the_cause(tmp_path, message):
    content = BROKEN[message]
    (tmp_path / "m.onnx").write_bytes(content if isinstance(content, bytes) else content.SerializeToString())
    with pytest.raises(UsageError, match=f"m.onnx: .*{message}"):
        read_model(tmp_path / "m.onnx")


def test_a_damaged_file_is_read_or_refused_but_never_a_traceback(tmp_path):
    rng, path, refused = np.random.default_rng(0), tmp_path / "m.onnx", 0
    whole = np.frombuffer(network().SerializeToString(), np.uint8)
    for _ in range(400):
        damaged = whole.copy()
        damaged[rng.integers(-150, 350)] = rng.integers(256)  # the weights lie in between
        path.write_bytes(damaged.tobytes())
        try:
            list(read_model(path).cases)
        except UsageError:
            refused += 1
    assert 100 < refused < 400
