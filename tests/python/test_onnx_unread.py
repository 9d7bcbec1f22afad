"""An attribute or an input that a lowering does not read is refused by name."""

import onnx
import pytest
from onnx import helper
from onnx_examples import EXAMPLES, build
from onnx_graphs import MICROSOFT, Graph, saved
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema


def stated_defaults(node, opset):
    """The attributes that the node leaves out, as an optimiser would write them."""
    if node.domain:
        schemas = (s for s in get_all_operator_schema() if s.domain == node.domain)
        attributes = next(s for s in schemas if s.name == node.op_type).attributes
        defaults = [onnx.AttributeProto.FromString(a._default_value) for a in attributes.values()]
    elif onnx.defs.has(node.op_type):
        attributes = onnx.defs.get_schema(node.op_type, opset).attributes
        defaults = [a.default_value for a in attributes.values()]
    else:
        return []
    given = {attribute.name for attribute in node.attribute}
    return [default for default in defaults if default.name and default.name not in given]


def test_every_default_may_be_stated(tilewright):
    graphs = {}
    for kind, opset, operands, attributes in EXAMPLES:
        g, outputs = graphs.setdefault(opset, (Graph(), []))
        outputs += build(kind, operands, attributes, g)[1]
        g.nodes[-1].attribute.extend(stated_defaults(g.nodes[-1], opset))
    for opset, (g, outputs) in graphs.items():
        tilewright.run(saved(tilewright, g.model(outputs, opset)), g.inputs)


@pytest.mark.parametrize("kind, opset, operands, attributes", EXAMPLES[::13])
def test_an_unknown_attribute_is_refused(tilewright, kind, opset, operands, attributes):
    g, outputs = build(kind, operands, attributes)
    g.nodes[-1].attribute.append(helper.make_attribute("twist", 1))
    message = tilewright.refuses("inspect", saved(tilewright, g.model(outputs, opset)))
    assert "the attribute 'twist' is not supported" in message and kind in message


@pytest.mark.parametrize(
    "kind, inputs, attributes, cause",
    [
        ("Relu", 1, {"alpha": 0.1}, "the attribute 'alpha'"),
        ("Relu", 2, {}, "its input 1, 'v2', is not supported"),
        ("FastGelu", 1, {"domain": MICROSOFT, "approximate": "none"}, "'approximate'"),
        ("Attention", 3, {"q_num_heads": 3}, "q_num_heads is 3"),
    ],
)
def test_what_another_operator_would_read_is_refused(tilewright, kind, inputs, attributes, cause):
    g = Graph()
    y = g.op(kind, *[g.input(1, 2, 2, 2) for _ in range(inputs)], **attributes)
    assert cause in tilewright.refuses("inspect", saved(tilewright, g.model(y, 23)))
