"""A small case of every command that writes, for each kind of model. All write under out/."""

import json
import shlex

import numpy as np
from networks import perceptron

TPU, MESH, N1 = "--chip tpu-v3-core", "--chip wormhole-n150", "--chip catalyst-n1"
VIEWS = "--csv out/a.csv --trace out/a.json --report out/a.html"
MODEL = "open.onnx --input x.npy"
GRID = "--vary cores=0..2 --vary dim.batch=1,9"

COMMANDS = {
    name: shlex.split(line)
    for name, line in {
        "sim": f"sim {MODEL} {TPU} {VIEWS} --write-mapping out/a.yaml --what-if",
        "sim language": f"sim config.json {TPU} --prompt 8 --generate 4 {VIEWS}",
        "sim topology": f"sim layers.csv --chip scale.cfg {VIEWS}",
        "sim network": f"sim network.json {N1} {VIEWS}",
        "check": f"check {MODEL} {MESH} --csv out/a.csv",
        "run": "run gemm:130x300x170 --seed 1 --grad a --out out",
        "run chip": f"run {MODEL} {TPU} --out out",
        "run network": f"run network.json {N1} --out out",
        "run vtpu": "run halt.s --chip vtpu --memory x.npy --out out",
        "sweep": f"sweep open.onnx {TPU} {GRID} --csv out/a.csv --report out/a.html",
        "compare": f"compare {MODEL} {TPU} {MESH} --csv out/a.csv --report out/a.html",
        "emit tape": f"compile {MODEL} --emit tape --out out",
        "emit tile": f"compile {MODEL} {TPU} --emit tile --out out",
        "emit tog": f"compile {MODEL} {TPU} --emit tog --out out",
        "emit vtpu": "compile gemm:20x30x40 --chip vtpu --emit vtpu --out out",
        "emit metalium": f"compile gemm:64x64x64 {MESH} --emit metalium --out out",
        "emit n1": f"compile network.json {N1} --emit n1 --out out",
        "asm": "asm halt.s --chip vtpu --hex out/a.hex --listing out/a.lst --binary out/a.bin",
        "scalesim": "scalesim -c scale.cfg -t layers.csv -p out",
        "tenants": "tenants requests.csv --chip tpu-v3 --partitions 1,1 --csv out/a.csv",
        "train": f"train {MODEL} --labels y.npy --checkpoint kept --out out/a.onnx",
        "quantize": f"quantize {MODEL} --out out/a.onnx",
    }.items()
}

CONFIG = {
    "model_type": "llama",
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "vocab_size": 100,
}

SCALE = """[general]
run_name = run
[architecture_presets]
ArrayHeight: 4
ArrayWidth: 4
IfmapSramSzkB: 64
FilterSramSzkB: 64
OfmapSramSzkB: 64
IfmapOffset: 0
FilterOffset: 10000000
OfmapOffset: 20000000
Dataflow: ws
[run_presets]
InterfaceBandwidth: CALC
"""


def write_inputs(folder, name="first"):
    """`name` goes to a layer or a population of each model that has names."""
    _, feed = perceptron(folder / "open.onnx", first_name=name, rows="batch")
    np.save(folder / "x.npy", feed["x"])
    np.save(folder / "y.npy", np.arange(6))
    network = {
        "format": "tilewright-snn-1",
        "steps": 9,
        "populations": [{"name": name, "size": 60}],
        "connections": [
            {"source": name, "target": name, "topology": "fixed_fan_out", "fan_out": 2}
        ],
        "stimulus": [{"step": 0, "until": 9, "every": 4, "population": name, "current": 1100}],
    }
    cell = '"' + name.replace('"', '""') + '"'
    texts = {
        "network.json": json.dumps(network),
        "config.json": json.dumps(CONFIG),
        "scale.cfg": SCALE,
        "layers.csv": f"Layer,H,W,R,S,C,M,Stride,\n{cell},8,8,3,3,2,5,1,\nb,6,6,1,1,5,3,1,\n",
        "requests.csv": f"model,name,partition\ngemm:64x64x64,{cell},0\ngemm:32x64x64,b,1\n",
        "halt.s": "NOP\nHALT\n",
    }
    for file, text in texts.items():
        (folder / file).write_text(text)
