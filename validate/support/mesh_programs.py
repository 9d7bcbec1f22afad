"""Tile programs that repeat Tenstorrent's measurements of its networks and DRAM."""

from collections import Counter, defaultdict
from typing import NamedTuple

Row = dict[str, str]
Node = tuple[int, int]

STREAM_OF_NOC = {"0": "load", "1": "store"}
# Wormhole's mesh, as chips/wormhole-n150.yaml has it.
WIDTH, HEIGHT = 10, 12
COLUMNS, ROWS = (1, 2, 3, 4, 6, 7, 8, 9), (1, 2, 3, 4, 5, 7, 8, 9)
BANKS = [(0, y) for y in (11, 1, 5, 7)] + [(5, y) for y in (1, 11, 2, 9, 8, 3, 5, 7)]
SHARD, PAGE = 64 * 1024, 2048  # bytes on each core, and in each recorded read of DRAM


class Program(NamedTuple):
    buffers: list[str]
    grid: Node
    body: list[str]

    def text(self) -> str:
        stage = f"stage grid {self.grid[0]} {self.grid[1]} {{"
        return "\n".join(["tile 1", *self.buffers, stage, *self.body, "}"])


def on_core(x: int, y: int, statements: list[str]) -> str:
    return f"if x == {x} and y == {y} {{ {' '.join(statements)} }}"


def transfers(row: Row) -> Program:
    """One core's copies, and then a fence. No two may write one element, so small ones step
    through the target; the largest would overrun a real L1, which the caller enlarges."""
    count, size = int(row["transfers"]), int(row["bytes_each"])
    stream, total = STREAM_OF_NOC[row["noc"]], count * size
    source = int(row["src_x"]), int(row["src_y"])
    near, far, to = f"near[i * {size}; {size}:1]", f"far[i * {size}; {size}:1]", ""
    buffers, grid = [f"buffer near state scratchpad @0 uint8[{total}]"], (1, 1)
    if row["memory"] != "L1":
        bank = " bank 0" if row["memory"] == "DRAM_bank0" else ""
        buffers.append(f"buffer far state dram @0 uint8[{total}]{bank}")
    else:
        x0, y0, x1, y1 = (int(row[f"dst_{key}"]) for key in ("x0", "y0", "x1", "y1"))
        grid = max(x1, source[0]) + 1, max(y1, source[1]) + 1
        if row["op"] == "read":
            shard = -(-total // 1024) * 1024
            far = f"far[{(y0 * grid[0] + x0) * shard} + i * {size}; {size}:1]"
            layout = f"tiled 32 shards {shard // 32} 32 across {grid[0]}"
            elements = shard * grid[0] * grid[1]
            buffers.append(f"buffer far state shared @{total} uint8[{elements}] {layout}")
        else:
            buffers.append(f"buffer far state scratchpad @{total} uint8[{total}]")
            to = f" to ({x0}, {y0}) .. ({x1}, {y1})"
    copy = f"{near} = {far}" if row["op"] == "read" else f"{far} = {near}{to}"
    loop = f"for i in {count} {{ {stream}: copy {copy} }}"
    return Program(buffers, grid, [on_core(*source, [loop, f"{stream}: fence"])])


def route(noc: str, start: Node, end: Node) -> list[tuple[Node, int]]:
    at, links = list(start), []
    for axis in (0, 1) if noc == "0" else (1, 0):
        while at[axis] != end[axis]:
            links.append(((at[0], at[1]), axis))
            at[axis] = (at[axis] + (1 if noc == "0" else -1)) % (WIDTH, HEIGHT)[axis]
    return links


def pair_with_banks(row: Row) -> dict[Node, int]:
    """Gives each bank its cores so that few links carry the data of two banks."""

    def links(core: Node, bank: int) -> list[tuple[Node, int]]:
        ends = BANKS[bank], (COLUMNS[core[0]], ROWS[core[1]])
        return route(row["noc"], *(ends if row["op"] == "read" else ends[::-1]))

    def overlap(pairs: dict[Node, int]) -> int:
        load = Counter(link for core, bank in pairs.items() for link in links(core, bank))
        each = int(row["cores"]) // len(BANKS)
        return sum(100 * max(0, flows - each) + 1 for flows in load.values())

    cores = [(x, y) for y in range(len(ROWS)) for x in range(len(COLUMNS))]
    pairs: dict[Node, int] = {}
    for turn in range(int(row["cores"])):
        bank = turn % len(BANKS)
        free = [core for core in cores if core not in pairs]
        pairs[min(free, key=lambda core: overlap(pairs | {core: bank}))] = bank
    return pairs


def bank_traffic(row: Row) -> Program:
    size, stream = int(row["bytes_per_core"]), STREAM_OF_NOC[row["noc"]]
    buffers, body = [f"buffer near state scratchpad @0 uint8[{size}]"], []
    for index, (core, bank) in enumerate(pair_with_banks(row).items()):
        buffers.append(f"buffer far{index} state dram @{index * size} uint8[{size}] bank {bank}")
        ends = [f"near[0; {size}:1]", f"far{index}[0; {size}:1]"]
        copy = " = ".join(ends if row["op"] == "read" else ends[::-1])
        body.append(on_core(*core, [f"{stream}: copy {copy}", f"{stream}: fence"]))
    return Program(buffers, (len(COLUMNS), len(ROWS)), body)


def replay(events: list[Row]) -> Program:
    """Each engine's reads and barriers in their recorded order, without their times. The DRAM reads
    before a barrier are in flight together, so they are one copy from an interleaved buffer."""
    cores = len(COLUMNS) * len(ROWS)
    layout = f"tiled 32 shards {SHARD // 32} 32 across {len(COLUMNS)}"
    buffers = [
        f"buffer near state scratchpad @{SHARD} uint8[{1 << 20}]",
        f"buffer l1 state shared @0 uint8[{cores * SHARD}] {layout}",
        f"buffer pages state dram @0 uint8[{1 << 22}]",
    ]
    statements: dict[Node, list[str]] = defaultdict(list)
    filled: Counter[Node] = Counter()
    pages: Counter[tuple[Node, str]] = Counter()

    def copy(core: Node, stream: str, far: str, count: int, size: int) -> None:
        near = f"near[{filled[core]}; {count}:{size}, {size}:1]"
        statements[core].append(f"{stream}: copy {near} = {far}; {count}:{2 * size}, {size}:1]")
        filled[core] += count * size

    for event in events:
        core = COLUMNS.index(int(event["x"])), ROWS.index(int(event["y"]))
        stream = "load" if event["engine"] == "1" else "store"
        if event["event"] == "wait":
            if count := pages.pop((core, stream), 0):
                copy(core, stream, "pages[0", count, PAGE)
            statements[core].append(f"{stream}: fence")
        elif event["event"] == "read":
            x, y = int(event["from_x"]), int(event["from_y"])
            if (x, y) in BANKS:
                pages[core, stream] += 1
            else:
                shard = ROWS.index(y) * len(COLUMNS) + COLUMNS.index(x)
                copy(core, stream, f"l1[{shard * SHARD}", 1, int(event["bytes"]))
    body = [on_core(*core, lines) for core, lines in statements.items()]
    return Program(buffers, (len(COLUMNS), len(ROWS)), body)
