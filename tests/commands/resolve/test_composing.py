"""Locks that no run has had, made by the real uv."""

from support import resolve_json


def test_a_lock_from_an_offline_cache_says_so(monkeypatch, tmp_path):
    def ask():
        _, answer = resolve_json("--task=lora", "--with=cowsay")
        return answer["lock"], any("uv is offline" in each for each in answer["notes"])

    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "cache"))
    lock, is_noted = ask()
    assert (len(lock) > 20, is_noted) == (True, False)
    monkeypatch.setenv("UV_OFFLINE", "1")
    assert ask() == (lock, True)
    monkeypatch.delenv("UV_OFFLINE")
    (tmp_path / "config/uv").mkdir(parents=True)
    (tmp_path / "config/uv/uv.toml").write_text("offline = true")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    assert ask() == (lock, True)
