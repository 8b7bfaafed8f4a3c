"""Schemathesis's hooks. A generated request must not make Seaway reach a server or a folder that is not the test's."""

import re

import schemathesis

_PLACES = ("source", "target", "url", "add_sinks", "remove_sinks")


def _harmless(value):
    if isinstance(value, list):
        return [_harmless(item) for item in value]
    return re.sub("[/:]", "_", value) if isinstance(value, str) else value


@schemathesis.hook
def before_call(_context, case, _options):
    if isinstance(case.body, dict):
        case.body = {name: _harmless(value) if name in _PLACES else value for name, value in case.body.items()}
