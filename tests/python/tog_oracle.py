"""A second TOG simulator that expands everything and moves every request, tick by tick."""

import itertools
from collections import Counter, deque
from types import SimpleNamespace as Record

import numpy as np
from tog_graphs import ACCUMULATION, INNER, OUTER

MASKS = {
    16: [0xF59, 0x11EB, 0x3D6, 0x7AC],
    32: [0x3E69, 0x7CD2, 0x47CD, 0xF9A, 0x1F34],
    64: [0x79461, 0xBCA3, 0x17946, 0x2F28C, 0x5E518, 0x3CA30],
}


class Item:
    """An instruction or a tile."""

    def __init__(self, **fields):
        self.children, self.parents = [], 0
        vars(self).update(fields)

    def precedes(self, other):
        self.children.append(other)
        other.parents += 1


def values_of(node):
    return range(node.fields["start"], node.fields["end"], node.fields["stride"])


class Expander:
    def __init__(self, attributes, config, edge):
        self.attributes, self.config, self.edge, self.keys = attributes, config, edge, set()

    def partition(self, node, scope):
        strides = self.attributes.get("address_numa_stride", {}).get(node.fields["base_addr"])
        place = unit = 0
        outer = [scope[name] for name in node.fields["loop_idx_list"] if name in scope]
        outer = [loop for loop in outer if loop.loop_type == OUTER]
        for loop, stride in zip(outer, strides or [], strict=False):
            size = (loop.end - loop.start) // (loop.stride if node.op == "store_node" else 1)
            place, unit = place * size + loop.value // loop.stride, unit * size + stride
        return place // unit if strides else 0

    def channels(self, node, scope):
        f, partitions = node.fields, self.config.get("dram_num_partitions", 1)
        moves = zip(f["loop_idx_list"], f["loop_stride_list"], strict=True)
        places = np.array(sum((scope[v].value if v in scope else int(v[1:])) * s for v, s in moves))
        for size, stride in zip(f["tile_size"], f["tile_stride"], strict=True):
            places = places[..., None] + np.arange(size) * stride
        places = self.attributes["address_info"][f["base_addr"]] + places * f["element_size"]
        each = self.config["dram_channels"] // partitions
        first, masks = each * (self.partition(node, scope) % partitions), MASKS[max(each, 16)]
        return deque(
            first + sum((b & mask).bit_count() % 2 << i for i, mask in enumerate(masks)) % each
            for b in np.unique(places // self.config["dram_req_size_byte"]).tolist()
        )

    def key(self, node, scope):
        f = node.fields

        def kind(name):
            return scope[name].loop_type if name in scope else None

        if node.op == "load_node":
            names = f["loop_idx_list"]
            names = names[: len(names) - sum(kind(name) == INNER for name in names)]
            strides = f["tag_stride_list"]
            terms = [
                scope[v].value // min(scope[v].stride, self.edge) if v in scope else 0
                for v in f["tag_idx_list"]
            ]
        else:
            names, strides = f["tag_idx_list"], [s for s in f["tag_stride_list"] if s != -1]
            terms = [
                scope[v].value // divider if v in scope else 0
                for v, divider in zip(names, f["tag_divider_list"], strict=True)
                if kind(v) != ACCUMULATION
            ]
        sums = tuple(scope[v].value for v in names if kind(v) == ACCUMULATION) or (0,)
        return f["base_addr"], sums, sum(t * s for t, s in zip(terms, strides, strict=False))

    def instruction(self, node, scope, tile):
        made = Item(op=node.op, fields=node.fields, key=None)
        if node.op in ("load_node", "memory_wait_node"):
            made.key = self.key(node, scope)
        if node.op == "load_node":
            if made.key in self.keys:
                return None
            self.keys.add(made.key)
            tile.weight += int(np.prod(node.fields["tile_size"])) * node.fields["element_size"]
        if node.op in ("load_node", "store_node"):
            made.requests = self.channels(node, scope)
        tile.work.append(made)
        return made

    def body(self, nodes, scope):
        tiles, piece = [Item(work=[], weight=0)], []
        for node in nodes:
            current = tiles[-1]
            if node.op != "loop_index_node":
                made = self.instruction(node, scope, current)
                for back in node.after:
                    if made and back <= len(piece) and piece[-back]:
                        piece[-back].precedes(made)
                piece.append(made)
                continue
            anchor, fresh, piece = current.work[-1:], Item(work=[], weight=0), []
            for value in values_of(node):
                name = node.fields["loop_idx"]
                trip = self.body(node.body, scope | {name: Record(value=value, **node.fields)})
                if node.fields["loop_type"] == INNER:
                    unrolled = [made for tile in trip for made in tile.work]
                    current.work += unrolled
                    for before, made in itertools.product(anchor, unrolled):
                        before.precedes(made)
                else:
                    current.precedes(trip[0])
                    trip[-1].precedes(fresh)
                    tiles += trip
            current.precedes(fresh)
            tiles.append(fresh)
        return tiles

    def subgraphs(self, node, scope):
        for value in values_of(node):
            inner = scope | {node.fields["loop_idx"]: Record(value=value, **node.fields)}
            if node.body[0].fields.get("loop_type") == OUTER:
                yield from self.subgraphs(node.body[0], inner)
            else:
                self.keys = set()
                tiles = self.body(node.body, inner)
                yield Record(ready=tiles[:1], left=len(tiles), done=set(), waiting={})


def complete(made):
    made.tile.left -= 1
    for child in made.children:
        child.parents -= 1
        if not child.parents:
            made.tile.ready.append(child)


class Core:
    def __init__(self, arrays, ports, counts):
        self.slots, self.tiles, self.retired = [None, None], [], None
        self.units, self.turn = [deque() for _ in range(1 + arrays)], 0
        self.loads, self.stores, self.out, self.responses = deque(), deque(), deque(), deque()
        self.transfer, self.ports, self.counts = None, ports, counts

    def admit(self, tile, subgraph):
        tile.subgraph, tile.left = subgraph, len(tile.work)
        tile.ready = deque(made for made in tile.work if not made.parents)
        for made in tile.work:
            made.tile = tile
        self.tiles.append(tile)

    def receive(self):
        while self.responses:
            made = self.responses.popleft()
            made.unanswered -= 1
            self.counts["in_flight"] -= 1
            if made.unanswered or made.op == "store_node":
                continue
            if made.fields["is_async"]:
                made.tile.subgraph.done.add(made.key)
            for waiter in made.tile.subgraph.waiting.pop(made.key, []):
                complete(waiter)
            if not made.fields["is_async"]:
                complete(made)

    def generate(self):
        made = self.transfer
        if made and not made.requests:
            if made.op == "store_node" or made.fields["is_async"]:
                complete(made)
            made = None
        if not made and (self.loads or self.stores):
            made = (self.loads or self.stores).popleft()
        for _ in range(min(self.ports, len(made.requests)) if made else 0):
            self.out.append((made.requests.popleft(), made))
        self.transfer = made

    def issue(self, made, now):
        f, subgraph = made.fields, made.tile.subgraph
        if made.op == "compute_node":
            unit = self.units[1 + self.turn % (len(self.units) - 1) if f["compute_type"] else 0]
            self.turn += f["compute_type"] > 0
            last = unit[-1].finish if unit else now
            made.finish = last + f["cycle"] - min(last - now, f["overlapping_cycle"])
            unit.append(made)
            self.counts["comp_gemm" if f["compute_type"] else "comp_vector"] += 1
        elif made.op == "memory_wait_node":
            self.counts["bar"] += 1
            if made.key in subgraph.done:
                complete(made)
            else:
                subgraph.waiting.setdefault(made.key, []).append(made)
        else:
            loads, made.unanswered = made.op == "load_node", len(made.requests)
            (self.loads if loads else self.stores).append(made)
            self.counts["movin" if loads else "movout"] += 1
            self.counts["reads" if loads else "writes"] += made.unanswered
            self.counts["in_flight"] += made.unanswered

    def tick(self, tick):
        for child in self.retired.children if self.retired else []:
            child.parents -= 1
            if not child.parents:
                self.retired.subgraph.ready.append(child)
        self.retired = None
        for unit in self.units:
            while unit and unit[0].finish <= tick:
                complete(unit.popleft())
        self.receive()
        self.generate()
        issuer = next((tile for tile in self.tiles if tile.ready), None)
        if issuer:
            return self.issue(issuer.ready.popleft(), tick + 1)
        self.retired = next((tile for tile in self.tiles if not tile.left), None)
        if self.retired:
            self.tiles.remove(self.retired)


class Network:
    def __init__(self, cores, channels, ports, latency):
        self.cores, self.channels, self.ports, self.latency = cores, channels, ports, latency
        self.first_channel = len(cores) * ports
        self.nodes = self.first_channel + len(channels)
        self.pairs = [{} for _ in range(self.nodes)]
        self.delivered = [deque() for _ in range(self.nodes)]
        self.winner, self.now = [-1] * self.nodes, 0

    def send(self, source, target, made):
        pair = self.pairs[target].setdefault(source, deque())
        pair.append((pair[-1][0] + 1 if pair else self.now + self.latency, made))

    def tick(self):
        for node in range(self.first_channel):
            core = self.cores[node // self.ports]
            if core.out:
                channel, made = core.out.popleft()
                self.send(node, self.first_channel + channel, (node // self.ports, made))
            if self.delivered[node]:
                core.responses.append(self.delivered[node].popleft())
        for number, channel in enumerate(self.channels):
            node = self.first_channel + number
            if self.delivered[node]:
                channel.input.append(self.delivered[node].popleft())
            if channel.replies:
                core, made = channel.replies.popleft()
                self.send(node, core * self.ports + number % self.ports, made)
        for node, pairs in enumerate(self.pairs):
            due = [source for source, pair in pairs.items() if pair[0][0] <= self.now]
            if due:
                source = min(due, key=lambda s, node=node: (s - self.winner[node] - 1) % self.nodes)
                self.winner[node] = source
                self.delivered[node].append(pairs[source].popleft()[1])
                if not pairs[source]:
                    del pairs[source]
        self.now += 1


def dispatch(cores, unbound, pins):
    for slot in range(2):
        for number, core in enumerate(cores):
            subgraph = core.slots[slot]
            if not subgraph or not subgraph.left:
                allowed = [i for i in unbound if pins.get(str(i), number) == number]
                core.slots[slot] = unbound.pop(allowed[0]) if allowed else None
            elif subgraph.ready and len(core.tiles) < 4:
                tile = min(subgraph.ready, key=lambda tile: tile.weight)
                subgraph.ready.remove(tile)
                subgraph.left -= 1
                core.admit(tile, subgraph)
                break


def simulate(top, attributes, config, edge):
    """The counts of instructions, of `reads` and `writes` in requests, and of `cycles`."""
    subgraphs = list(Expander(attributes, config, edge).subgraphs(top, {}))
    unbound, counts = dict(enumerate(subgraphs)), Counter()
    ports, arrays = config["icnt_injection_ports_per_core"], config["num_systolic_array_per_core"]
    cores = [Core(arrays, ports, counts) for _ in range(config["num_cores"])]
    channels = [
        Record(input=deque(), memory=deque(), serving=deque(), replies=deque())
        for _ in range(config["dram_channels"])
    ]
    network = Network(cores, channels, ports, config["icnt_latency_cycles"])
    periods = [10**6 // config[f"{part}_freq_mhz"] for part in ("core", "dram", "icnt")]
    ticks = [0, 0, 0]
    while counts["in_flight"] or any(c.tiles for c in cores) or any(s.left for s in subgraphs):
        clock = min(range(3), key=lambda i: ticks[i] * periods[i])
        if clock == 0:
            dispatch(cores, unbound, attributes.get("subgraph_map", {}))
            for core in cores:
                core.tick(ticks[0])
            for channel in channels:
                if channel.input:
                    channel.memory.append(channel.input.popleft())
        elif clock == 1:
            for channel in channels:
                if channel.memory:
                    due = ticks[1] + config["dram_latency"]
                    channel.serving.append((due, channel.memory.popleft()))
                if channel.serving and channel.serving[0][0] <= ticks[1]:
                    channel.replies.append(channel.serving.popleft()[1])
        else:
            network.tick()
        ticks[clock] += 1
    return counts + Counter(cycles=ticks[0])
