"""A program that was written against a stored listing keeps working."""

import pytest
import yaml

from tests.compatibility.stored import each, writes
from tests.compatibility.surface import breaches, surface

PROMISED = {"run": {"file": "required", "--name": "optional", "--wait": "default 3"}}


@writes("surface.yaml")
def write_surface(draft):
    listing = dict(sorted(surface().items()))
    draft.write_text(yaml.safe_dump(listing, sort_keys=False, allow_unicode=True, width=200), "utf-8")


@each("surface*")
def test_nothing_public_is_gone_or_has_changed(sample):
    assert list(breaches(yaml.load(sample.read_bytes(), yaml.CSafeLoader), surface())) == []


@pytest.mark.parametrize(
    ("changed", "breach"),
    [
        ({"--new": "optional"}, None),
        ({"file": "optional"}, None),
        ({"--new": "required"}, "run: --new is new and required"),
        ({"--name": "required"}, "run: --name was 'optional', and is 'required'"),
        ({"--wait": "default 4"}, "run: --wait was 'default 3', and is 'default 4'"),
        ({"--name": None}, "run: --name is gone"),
    ],
)
def test_only_additions_pass(changed, breach):
    now = {"run": {name: fact for name, fact in (PROMISED["run"] | changed).items() if fact}, "new": {"a": "required"}}
    assert list(breaches(PROMISED, now)) == [breach] * bool(breach)
    assert list(breaches(now, PROMISED))[-1] == "new is gone"
