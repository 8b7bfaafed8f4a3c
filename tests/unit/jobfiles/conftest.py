import pytest

from seaway.errors import BadInput
from seaway.jobfiles import load_job_file


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(content, name="job.conf", **variables):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_job_file(name, variables)

    return load


@pytest.fixture
def refusal(load):
    def refusal(*arguments, **variables):
        with pytest.raises(BadInput) as raised:
            load(*arguments, **variables)
        return str(raised.value)

    return refusal
