"""NIR files of our own, written as the nir package writes them."""

import h5py
import numpy as np


def add(graph, name, kind, **fields):
    node = graph.create_group(f"nodes/{name}")
    node["type"] = kind
    for field, value in fields.items():
        node[field] = value
    return node


def connect(graph, *edges):
    del graph["edges"]
    graph["edges"] = np.array(edges, dtype=h5py.string_dtype())


def save(path, change):
    """An Input of one element, called "in", and whatever `change` adds."""
    with h5py.File(path, "w") as file:
        graph = file.create_group("node")
        graph["type"], graph["edges"] = "NIRGraph", []
        add(graph, "in", "Input", shape=[1])
        change(graph)
    return path


def save_node(path, kind, **fields):
    def change(graph):
        add(graph, "cell", kind, **fields)
        connect(graph, ("in", "cell"))

    return save(path, change)


def sound_bytes(folder):
    return save_node(
        folder / "sound.nir", "LIF", tau=4.0, r=1.0, v_leak=0.0, v_threshold=1.0
    ).read_bytes()


def with_first_string_of(sound, size):
    """HDF5 1.10 believes the size of each object in a file's heap of strings."""
    at = sound.index(b"GCOL") + 24
    return sound[:at] + size.to_bytes(8, "little") + sound[at + 8 :]


# A step of 16 bytes of header and this size leads HDF5 back to the same object.
HANGS = 2**64 - 16
# HDF5 copies this many bytes out of the heap.
CRASHES = 2**28
