"""Arguments given by name in a sheet: `"unvisited=absorb"`, or `"groups=", E:E`."""

from collections.abc import Sequence

from xlmarkov.cells.block import Range
from xlmarkov.cells.values.scalars import is_omitted, unwrapped
from xlmarkov.errors import InputError


def _name_and_value(argument: Range, names: list[str]) -> tuple[str, str] | None:
    if not isinstance(text := unwrapped(argument), str):
        return None
    name, equals, value = (part.strip() for part in text.partition("="))
    return (name.lower(), value) if equals and name.lower() in names else None


def split_named(
    arguments: Sequence[Range], names: list[str]
) -> tuple[list[Range], list[tuple[str, Range]]]:
    """The arguments given by position, and those that follow them by name."""
    ordered: list[Range] = []
    named: list[tuple[str, Range]] = []
    rest = iter(arguments)
    for argument in rest:
        if found := _name_and_value(argument, names):
            value = found[1] or next(rest, None)
            if not found[1] and _name_and_value(value, names):
                raise InputError(f'{found[0]}: no value follows "{found[0]}=". Give one.')
            named.append((found[0], value))
        elif not named:
            ordered.append(argument)
        elif not is_omitted(argument):
            text = unwrapped(argument)
            if isinstance(text, str) and "=" in text:
                name = text.partition("=")[0].strip()[:30]
                raise InputError(f'it has no argument "{name}". Use {", ".join(names)}.')
            raise InputError(
                f"{named[-1][0]}: an argument with no name follows it. Name that one too, or put "
                "it first."
            )
    while len(ordered) > len(names) and is_omitted(ordered[-1]):
        ordered.pop()
    return ordered, named
