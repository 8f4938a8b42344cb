"""A project whose last good build is known from one of the stores that can hold it."""

import shutil

STORES = ["snapshot", "files", "history", "parts"]
IN_PARTS = "import pagedeck_tasks.sources.table.source as s; s.LARGE_TABLE_BYTES = 0"


class Guarded:
    """`store` is one of `STORES`, or "deployed" for `doit diff`. "parts" is a history too."""

    def __init__(self, project, servers, store):
        self.project, self.store, self._servers = project, store, servers
        self.has_history = store in ("history", "parts")

    def deploy(self):
        """Build, and leave no other trace of that than the store has."""
        project = self.project
        if self.has_history:
            project.dodo(IN_PARTS if self.store == "parts" else "")
            project.set({"build.history": "live"})
        elif project.config["build"]["sitemap"].get("lastmod") == "content":
            project.doit("stamp")
        project.build(*["history=fresh"] if self.has_history else [])
        self._via = self._servers(shutil.copytree(project / "site", project / "live")).origin
        if self.store != "snapshot":
            shutil.rmtree(project / ".pagedeck")
        if self.store not in ("snapshot", "files"):
            for file in list((project / "site").rglob("sitemap*")):
                file.unlink()

    def run(self, *arguments, code=0):
        diff = ["diff", "--against", "deployed", "--via", self._via] * (self.store == "deployed")
        return self.project.doit("sitemap", *diff, *arguments, code=code)

    def refuses(self, *phrases):
        return self.run(code=1).says(*phrases)
