"""Blocks on their way from one place to others, as tasks of a graph."""

import math
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

import numpy as np

from mixfield.arrays import Stored
from mixfield.devices.device import Call
from mixfield.devices.precision import Precision
from mixfield.linalg.grid import Place
from mixfield.linalg.tasks import Keys, TaskGraph
from mixfield.linalg.team import Team

MAILBOXES = 6
"""A rank has at most this many blocks in flight, each coming from one rank or going to two."""


@dataclass(frozen=True)
class Parcel:
    """A column-major block, which every rank describes. Only its own rank has `data` and `reads`."""

    origin: Place
    shape: tuple[int, int]
    precision: Precision
    name: tuple[int, ...]
    data: Stored | None = None
    reads: Keys = ()

    @property
    def size(self) -> int:
        return math.prod(self.shape) * self.precision.itemsize

    def within(self, memory: Stored) -> Stored:
        dtype = np.float64 if self.precision is Precision.DOUBLE else np.float32
        return memory[: self.size].view(dtype).reshape(self.shape[::-1]).T


@dataclass(frozen=True)
class Delivery:
    """What a place does with a parcel, which is gone afterwards."""

    calls: list[Call]
    writes: Keys
    reads: Keys = ()


class Exchange:
    """Every rank must send the same parcels in the same order.

    A parcel goes once to each rank that needs it, down a binary tree. A rank that has abandoned the run
    sends empty messages, and so tells the others to abandon theirs.

    Attributes:
        traffic: The bytes and the messages that this rank has sent.
    """

    def __init__(self, graph: TaskGraph, team: Team, largest: int) -> None:
        self.traffic = np.zeros(2, np.int64)
        self._graph, self._team, self._largest = graph, team, largest
        self._mailboxes: list[Stored] = []
        self._device_buffers: dict[Place, Stored] = {}
        self._parcels = 0
        self._messages: Counter[tuple[int, int]] = Counter()

    def send(
        self, parcel: Parcel, to: Collection[Place], deliver: Callable[[Place, Stored], Delivery]
    ) -> None:
        team, data, reads = self._team, parcel.data, parcel.reads
        tree = team.grid.tree(parcel.origin, to)
        if team.ranks.rank not in tree:
            return
        if len(tree) > 1:
            key, mailbox = self._relay(parcel, tree)
            if data is None:
                data, reads = parcel.within(mailbox), [key]
        assert data is not None
        for place in sorted(team.devices.keys() & set(to) - {parcel.origin}):
            arrived, calls = self._to_device(parcel, data, place)
            delivery = deliver(place, arrived)
            self._graph.add(
                calls + delivery.calls,
                reads=[*reads, *delivery.reads],
                writes=delivery.writes,
                critical=True,
                lane=team.lane(place, critical=True),
                label=("unpack", *parcel.name),
            )

    def _to_device(self, parcel: Parcel, data: Stored, place: Place) -> tuple[Stored, list[Call]]:
        """A device's deliveries share one lane, so they can share one buffer too."""
        if self._team.on_host:
            return data, []
        device = self._team.devices[place]
        if place not in self._device_buffers:
            self._device_buffers[place] = device.zeros((self._largest,), np.uint8)
        arrived = parcel.within(self._device_buffers[place])
        return arrived, [device.copy(data, arrived)]

    def _relay(self, parcel: Parcel, tree: list[int]) -> tuple[tuple[str, int], Stored]:
        """Fill a mailbox, from this rank's own data or its parent's message, and send it to its children."""
        graph, team, me = self._graph, self._team, self._team.ranks.rank
        if len(self._mailboxes) < MAILBOXES:
            self._mailboxes.append(team.device.mailbox(self._largest))
        key = ("mailbox", self._parcels % MAILBOXES)
        self._parcels += 1
        mailbox, position = self._mailboxes[key[1]][: parcel.size], tree.index(me)
        if parcel.data is not None:
            pack = team.devices[parcel.origin].copy(parcel.data, parcel.within(mailbox))
            lane = team.lane(parcel.origin, critical=True)
            graph.add(
                [pack],
                reads=parcel.reads,
                writes=[key],
                critical=True,
                lane=lane,
                label=("pack", *parcel.name),
            )
        else:
            parent = tree[(position - 1) // 2]
            receive = partial(
                team.ranks.receive, mailbox, parent, self._number(parent, me), graph.abandoned.set
            )
            graph.add_transfer(receive, ("receive", *parcel.name), writes=[key])
        for child in tree[2 * position + 1 : 2 * position + 3]:
            post = partial(_post, team, graph.abandoned.is_set, self.traffic, mailbox, child)
            graph.add_transfer(partial(post, self._number(me, child)), ("send", *parcel.name), reads=[key])
        return key, mailbox

    def _number(self, sender: int, receiver: int) -> int:
        self._messages[sender, receiver] += 1
        return self._messages[sender, receiver]


def _post(
    team: Team, abandoned: Callable[[], bool], traffic: Stored, mailbox: Stored, rank: int, number: int
) -> Callable[[], bool]:
    message = np.empty(0, np.uint8) if abandoned() else mailbox
    traffic += (message.nbytes, 1)
    return team.ranks.send(message, rank, number)
