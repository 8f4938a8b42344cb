"""A tree's rule files become the `HostRules` that its URLs are judged by."""

import os

from pagedeck_tasks.config.model import Config, Tree
from pagedeck_tasks.model.hosting import HostRule, HostRules, Spelling
from pagedeck_tasks.sources.hosts.files import RuleFiles
from pagedeck_tasks.sources.hosts.netlify import Dialect
from pagedeck_tasks.sources.hosts.vercel import read_vercel

_SPELLINGS = {
    "netlify": Spelling(clean=False, file_slash=False, folder_slash=True),
    "cloudflare": Spelling(clean=True, file_slash=False, folder_slash=True),
}


def host_rules(config: Config, tree: Tree, files: RuleFiles) -> HostRules:
    redirects: list[HostRule] = []
    headers: list[HostRule] = []
    spelling = _SPELLINGS.get(config.hosting or "", Spelling())
    dialect = Dialect(config.hosting, tree.origin)
    for file, data in files.items():
        match os.path.basename(file):
            case "_redirects":
                redirects += dialect.redirects(file, data)
            case "_headers":
                headers += dialect.headers(file, data)
            case "netlify.toml":
                more_redirects, more_headers = dialect.toml(file, data)
                redirects, headers = redirects + more_redirects, headers + more_headers
            case _:
                redirects, headers, spelling = read_vercel(file, data)
    return HostRules(config.base, redirects, headers, spelling)
