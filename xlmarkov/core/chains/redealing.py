"""Schemes that draw a data set move by move, so that their cost does not grow with the table.

A move is a card: the number of a cell of the null, whose chance is `chances[card]`.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from xlmarkov.core.arrays import Array, Flags, Floats, Ints, floats, ints
from xlmarkov.core.backend.compiling import inlined, kernel
from xlmarkov.core.chains.counting import Counts, Sequences, find_rows, histories_of, rank
from xlmarkov.core.sampling import Sampler, draw, sampler

_MOST_TRADES = 1_000_000


class Scorer(NamedTuple):
    chances: Floats
    entropies: Floats
    """n log n, for every count up to the number of moves."""
    tally: Array
    """Scratch space for each card, which is left at 0."""

    @classmethod
    def of(cls, chances: Floats, moves: int) -> "Scorer":
        counts = np.arange(moves + 1.0)
        return cls(chances, scipy.special.xlogy(counts, counts), np.empty(0, np.int32))

    def fresh(self) -> "Scorer":
        return self._replace(tally=np.zeros(len(self.chances), np.int32))


@inlined
def _score(scorer: Scorer, cards: Array, bounds: Ints, loglik: float, result: Floats) -> None:
    """G2 and X2 of cards that lie row by row. `loglik` is theirs under the null."""
    chances, entropies, tally = scorer
    ratio = pearson = 0.0
    for row in range(len(bounds) - 1):
        start, stop = np.uint64(bounds[row]), np.uint64(bounds[row + 1])
        if start < stop:
            for move in range(start, stop):
                tally[cards[move]] += 1
            entropy = squares = 0.0
            for move in range(start, stop):
                count, tally[cards[move]] = tally[cards[move]], 0
                entropy += entropies[np.uint64(count)]
                squares += float(count) * count / chances[cards[move]]
            ratio += entropy - entropies[stop - start]
            pearson += squares / (stop - start)
    result[0], result[1] = 2 * (ratio - loglik), pearson - len(cards)


@inlined
def _sort_by_row(rows: Array, cards: Array, bounds: Ints, ordered: Array) -> None:
    bounds[:] = 0
    for row in rows:
        bounds[row] += 1
    for row in range(1, len(bounds)):
        bounds[row] += bounds[row - 1]
    for move in range(len(rows)):
        bounds[rows[move]] -= 1
        ordered[np.uint64(bounds[rows[move]])] = cards[move]


@inlined
def _shuffle(items: Array, start: int, stop: int, rng: np.random.Generator) -> None:
    for place in range(start, stop - 1):
        here, other = np.uint64(place), np.uint64(place + int(rng.random() * (stop - place)))
        items[here], items[other] = items[other], items[here]


def _bounds(sizes: Array) -> Ints:
    return ints(np.append(0, np.cumsum(sizes)))


def _filled(table: Floats) -> tuple[Ints, Ints, Ints]:
    """The row, column and count of each cell that is not empty."""
    cells = np.flatnonzero(table.ravel() > 0)
    return cells // table.shape[1], cells % table.shape[1], ints(np.ceil(table.ravel()[cells]))


@dataclass(frozen=True)
class Deck:
    """The observed moves in a stack for each pool. Within a stack they lie row by row."""

    cards: Array
    stacks: Ints
    rows: Ints
    """The bounds of the rows, as `stacks` holds those of the pools."""
    pools: Ints
    ends: Ints
    """Each card's pool and next state."""
    scorer: Scorer
    loglik: float

    @classmethod
    def of(cls, counts: Counts, pools: Ints) -> "Deck":
        rows, ends, times = _filled(counts.table)
        by_pool = np.argsort(pools[rows], kind="stable")
        rows, ends, times = rows[by_pool], ends[by_pool], times[by_pool]
        keys, card = rank(pools[rows] * counts.size + ends)
        owners, copies = keys // counts.size, np.bincount(card, times)
        heights = np.bincount(owners, copies, pools.max() + 1)
        chances = copies / heights[owners]
        return cls(
            np.repeat(card.astype(np.uint32), times),
            _bounds(heights),
            _bounds(times)[np.flatnonzero(np.diff(rows, prepend=-1, append=-1))],
            owners,
            keys % counts.size,
            Scorer.of(chances, int(times.sum())),
            float(copies @ np.log(chances)),
        )


