"""File dependencies that are no files."""

from typing import Any, ClassVar

from doit.dependency import MD5Checker


class SignatureChecker(MD5Checker):  # type: ignore[misc]
    """Serves each locale's signature as `file_dep`s. Real files are checked as doit always does."""

    digests: ClassVar[dict[str, str]] = {}
    """Filled by a locale's status check, which doit makes before it looks at dependencies."""

    def info(self, file_path: str) -> Any:
        return self.digests[file_path] if file_path in self.digests else super().info(file_path)

    def check_modified(self, file_path: str, file_stat: Any, state: Any) -> bool:
        if file_path in self.digests:
            return bool(file_stat != state)
        return bool(super().check_modified(file_path, file_stat, state))

    def get_state(self, dep: str, current_state: Any) -> Any:
        return self.digests[dep] if dep in self.digests else super().get_state(dep, current_state)


def dependencies_of(code: str) -> list[str]:
    """In the order of a `Signature`."""
    return [f"routes:{code}", f"co-routed:{code}", f"settings:{code}"]
