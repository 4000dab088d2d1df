import json

import pytest

from halsted.cli.main import main


@pytest.fixture
def cli(capsys):
    def run(*arguments, status=0):
        """Runs a command in this process, giving its JSON or else the message that it refuses with."""
        returned = main([*map(str, arguments), "--json"])
        out, err = capsys.readouterr()
        assert returned == status, err
        return json.loads(out) if out else err

    return run
