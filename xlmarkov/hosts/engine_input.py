"""A stored formula as `xlmarkov calc` prints it."""

from xlmarkov.hosts.engine.syntax import parse


def plain_formula(formula: str, last_row: int) -> str:
    return parse(formula.removeprefix("=")).text