@dataclass(frozen=True)
class Deals:
    """The next states are dealt out again among the rows of each pool, which keeps all totals."""

    deck: Deck

    @property
    def work(self) -> float:
        return 0.45 * len(self.deck.cards) + len(self.deck.rows)

    def statistics(self, replicates: int, rng: np.random.Generator) -> Floats:
        deck, result = self.deck, np.empty((replicates, 2))
        _deal(
            deck.scorer.fresh(), deck.cards.copy(), deck.stacks, deck.rows, deck.loglik, rng, result
        )
        return result


@kernel
def _deal(
    scorer: Scorer,
    cards: Array,
    stacks: Ints,
    rows: Ints,
    loglik: float,
    rng: np.random.Generator,
    results: Floats,
) -> None:
    for result in results:
        for pool in range(len(stacks) - 1):
            _shuffle(cards, stacks[pool], stacks[pool + 1], rng)
        _score(scorer, cards, rows, loglik, result)


class Route(NamedTuple):
    """Where paths start and how long they run, and the row that each of their moves falls in."""

    starts: Ints
    moves: Ints
    """The bounds of the paths, among all moves."""
    longest: Ints
    stops: Ints
    """How many paths end in each pool."""
    absorbing: Flags
    """The pools that end a path, whatever its length."""
    leads: Ints
    """The pool that each card leads to."""
    offsets: Ints
    """With groups: each move's row, less its pool. Otherwise empty."""
    openings: Ints
    following: Ints
    """Without groups: the row that opens each path, and the row that follows each card."""
    rows: int


@dataclass(frozen=True)
class Walks:
    """Paths are walked again, each move taking the next card from the shuffled stack of its pool.

    Unlike dealing, this respects that a move leaves the state that the last one entered. For one
    path, all paths with its start and its counts under the null are equally likely, so the test is
    exact. Several paths may empty a stack, whose cards are then drawn again with replacement. The
    null is not fitted afresh to those, which errs on the safe side.
    """

    deck: Deck
    route: Route

    @classmethod
    def of_one_path(cls, counts: Counts, sequences: Sequences) -> "Walks":
        """For a null whose order is one less than that of the counts."""
        suffixes, pools = counts.suffixes(counts.order - 1)
        deck, row = Deck.of(counts, pools), histories_of(sequences, counts.order)[1]
        first, last = _stretches(sequences.moves(row))
        following = find_rows(counts.histories, np.column_stack([suffixes[deck.pools], deck.ends]))
        route = Route(
            pools[row[first]],
            *_lengths(deck, last - first, pools[row[last]], can_absorb=False),
            pools[following],
            np.empty(0, np.int64),
            row[first],
            following,
            len(pools),
        )
        return cls(deck, route)

    @classmethod
    def of_groups(cls, counts: Counts, sequences: Sequences, groups: Ints) -> "Walks":
        """For one matrix in all groups. `counts` has a row for each group and state."""
        deck, moves = Deck.of(counts, counts.histories[:, 1]), sequences.moves() & (groups >= 0)
        first, last = _stretches(moves)
        changes = np.flatnonzero(np.diff(groups[moves])) + 1
        whole = bool(np.isin(changes, _bounds(last - first)).all())
        unused = np.empty(0, np.int64)
        route = Route(
            sequences.codes[first],
            *_lengths(deck, last - first, sequences.codes[last], can_absorb=whole),
            deck.ends,
            ints(groups[moves] * counts.size),
            unused,
            unused,
            len(counts.table),
        )
        return cls(deck, route)

    @property
    def work(self) -> float:
        return 1.6 * len(self.deck.cards) + 2 * len(self.deck.stacks) + 0.3 * self.route.rows

    def statistics(self, replicates: int, rng: np.random.Generator) -> Floats:
        deck, result = self.deck, np.empty((replicates, 2))
        scorer, cards = deck.scorer.fresh(), deck.cards.copy()
        _walk(scorer, cards, deck.stacks, self.route, rng, result)
        return result


def _stretches(moves: Flags) -> tuple[Ints, Ints]:
    """The first and last step of each unbroken run of moves."""
    edges = np.flatnonzero(np.diff(moves, prepend=False))
    return edges[::2], edges[1::2]


def _lengths(
    deck: Deck, lengths: Ints, ends: Ints, can_absorb: bool
) -> tuple[Ints, Ints, Ints, Flags]:
    """A route's `moves`, `longest`, `stops` and `absorbing`.

    Where several paths stop in a pool that none leaves, their lengths are outcomes, not a design.
    """
    stops = np.bincount(ends, minlength=len(deck.stacks) - 1)
    absorbing = can_absorb & (np.diff(deck.stacks) == 0) & (stops >= 3)
    return _bounds(lengths), np.where(absorbing[ends], lengths.max(), lengths), stops, absorbing


