"""The exact conditional test for paths, by random Eulerian trails through the observed moves."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from xlmarkov.core.arrays import Array, Flags, Floats, Ints, ints
from xlmarkov.core.backend.compiling import kernel
from xlmarkov.core.chains.counting import Counts, Sequences, find_rows, histories_of
from xlmarkov.core.significance.monte_carlo import Scheme
from xlmarkov.core.significance.permutation import PooledMoves, shuffle
from xlmarkov.core.significance.scoring import Scorer, bounds_from, score, sort_by_row


class PathDesign(NamedTuple):
    """Where paths start and how long they run, and the row that each of their moves falls in.

    `starts`, `longest` and `openings` are `(paths,)`; `stops` and `absorbing` are `(pools,)`;
    `leads` and `following` are `(cards,)`.
    """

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
    """`(moves,)`: the first row of each move's group."""
    openings: Ints
    following: Ints
    """Within a group: the row that opens each path, and the row that follows each card."""
    rows: int


@dataclass(frozen=True)
class EulerianScheme(Scheme):
    """Paths are walked again, each move taking the next card from the shuffled stack of its pool.

    Unlike permuting, this respects that a move leaves the state that the last one entered. For one
    path, all paths with its start and its counts under the null are equally likely, so the test is
    exact. Several paths may empty a stack, whose cards are then drawn again with replacement. The
    null is not fitted afresh to those, which errs on the safe side.
    """

    deck: PooledMoves
    design: PathDesign

    @classmethod
    def of_one_path(cls, counts: Counts, sequences: Sequences) -> EulerianScheme:
        """For a null whose order is one less than that of the counts."""
        suffixes, pools = counts.suffixes(counts.order - 1)
        deck, row = PooledMoves.of(counts, pools), histories_of(sequences, counts.order)[1]
        first, last = _stretches(sequences.moves(row))
        following = find_rows(counts.histories, np.column_stack([suffixes[deck.pools], deck.ends]))
        design = PathDesign(
            pools[row[first]],
            *_lengths(deck, last - first, pools[row[last]], can_absorb=False),
            pools[following],
            np.zeros(len(deck.cards), np.int64),
            row[first],
            following,
            len(pools),
        )
        return cls(deck, design)

    @classmethod
    def of_groups(cls, counts: Counts, sequences: Sequences, groups: Ints) -> EulerianScheme:
        """For one matrix in all `groups`, `(steps,)`. `counts` has a row per group and state."""
        deck, moves = (
            PooledMoves.of(counts, counts.histories[:, 1]),
            sequences.moves() & (groups >= 0),
        )
        first, last = _stretches(moves)
        changes = np.flatnonzero(np.diff(groups[moves])) + 1
        whole = bool(np.isin(changes, bounds_from(last - first)).all())
        design = PathDesign(
            sequences.codes[first],
            *_lengths(deck, last - first, sequences.codes[last], can_absorb=whole),
            deck.ends,
            ints(groups[moves] * counts.size),
            sequences.codes[first],
            deck.ends,
            len(counts.table),
        )
        return cls(deck, design)

    @property
    def work(self) -> float:
        return 1.6 * len(self.deck.cards) + 2 * len(self.deck.stacks) + 0.3 * self.design.rows

    def statistics(self, replicates: int, rng: np.random.Generator) -> Floats:
        deck, result = self.deck, np.empty((replicates, 2))
        scorer, cards = deck.scorer.fresh(), deck.cards.copy()
        _walk(scorer, cards, deck.stacks, self.design, rng, result)
        return result


def _stretches(moves: Flags) -> tuple[Ints, Ints]:
    """The first and last step of each unbroken run of moves."""
    edges = np.flatnonzero(np.diff(moves, prepend=False))
    return edges[::2], edges[1::2]


def _lengths(
    deck: PooledMoves, lengths: Ints, ends: Ints, can_absorb: bool
) -> tuple[Ints, Ints, Ints, Flags]:
    """A design's `moves`, `longest`, `stops` and `absorbing`.

    Where several paths stop in a pool that none leaves, their lengths are outcomes, not a design.
    """
    stops = np.bincount(ends, minlength=len(deck.stacks) - 1)
    absorbing = can_absorb & (np.diff(deck.stacks) == 0) & (stops >= 3)
    return bounds_from(lengths), np.where(absorbing[ends], lengths.max(), lengths), stops, absorbing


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
        shuffle(cards, stacks[pool], stop, rng)


@kernel
def _walk(
    scorer: Scorer,
    cards: Array,
    stacks: Ints,
    design: PathDesign,
    rng: np.random.Generator,
    results: Floats,
) -> None:
    starts, moves, longest, stops, absorbing, leads, offsets, openings, following, height = design
    total, logs = len(cards), np.log(scorer.chances)
    rows, taken, ordered = np.empty_like(cards), np.empty_like(cards), np.empty_like(cards)
    paths, bounds = np.arange(len(starts)), np.empty(height + 1, np.int64)
    for result in results:
        _stack(cards, stacks, leads, stops, rng)
        shuffle(paths, 0, len(paths), rng)
        tops, move, turn, loglik = stacks[:-1].copy(), 0, 0, 0.0
        while move < total:
            path, turn = paths[turn % len(paths)], turn + 1
            pool, row = starts[path], openings[path]
            first, last = moves[path], moves[path + 1] - 1
            for step in range(min(longest[path], total - move)):
                if stacks[pool] == stacks[pool + 1]:
                    if absorbing[pool]:
                        break
                    # The data never left this pool. Starting afresh keeps the sample's size.
                    other = int(rng.random() * len(starts))
                    pool, row = starts[other], openings[other]
                place, bottom = tops[pool], stacks[pool + 1]
                tops[pool] += 1
                if place >= bottom:
                    place = stacks[pool] + int(rng.random() * (bottom - stacks[pool]))
                card = cards[np.uint64(place)]
                rows[move] = offsets[min(first + step, last)] + row
                taken[move], pool, move, loglik = card, leads[card], move + 1, loglik + logs[card]
                row = following[card]
        sort_by_row(rows, taken, bounds, ordered)
        score(scorer, ordered, bounds, loglik, result)
