"""The plan: each locale's files, and the digests that decide whether they are written again."""

import json
from dataclasses import replace
from functools import cached_property

from blake3 import blake3

from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.links import Linking
from pagedeck_tasks.pages.model import Listings
from pagedeck_tasks.plan.blobs import Blobs
from pagedeck_tasks.plan.parts import Part, by_digit, plan_part
from pagedeck_tasks.plan.pieces import Files, digits_of
from pagedeck_tasks.plan.settings import HISTORY, settings_of
from pagedeck_tasks.plan.shards import Shard, shards_of
from pagedeck_tasks.plan.signature import Signature
from pagedeck_tasks.plan.snapshot import Snapshot


class Plan:
    def __init__(
        self,
        config: Config,
        blobs: Blobs,
        parts: dict[str, Part],
        news: dict[str, Part] | None = None,
        history: str = "",
    ) -> None:
        """`history` is the digest of the deployed history, if the build reads one."""
        self.blobs, self._config = blobs, config
        settings = settings_of(config) | {HISTORY: history[:8] or None}
        base_urls = {code: locale.base_url for code, locale in config.locales.items()}
        linking = Linking.of(config, config.locales)
        self.snapshot = Snapshot(settings, base_urls, linking, parts, news or {})

    @classmethod
    def of(cls, config: Config, listings: Listings, blobs: Blobs, history: str = "") -> "Plan":
        parts, news = (
            {digit: plan_part(config, digit, own, blobs, is_news) for digit, own in by_digit(pages)}
            for is_news, pages in ((False, listings), (True, _articles(config, listings)))
        )
        return cls(config, blobs, parts, news, history)

    @property
    def is_empty(self) -> bool:
        return not any(part.pieces for part in self.snapshot.parts.values())

    @cached_property
    def shards(self) -> dict[str, list[Shard]]:
        sitemap, found = self._config.sitemap, {}
        assert sitemap, "there are no shards without [build.sitemap]"
        for code, locale in self._config.locales.items():
            kinds = {False: self.snapshot.parts}
            if sitemap.media.news and not locale.is_neutral:
                kinds[True] = self.snapshot.news
            shards = (
                shard
                for is_news, parts in kinds.items()
                for shard in shards_of(
                    Files(sitemap, code, is_news), locale.base_url, [*parts.values()], self.blobs
                )
            )
            found[code] = sorted(shards, key=lambda shard: shard.name)
        return found

    def shard_of(self, code: str, key: str) -> Shard:
        """Return the file that has the usual entry of a listed page."""
        digits = digits_of(key)
        near = [
            p for p in self.snapshot.parts[digits[0]].pieces[code] if digits.startswith(p.digits)
        ]
        piece = next(each for each in near if key in self.blobs.columns(each.rows)[1])
        return next(shard for shard in self.shards[code] if piece in shard.pieces)

    def signature(self, code: str) -> Signature:
        own, linked = map(json.dumps, self.snapshot.settings_reaching(code))
        routes, links, shards = [], [linked], {}
        for shard in self.shards[code]:
            routes.append(f"{shard.name} {shard.entries} {sum(p.routes for p in shard.pieces)}")
            checksum = sum(piece.links for piece in shard.pieces)
            links += [str(checksum)] if checksum else []
            shards[shard.name] = _digest([own, routes[-1], str(checksum)])
        return Signature(_digest(routes), _digest(links), _digest([own]), shards)


def _articles(config: Config, listings: Listings) -> Listings:
    """News files are split by their paths, so those stand for the keys."""
    if not config.media.news:
        return {}
    return {
        code: replace(
            own, paths={path: path for path, each in own.extras.items() if each.published}
        )
        for code, own in listings.items()
        if not config.locales[code].is_neutral
    }


def _digest(parts: list[str]) -> str:
    return blake3("\n".join(parts).encode()).hexdigest()
