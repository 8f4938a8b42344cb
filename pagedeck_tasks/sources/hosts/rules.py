"""Reads a tree's rule files into the `HostRules` for its URLs."""

import os

from pagedeck_tasks.config.model import Config, Tree
from pagedeck_tasks.pages.hosting import Header, HostRules, Redirect, Spelling
from pagedeck_tasks.sources.hosts import cloudflare
from pagedeck_tasks.sources.hosts.files import RuleFiles
from pagedeck_tasks.sources.hosts.netlify import Dialect
from pagedeck_tasks.sources.hosts.vercel import read_vercel

_SPELLINGS = {
    "netlify": Spelling(clean=False, file_slash=False, folder_slash=True, lower_case=True),
    "cloudflare": cloudflare.USUAL_SPELLING,
}


def host_rules(config: Config, tree: Tree, files: RuleFiles) -> HostRules:
    redirects: list[Redirect] = []
    headers: list[Header] = []
    spelling = _SPELLINGS.get(config.hosting or "", Spelling())
    dialect = Dialect(config.hosting, tree.origin, tree.lower_case)
    for file, data in files.items():
        match os.path.basename(file):
            case "_redirects" if config.hosting == "cloudflare":
                redirects += cloudflare.read_redirects(dialect, file, data, spelling)
            case "_redirects":
                redirects += dialect.redirects(file, data)
            case "_headers":
                headers += dialect.headers(file, data)
            case "netlify.toml":
                more_redirects, more_headers = dialect.toml(file, data)
                redirects, headers = redirects + more_redirects, headers + more_headers
            case "vercel.json":
                redirects, headers, spelling = read_vercel(file, data)
            case _:
                spelling = cloudflare.read_spelling(file, data)
    return HostRules(config.base, redirects, headers, spelling)
