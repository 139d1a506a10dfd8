"""Words an error for one formula: its own names for things, and advice that its user can follow."""

from collections.abc import Collection

from xlmarkov.core.branching.process import TooManySizes
from xlmarkov.core.branching.survival import ImpossibleSurvival
from xlmarkov.core.chains.evolution import NoPowerError
from xlmarkov.core.chains.hitting import PassageOverflow
from xlmarkov.core.grids.iterative import TooManySteps
from xlmarkov.errors import About, CoreError, InputError, can_follow, sentences

# The first of these that a formula has is the argument to blame.
_ARGUMENTS = {
    About.DATA: ("data", "sizes", "paths", "totals", "observed", "amounts", "thresholds"),
    About.MODEL: ("model", "guess", "template", "matrix", "network", "rates"),
    About.STATES: ("n_states", "max_states"),
    About.ORDER: ("order", "max_order", "high", "lags", "model"),
    About.GROUPS: ("groups",),
    About.HORIZON: (
        "x",
        "n",
        "steps",
        "cycles",
        "generation",
        "generations",
        "longest",
        "step",
        "time",
    ),
    About.EFFORT: ("restarts", "sweeps", "walks", "replicates", "draws"),
    About.DRIFT: ("drift",),
}
# Other formulas that help with a kind of refusal. A clause continues the last sentence.
_ELSEWHERE: dict[type[CoreError], str] = {
    ImpossibleSurvival: "; if they breed, use BRANCH_FIT.",
    NoPowerError: "MC_POWER shows which entry its round trip misses.",
    PassageOverflow: "Use MC_HIT for one target.",
    TooManySizes: ", or BRANCH_MOMENTS.",
    TooManySteps: ", or DIRICHLET_SOLVE for the exact answer.",
}


def worded(error: InputError, arguments: Collection[str]) -> str:
    """The message for a formula with these arguments."""
    message = error.whole
    if isinstance(error, CoreError):
        more = _ELSEWHERE.get(type(error), "")
        message = message[:-1] + more if more.startswith((",", ";")) else f"{message} {more}"
        blamed = [name for name in _ARGUMENTS[error.about] if name in arguments]
        message = f"{(blamed or [*arguments])[0]}: {message}"
    # Readers serve many formulas: drop each sentence that advises another's `argument`.
    problem, *advice = sentences(message.rstrip())
    return " ".join([problem, *(each for each in advice if can_follow(each, arguments))])
