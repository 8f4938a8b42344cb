"""The `pagedeck-tasks` command: parses arguments, runs a command and returns an exit status."""

import argparse
import json
import os
import sys
from collections.abc import Mapping
from typing import Any

from pagedeck_tasks.base.diagnostics import InputError, report
from pagedeck_tasks.base.workers import make_printing_safe
from pagedeck_tasks.network.options import AUDIT_OPTIONS, DIFF_OPTIONS, read_options, read_url
from pagedeck_tasks.version import __version__

REFUSED = 3
"""doit gives the same status for an error that comes before any task."""


def main() -> int:
    make_printing_safe()
    arguments = _parser().parse_args()
    try:
        status = int(arguments.run(arguments))
        sys.stdout.flush()
        return status
    except InputError as error:
        print(f"ERROR: {report(error.faults)}", file=sys.stderr)
        return REFUSED
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        # Python would flush stdout once more as it exits, and fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        print(f"ERROR: {error}", file=sys.stderr)
        return REFUSED


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pagedeck-tasks", description="Sitemaps for multi-locale sites. `doit` builds them."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    init = commands.add_parser("init", help="write dodo.py and a config for a site or a table")
    init.add_argument("folder", metavar="SOURCE", help="the built site's folder, or a table")
    init.add_argument("--origin", required=True, metavar="URL", help="where it is served")
    init.add_argument("--pattern", choices=("suffix", "directory"), help="asked for if not given")
    about = "each locale's tag and its prefix or origin, as in en=/,pt-BR=/pt; found if not given"
    init.add_argument("--locales", metavar="LIST", help=about)
    init.set_defaults(run=_init)

    why = commands.add_parser("why", help="say whether a page is listed, or what keeps it out")
    why.add_argument("url", metavar="URL")
    why.set_defaults(run=_why)

    audit = commands.add_parser("audit", help="read any site's sitemaps as a crawler does")
    audit.add_argument("url", metavar="URL", help="a site, or one sitemap or index")
    _add_options(audit, AUDIT_OPTIONS)
    audit.set_defaults(run=_audit)

    diff = commands.add_parser("diff", help="say how two sets of sitemaps differ")
    diff.add_argument("old", metavar="OLD", help="a folder, a sitemap file or a URL")
    diff.add_argument("new", metavar="NEW", help="another")
    _add_options(diff, DIFF_OPTIONS)
    diff.set_defaults(run=_diff)
    return parser


def _add_options(command: argparse.ArgumentParser, options: Mapping[str, tuple[Any, str]]) -> None:
    for name, (default, text) in options.items():
        action = {bool: "store_true", list: "append"}.get(type(default), "store")
        help_text = f"{text} ({default})" if default else text
        command.add_argument(f"--{name}", action=action, default=default, help=help_text)


def _init(arguments: argparse.Namespace) -> int:
    from pagedeck_tasks.commands.init.init import init

    print(init(arguments.folder, arguments.origin, arguments.pattern, arguments.locales))
    return 0


def _why(arguments: argparse.Namespace) -> int:
    from pagedeck_tasks.commands.why import why
    from pagedeck_tasks.tasks.rules import site_of_dodo

    print(why(site_of_dodo().fresh(read_only=True), arguments.url))
    return 0


def _audit(arguments: argparse.Namespace) -> int:
    from pagedeck_tasks.commands.audit import audit_url

    verdict = audit_url(read_url("the URL to audit", arguments.url), read_options(vars(arguments)))
    print(json.dumps(verdict.json, indent=2) if arguments.json else verdict.text)
    return 0 if verdict.ok else 1


def _diff(arguments: argparse.Namespace) -> int:
    from pagedeck_tasks.commands.diff import diff_places

    outcome = diff_places(arguments.old, arguments.new, read_options(vars(arguments)))
    if arguments.json:
        outcome.write_json(sys.stdout)
    else:
        print(outcome.markdown() if arguments.markdown else outcome.text())
    if outcome.faults:
        print(report(outcome.faults), file=sys.stderr)
    return 1 if outcome.faults else 0
