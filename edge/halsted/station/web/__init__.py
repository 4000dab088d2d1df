"""The station's page. `host` and `operations` run in the station's process, and the server in its own."""

from pathlib import Path

STATIC = Path(__file__).with_name("static")
