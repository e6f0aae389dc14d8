import platforms
import pytest

from riskweave.tasks.crawl import transport


@pytest.fixture(params=["bluesky", "mastodon", "x"])
def world(request, monkeypatch, tmp_path):
    for name, value in platforms.CREDENTIALS.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("RISKWEAVE_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(transport, "FIRST_WAIT", 0.001)
    with platforms.Platform(request.param) as server:
        yield server
        server.shutdown()
