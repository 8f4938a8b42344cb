"""The `pagedeck-tasks` command turns its arguments into a call, and the result into a status."""

import argparse
import json
import sys

from pagedeck_tasks.base.faults import Refusal, report
from pagedeck_tasks.base.terminal import escape_unshowable
from pagedeck_tasks.read.options import OPTIONS, read_options
from pagedeck_tasks.version import __version__

REFUSED = 3
"""doit gives the same status for an error that comes before any task."""


def main() -> int:
    escape_unshowable()
    arguments = _parser().parse_args()
    try:
        return int(arguments.run(arguments))
    except Refusal as refusal:
        print(f"ERROR: {report(refusal.faults)}", file=sys.stderr)
        return REFUSED
    except KeyboardInterrupt:
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pagedeck-tasks", description="Sitemaps for multi-locale sites. `doit` builds them."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    init = commands.add_parser("init", help="write dodo.py and a config for a built site")
    init.add_argument("folder", metavar="DIR", help="the folder of the built site")
    init.add_argument("--origin", required=True, metavar="URL", help="where it is served")
    init.add_argument("--pattern", choices=("suffix", "directory"), help="asked for if not given")
    init.set_defaults(run=_init)

    why = commands.add_parser("why", help="say whether a page is listed, or what keeps it out")
    why.add_argument("url", metavar="URL")
    why.set_defaults(run=_why)

    audit = commands.add_parser("audit", help="read any site's sitemaps as a crawler does")
    audit.add_argument("url", metavar="URL", help="a site, or one sitemap or index")
    for name, (default, text) in OPTIONS.items():
        audit.add_argument(
            f"--{name}", default=default, help=text + f" ({default})" * bool(default)
        )
    audit.add_argument("--json", action="store_true", help="print the findings as JSON")
    audit.set_defaults(run=_audit)
    return parser


def _init(arguments: argparse.Namespace) -> int:
    from pagedeck_tasks.commands.init.init import init

    print(init(arguments.folder, arguments.origin, arguments.pattern))
    return 0


def _why(arguments: argparse.Namespace) -> int:
    from pagedeck_tasks.commands.why import why
    from pagedeck_tasks.tasks.rules import project_of_dodo

    print(why(project_of_dodo().fresh(read_only=True), arguments.url))
    return 0


def _audit(arguments: argparse.Namespace) -> int:
    from pagedeck_tasks.commands.audit.audit import audit

    verdict = audit(read_options(arguments.url, vars(arguments)), None)
    print(json.dumps(verdict.json, indent=2) if arguments.json else verdict.text)
    return 0 if verdict.ok else 1
