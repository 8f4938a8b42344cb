"""Supplies the four digests of a locale's task, which doit stores and compares like files."""

from typing import Any, ClassVar

from doit.dependency import MD5Checker


class SignatureChecker(MD5Checker):  # type: ignore[misc]
    """Serves the digests as `file_dep`s. Real files are checked as doit always does."""

    digests: ClassVar[dict[str, str]] = {}
    """A locale's status check fills this in, just before doit looks at its dependencies."""

    def info(self, file_path: str) -> Any:
        return self.digests[file_path] if file_path in self.digests else super().info(file_path)

    def check_modified(self, file_path: str, file_stat: Any, state: Any) -> bool:
        if file_path in self.digests:
            return bool(file_stat != state)
        return bool(super().check_modified(file_path, file_stat, state))

    def get_state(self, dep: str, current_state: Any) -> Any:
        return self.digests[dep] if dep in self.digests else super().get_state(dep, current_state)


def dependencies_of(code: str) -> list[str]:
    """Return the names of a job's three digests, and then that of the files on disk."""
    return [f"{name}:{code}" for name in ("routes", "co-routed", "settings", "files")]
