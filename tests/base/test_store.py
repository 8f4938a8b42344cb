"""Records and caches."""

from typing import NamedTuple

import pytest

from pagedeck_tasks.base.store import Cache, Record, Store


class Value(NamedTuple):
    name: str
    parts: tuple[int, ...]


VALUE = Value("caf\udce9", (1, 2**200))


@pytest.fixture
def store(tmp_path):
    return Store(str(tmp_path))


def test_a_cache_is_computed_once_for_its_inputs_and_version(store):
    calls = []

    def ask(inputs, version=1, **options):
        return store.memo(
            Cache("a", Value, version), inputs, lambda: calls.append(1) or VALUE, **options
        )

    assert [ask(1), ask(1), len(calls)] == [VALUE, VALUE, 1]
    assert type(ask(1)) is Value
    ask(2), ask(2, version=2), ask(2, version=2, is_current=lambda _: False)
    assert len(calls) == 4


def test_a_new_version_of_one_kind_leaves_the_others(store):
    store.save(Record("outbox", Value), VALUE)
    store.save(Record("trees", Value), VALUE)
    assert store.load(Record("trees", Value, 2)) is None
    assert store.load(Record("outbox", Value)) == VALUE


def test_a_record_that_is_cut_at_any_length_is_absent(store, tmp_path):
    store.save(record := Record("a", Value), VALUE)
    whole = (file := tmp_path / store.file("a")).read_bytes()
    for length in range(len(whole)):
        file.write_bytes(whole[:length])
        assert store.load(record) is None