@kernel
def _stack(cards: Array, stacks: Ints, leads: Ints, stops: Ints, rng: np.random.Generator) -> None:
    """Shuffle the stacks so that their last cards lead towards an end (Wilson's algorithm).

    By the BEST theorem, one path then uses every card. The search is cut short on the rare chains
    where it would take far longer than the walk, which may then leave cards over.
    """
    pools = len(stops)
    settled, last = stacks[1:] == stacks[:-1], stacks[1:].copy()
    if stops.sum() == 1:
        settled[stops.argmax()] = True
    patience = 4 * len(cards) + 2000
    for origin in range(pools):
        pool = origin
        while not settled[pool] and patience:
            height, patience = stacks[pool + 1] - stacks[pool], patience - 1
            last[pool] = stacks[pool] + min(int(rng.random() * (height + stops[pool])), height)
            if last[pool] == stacks[pool + 1]:
                break
            pool = leads[cards[last[pool]]]
        pool = origin
        while not settled[pool]:
            settled[pool] = True
            if last[pool] < stacks[pool + 1]:
                pool = leads[cards[last[pool]]]
    for pool in range(pools):
        stop = stacks[pool + 1]
        if last[pool] < stop:
            stop -= 1
            cards[stop], cards[last[pool]] = cards[last[pool]], cards[stop]
        _shuffle(cards, stacks[pool], stop, rng)


@kernel
def _walk(
    scorer: Scorer,
    cards: Array,
    stacks: Ints,
    route: Route,
    rng: np.random.Generator,
    results: Floats,
) -> None:
    starts, moves, longest, stops, absorbing, leads, offsets, openings, following, height = route
    total, grouped, logs = len(cards), len(offsets) > 0, np.log(scorer.chances)
    rows, taken, ordered = np.empty_like(cards), np.empty_like(cards), np.empty_like(cards)
    paths, bounds = np.arange(len(starts)), np.empty(height + 1, np.int64)
    for result in results:
        _stack(cards, stacks, leads, stops, rng)
        _shuffle(paths, 0, len(paths), rng)
        tops, move, turn, loglik = stacks[:-1].copy(), 0, 0, 0.0
        while move < total:
            path, turn = paths[turn % len(paths)], turn + 1
            pool, row = starts[path], 0 if grouped else openings[path]
            first, last = moves[path], moves[path + 1] - 1
            for step in range(min(longest[path], total - move)):
                if stacks[pool] == stacks[pool + 1]:
                    if absorbing[pool]:
                        break
                    # The data never left this pool. Starting afresh keeps the sample's size.
                    other = int(rng.random() * len(starts))
                    pool, row = starts[other], 0 if grouped else openings[other]
                place, bottom = tops[pool], stacks[pool + 1]
                tops[pool] += 1
                if place >= bottom:
                    place = stacks[pool] + int(rng.random() * (bottom - stacks[pool]))
                card = cards[np.uint64(place)]
                rows[move] = offsets[min(first + step, last)] + pool if grouped else row
                taken[move], pool, move, loglik = card, leads[card], move + 1, loglik + logs[card]
                row = 0 if grouped else following[card]
        _sort_by_row(rows, taken, bounds, ordered)
        _score(scorer, ordered, bounds, loglik, result)


