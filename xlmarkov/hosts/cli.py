"""The `xlmarkov` command. Each handler imports what it needs, which keeps `--help` instant."""

import argparse
import atexit
import gc
import io
import itertools
import os
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from xlmarkov.errors import InputError
from xlmarkov.loading import load_formulas

_ACTIONS = {
    "install": "put the formulas in every workbook",
    "uninstall": "take them out again",
    "doctor": "find what is wrong with the set-up, and name the remedy",
    "check": "try every formula and the tour in Excel, and write a report",
}


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    options, extra = parser.parse_known_args(argv)
    if (
        extra
        and (options.handler is not _run or any(each.startswith("--") for each in extra))
        and options.handler is not _lab
    ):
        advice = ". Write a formula's arguments as name=value." * (options.handler is _run)
        parser.error(f"unrecognized arguments: {' '.join(extra)}{advice}")
    options.extra = extra
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        return int(options.handler(options))
    except InputError as error:
        print(_printable(f"xlmarkov: {error}"), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("xlmarkov: stopped.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib import metadata  # It is slow to load.

        print(f"xlmarkov {metadata.version('xlmarkov')}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="xlmarkov", description="Markov-model statistics for analysts who work in grids."
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, handler: Any, summary: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(handler=handler)
        return subparser

    calc = command("calc", _calc, "Recalculate a workbook and print the results of its formulas.")
    calc.add_argument("book", metavar="BOOK.xlsx")
    calc.add_argument("--sheet", metavar="NAME", help="print only this sheet")
    run = command("run", _run, "Run one formula. `xlmarkov run MC_FORMULAS` lists them.")
    run.add_argument("formula", metavar="FORMULA")
    run.add_argument(
        "arguments",
        metavar="ARG",
        nargs="*",
        help="a value, {1,2;3,4}, a CSV or XLSX file, FILE:heading, FILE:A3:I9 or "
        "book.xlsx:Sheet!A1:C9; "
        "write name=ARG for an optional argument",
    )
    for subparser in (calc, run):
        subparser.add_argument("--csv", action="store_true", help="print CSV, in full precision")
    run.add_argument(
        "--plot", metavar="FILE", type=Path, help="also save the result's chart: .png, .svg or .pdf"
    )
    run.add_argument("--force", action="store_true", help="replace the chart's file if it exists")
    examples = command("examples", _examples, "Copy the example workbooks to a folder.")
    examples.add_argument(
        "folder", metavar="FOLDER", type=Path, nargs="?", default=Path("xlmarkov-examples")
    )
    lab = command("lab", _lab, "Open JupyterLab on a copy of the tour notebook.")
    lab.add_argument("folder", metavar="FOLDER", type=Path, nargs="?", default=Path())
    for name, program, suffix, actions in (
        ("excel", "Excel for Windows", "xlam", ("install", "uninstall", "doctor", "check")),
        ("libreoffice", "LibreOffice Calc", "oxt", ("install", "uninstall")),
    ):
        host = command(name, _excel if name == "excel" else _libreoffice, f"Set up {program}.")
        choices = host.add_subparsers(dest="action", required=True, metavar="ACTION")
        build = choices.add_parser("build", help="write the add-in to a file")
        build.add_argument("file", type=Path, metavar=f"FILE.{suffix}")
        build.add_argument("--force", action="store_true", help="replace the file if it exists")
        for action in actions:
            chosen = choices.add_parser(action, help=_ACTIONS[action])
            if name == "libreoffice":
                chosen.add_argument(
                    "--profile", type=Path, help="a profile other than your usual one"
                )
    return parser


def _print(rows: list[list[Any]], as_csv: bool) -> None:
    from xlmarkov.cells.results.result import aligned, shown
    from xlmarkov.files.delimited import format_csv

    if as_csv:
        print(format_csv(rows), end="")
    else:
        print(aligned([[_printable(shown(cell, 10)) for cell in row] for row in rows]))


def _printable(text: str) -> str:
    """Control characters in a label must not drive the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def _calc(options: argparse.Namespace) -> int:
    from xlmarkov.files.sources import read_bytes
    from xlmarkov.hosts.engine.recalculation import report

    status = 0
    for outcome in report(read_bytes(options.book), options.book, options.sheet):
        place = f"{outcome.sheet}!{outcome.cell}"
        if outcome.shown:
            _print([[place, outcome.formula]], options.csv)
            _print(outcome.rows, options.csv)
            print()
        if remark := outcome.failure or outcome.note:
            print(_printable(f"{place}: {remark}"), file=sys.stderr)
        status |= bool(outcome.failure)
    return status


def _run(options: argparse.Namespace) -> int:
    load_formulas()
    atexit.register(gc.freeze)  # A last collection would take longer than most formulas.
    from xlmarkov.files.sources import read_argument
    from xlmarkov.formulas.catalogue import cells_of, lookup

    formula = lookup(options.formula)
    names = [argument.name for argument in formula.arguments]
    ordered: list[object] = []
    named: dict[str, object] = {}
    for text in (*options.arguments, *options.extra):
        if keyword := re.fullmatch(r"([A-Za-z_]+)=(.*)", text, re.DOTALL):
            named[keyword[1].lower()] = read_argument(keyword[2], keyword[1].lower())
        else:
            ordered.append(read_argument(text, [*names[len(ordered) :], "argument"][0]))
    result: Any = formula(*ordered, **named)
    _print(cells_of(result), options.csv)
    if result.notes.warning:
        print(_printable(f"xlmarkov: {result.notes.warning}"), file=sys.stderr)
    if options.plot:
        from xlmarkov.cells.results.result import chart_of
        from xlmarkov.charts.figures import picture

        _save(options.plot, picture(chart_of(result), options.plot.suffix[1:].lower()), options)
    return 0


def _excel(options: argparse.Namespace) -> int:
    try:
        from xlmarkov.hosts.excel import addin, check, doctor, setup
    except (ImportError, OSError) as error:  # It is what a failing formula sends the user here for.
        raise InputError(
            f"a package that it needs does not load ({error}). Install xlmarkov again with "
            "pip's --force-reinstall, then run: xlmarkov excel install"
        ) from None
    match options.action:
        case "build":
            return _write(options, addin.build(setup.interpreter()))
        case "doctor":
            return _verdicts(doctor.diagnoses())
        case "check":
            shown, kept = itertools.tee(check.outcomes())
            status = _verdicts(shown)
            print(f"To report a fault, send us {check.write_report(kept)}.")
            return status
        case "install":
            print(f"Wrote {setup.install()}.")
            status = _verdicts(doctor.diagnoses())
            ready = "Installed. Restart Excel, then try =MC_FORMULAS()."
            print("The formulas will not work until that is mended." if status else ready)
            return status
    print(setup.uninstall())
    return 0


def _libreoffice(options: argparse.Namespace) -> int:
    from xlmarkov.hosts.libreoffice import extension, setup

    if options.action == "build":
        return _write(options, extension.build(sys.executable))
    print((setup.install if options.action == "install" else setup.uninstall)(options.profile))
    return 0


def _save(path: Path, content: bytes, options: argparse.Namespace) -> None:
    from xlmarkov.files.output import write_file

    if path.exists() and not options.force:
        raise InputError(f"{path}: it already exists. Add --force to replace it.")
    write_file(path, content, replace=True)


def _write(options: argparse.Namespace, content: bytes) -> int:
    _save(options.file, content, options)
    print(f"Wrote {options.file}.")
    return 0


def _verdicts(outcomes: Iterable[tuple[bool, str, str]]) -> int:
    failures = 0
    for passed, subject, remedy in outcomes:
        print(f"pass  {subject}" if passed else f"FAIL  {subject}\n      {remedy}", flush=True)
        failures += not passed
    print(f"{failures} failed." if failures else "All is well.")
    return int(failures > 0)


def _copy_example(name: str, target: Path) -> bool:
    """Copies a shipped file, unless the target exists."""
    from importlib import resources

    from xlmarkov.files.output import write_file

    if fresh := not os.path.lexists(target):
        write_file(target, (resources.files("xlmarkov.workbooks") / name).read_bytes())
    return fresh


def _examples(options: argparse.Namespace) -> int:
    from importlib import resources

    names = sorted(each.name for each in resources.files("xlmarkov.workbooks").iterdir())
    for name in (name for name in names if name.endswith(".xlsx")):
        copied = _copy_example(name, options.folder / name)
        print(f"{'Wrote' if copied else 'Kept your'} {options.folder / name}")
    return 0


def _lab(options: argparse.Namespace) -> int:
    import subprocess

    _copy_example("tour.ipynb", notebook := options.folder.resolve() / "xlmarkov-tour.ipynb")
    command = [sys.executable, "-P", "-m", "jupyterlab", str(notebook), *options.extra]
    # It compiles beside the server, so that neither the page nor a first panel has to wait.
    with subprocess.Popen([sys.executable, "-P", "-m", "xlmarkov.hosts.warming"]) as compiler:
        try:
            return subprocess.call(command, cwd=notebook.parent)
        finally:
            compiler.terminate()
