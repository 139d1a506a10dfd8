"""Words an error for one formula: its own names for things, and advice that its user can follow."""

from collections.abc import Collection

from xlmarkov.core.chains.evolution import NoPowerError
from xlmarkov.errors import About, CoreError, InputError, can_follow, sentences

# The first of these that a formula has is the argument to blame.
_ARGUMENTS = {
    About.DATA: ("data", "sizes", "paths", "totals"),
    About.MODEL: ("model", "guess", "template", "matrix", "network"),
    About.STATES: ("n_states", "max_states"),
    About.ORDER: ("order", "max_order"),
    About.GROUPS: ("groups",),
    About.HORIZON: ("x", "n", "steps", "cycles", "generation", "generations", "longest"),
    About.EFFORT: ("restarts", "sweeps", "walks"),
    About.DRIFT: ("drift",),
}
# Other formulas that help with a kind of refusal.
_ELSEWHERE: dict[type[CoreError], str] = {
    NoPowerError: "MC_POWER shows which entry its round trip misses."
}


def worded(error: InputError, arguments: Collection[str]) -> str:
    """The message for a formula with these arguments."""
    message = error.whole
    if isinstance(error, CoreError):
        blamed = [name for name in _ARGUMENTS[error.about] if name in arguments]
        message = f"{(blamed or [*arguments])[0]}: {message} {_ELSEWHERE.get(type(error), '')}"
    # Readers serve many formulas: drop each sentence that advises another's `argument`.
    problem, *advice = sentences(message.rstrip())
    return " ".join([problem, *(each for each in advice if can_follow(each, arguments))])