@dataclass(frozen=True)
class Trades:
    """Next states are passed round among moves, wherever no forbidden move results.

    Every replicate sets out from one hub, which was reached from the data by trading backwards.
    That keeps the test exact however slowly the trades mix (Besag and Clifford's parallel method).
    """

    rows: Array
    hub: Array
    bounds: Ints
    allowed: Array
    """A bit for each cell, which keeps a large table in the processor's cache."""
    sweeps: int
    size: int
    scorer: Scorer
    loglik: float

    @classmethod
    def of(cls, counts: Counts, expected: Floats, allowed: Flags, seed: int) -> "Trades":
        rows, ends, times = _filled(counts.table)
        totals, moves = np.bincount(rows, times, len(allowed)), int(times.sum())
        chances = (expected / totals[:, None]).ravel()
        loglik = float(times @ np.log(chances[rows * counts.size + ends]))
        origins, hub = (np.repeat(each.astype(np.uint32), times) for each in (rows, ends))
        # The number of sweeps may depend on the margins, but not on how the moves are paired.
        columns = np.bincount(ends, times, counts.size)
        accepted = (np.einsum("i,ij,j", totals, allowed, columns) / moves**2) ** 2
        sweeps = int(np.clip(np.ceil(np.log(0.05) / np.log1p(-0.99 * accepted)), 1, 20))
        sweeps = round(sweeps * (1 + 2000 / counts.size**4))  # Of few states, most trades are idle.
        sweeps = min(sweeps, max(_MOST_TRADES // moves, 1))
        bits = np.packbits(allowed, axis=1, bitorder="little")
        _trade(origins, hub, bits, sweeps, True, np.random.default_rng(seed))
        scorer = Scorer.of(chances, moves)
        return cls(origins, hub, _bounds(totals), bits, sweeps, counts.size, scorer, loglik)

    @property
    def work(self) -> float:
        return (1.2 * self.sweeps + 0.6) * len(self.rows)

    def statistics(self, replicates: int, rng: np.random.Generator) -> Floats:
        result = np.empty((replicates, 2))
        design = (self.rows, self.hub, self.bounds, self.allowed, self.sweeps, self.size)
        _trade_from_hub(self.scorer.fresh(), *design, self.loglik, rng, result)
        return result


@inlined
def _has(bits: Array, row: int, column: int) -> bool:
    return bool(bits[row, column >> 3] >> (column & 7) & 1)


@kernel
def _trade(
    rows: Array, ends: Array, allowed: Array, sweeps: int, backward: bool, rng: np.random.Generator
) -> None:
    """Some tables can be reached only by a trade among three moves, so a quarter are such."""
    moves = len(rows)
    for _ in range(sweeps):
        for turn in range(moves):
            a, scaled = moves - 1 - turn if backward else turn, rng.random() * moves
            b = int(scaled)
            c = b if scaled - b < 0.75 else int(rng.random() * moves)
            if a in (b, c) or not _has(allowed, rows[a], ends[b]):
                continue
            if not _has(allowed, rows[c], ends[a]):
                continue
            if b == c:
                ends[a], ends[b] = ends[b], ends[a]
            elif _has(allowed, rows[b], ends[c]):
                ends[a], ends[b], ends[c] = ends[b], ends[c], ends[a]


@kernel
def _trade_from_hub(
    scorer: Scorer,
    rows: Array,
    hub: Array,
    bounds: Ints,
    allowed: Array,
    sweeps: int,
    size: int,
    loglik: float,
    rng: np.random.Generator,
    results: Floats,
) -> None:
    for result in results:
        cards = hub.copy()
        _trade(rows, cards, allowed, sweeps, False, rng)
        for move in range(len(cards)):
            cards[move] += rows[move] * size
        _score(scorer, cards, bounds, loglik, result)


@dataclass(frozen=True)
class Draws:
    """Moves are drawn from a given matrix, in runs with the given first rows and lengths."""

    table: Sampler
    known: Flags
    starts: Ints
    lengths: Ints
    chained: bool
    """Whether a run is a path, whose row is its history as a number in base `size`."""
    scorer: Scorer

    @classmethod
    def of(cls, laws: Floats, starts: Ints, lengths: Ints, chained: bool) -> "Draws":
        scorer = Scorer.of(floats(laws).ravel(), int(lengths.sum()))
        known = ~np.isnan(laws[:, 0])
        return cls(sampler(laws), known, ints(starts), ints(lengths), chained, scorer)

    @property
    def work(self) -> float:
        cache_misses = 4.0 * (self.table.cuts.size > 200_000)
        return (2 + cache_misses) * float(self.lengths.sum()) + 0.3 * len(self.known)

    def statistics(self, replicates: int, rng: np.random.Generator) -> Floats:
        result = np.empty((replicates, 2))
        design = (self.table, self.known, self.starts, self.lengths, self.chained)
        _draw(self.scorer.fresh(), *design, rng, result)
        return result


@kernel
def _draw(
    scorer: Scorer,
    table: Sampler,
    known: Flags,
    starts: Ints,
    lengths: Ints,
    chained: bool,
    rng: np.random.Generator,
    results: Floats,
) -> None:
    height, size = table.cuts.shape
    rows, cards, ordered = np.empty((3, lengths.sum()), np.uint32)
    bounds = np.empty(height + 1, np.int64)
    for result in results:
        move = 0
        for run, length in enumerate(lengths):
            row = starts[run]
            for _ in range(length):
                if not known[row]:
                    row = starts[int(rng.random() * len(starts))]
                state = draw(table, row, rng.random())
                rows[move], cards[move] = row, row * size + state
                if chained:
                    row = state if height == size else (row * size + state) % height
                move += 1
        loglik = 0.0
        for card in cards:
            loglik += np.log(scorer.chances[card])
        _sort_by_row(rows, cards, bounds, ordered)
        _score(scorer, ordered, bounds, loglik, result)
