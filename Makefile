# Needs only make and Python 3.11 or newer. uv goes to .tools/, and everything else to .venv/.

PYTHON ?= $(shell for python in .venv/bin/python python3 python3.11 python3.12 python3.13 python3.14 python; do \
	$$python -c 'import sys; sys.version_info >= (3, 11) or sys.exit(1); print(sys.executable)' 2>/dev/null && break; done)
FOUND_PYTHON = $(or $(PYTHON),$(error Seaway needs Python 3.11 or newer. Install it, or name it: make PYTHON=/path/to/python))

UV_VERSION := 0.13.15
UV := .tools/uv-$(UV_VERSION)
BIN := .venv/bin
SYNCED := .venv/.synced

.PHONY: help install demo test test-all debian-packages lint bench chaos

help:
	@echo "make demo      replicate between two throw-away databases, under load"
	@echo "make test      run the tests, without the slow ones"
	@echo "make test-all  run every test"
	@echo "make lint      check style, types and imports"
	@echo "make bench     run the benchmarks, and draw their charts"
	@echo "make chaos     strike a running cluster with 200 faults, and check every row"
	@echo "make install   only create .venv"

install: $(SYNCED)

demo: $(SYNCED)
	$(BIN)/seaway demo $(ARGS)

test: $(SYNCED)
	$(BIN)/pytest -m "not slow" $(ARGS)

test-all: $(SYNCED) debian-packages
	$(BIN)/pytest $(ARGS)

# MariaDB's packages hold only programs, so no service starts. systemd brings the tool that checks its units.
PACKAGES := mariadb-server-core mariadb-client chromium systemd
debian-packages:
	@PATH="$$PATH:/usr/sbin"; { command -v mariadbd && command -v chromium && command -v systemd-analyze; } >/dev/null || { \
		[ "$$(id -u)" = 0 ] && apt-get update -qq && \
		DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $(PACKAGES); } || \
		{ echo "The slow tests need more programs. Run: sudo apt-get install $(PACKAGES)" >&2; exit 1; }

lint: $(SYNCED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(SYNCED)-bench
	$(BIN)/python -m benchmarks $(ARGS)

chaos: $(SYNCED)
	$(BIN)/python -m tests.chaos $(ARGS)

$(SYNCED): pyproject.toml uv.lock | $(UV)
	$(UV) sync --locked --python "$(FOUND_PYTHON)"
	@$(BIN)/python -m compileall -q shared services  # Every command starts sooner, also where Python may not cache.
	@touch $@

$(SYNCED)-bench: $(SYNCED)
	$(UV) sync --locked --group bench --python "$(FOUND_PYTHON)"
	@touch $@

$(UV):
	@"$(FOUND_PYTHON)" -I -c "$$FETCH_UV" $@

# Takes the program out of uv's wheel, since a system's Python may have neither pip nor venv.
define FETCH_UV
import hashlib, html, io, os, platform, re, sys, time, zipfile
from http.client import HTTPException
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import urlopen

WHEELS = {
    "Linux x86_64": "58264a947daa2a6da71cd7d63542c0cb3369e70aec905fa13d936d7c67c93b28",
    "Linux aarch64": "90cdd39dec3db716a6cfcc3b90747c380c47ec5b5996f3c68df472f58ec34e77",
    "Darwin x86_64": "c3ca48aa0e7c8a9af3af6317f4e9c7be139df337a0bb3c6259512cc650f18680",
    "Darwin arm64": "ad07db18d9b73584fdd080232756121175c8444f09a1c2198c5652f5ff28a796",
}
FIX = "Check the network, or copy uv $(UV_VERSION) to $(UV)."

def get(url):
    for pause in (0, 1, 3):
        time.sleep(pause)
        try:
            with urlopen(url, timeout=60) as response:
                return response.read()
        except (OSError, HTTPException) as error:
            reason = error
    sys.exit(f"Cannot fetch {url}: {reason}. {FIX}")

system = f"{platform.system()} {platform.machine()}"
sha256 = WHEELS.get(system) or sys.exit(f"No uv is pinned for {system}. Copy uv $(UV_VERSION) to $(UV).")
print("Fetching uv $(UV_VERSION)", file=sys.stderr)
page = "https://pypi.org/simple/uv/"
link = re.search(f'href="([^"]+).sha256={sha256}"', get(page).decode()) or sys.exit(f"{page} lacks the wheel. {FIX}")
wheel = get(urljoin(page, html.unescape(link[1])))
if hashlib.sha256(wheel).hexdigest() != sha256:
    sys.exit(f"uv's wheel does not match its pinned checksum. {FIX}")
target = Path(sys.argv[1])
target.parent.mkdir(exist_ok=True)
draft = target.with_name(f"{os.getpid()}.part")
draft.write_bytes(zipfile.ZipFile(io.BytesIO(wheel)).read("uv-$(UV_VERSION).data/scripts/uv"))
draft.chmod(0o755)
draft.replace(target)
endef
$(UV): export FETCH_UV := $(FETCH_UV)
