"""The downloader, against a server that each test starts on the loopback address."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from minigrad.data import download, load
from tests.data.files import idx_files, same, write

FILES = idx_files(packed=True)
FIRST = next(iter(FILES))


@pytest.fixture
def mirrors(tmp_path, monkeypatch):
    """Call it with each mirror's behaviour. It returns the list that the requested paths go into."""
    requests, done = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            _, how, name = self.path.split("/", 2)
            if how.isdigit() or name not in FILES:
                return self.send_error(int(how) if how.isdigit() else 404)
            if how == "silent":
                return done.wait(5)
            body = {"html": b"<html>Sign in</html>", "unpacked": idx_files()[name[:-3]]}.get(how, FILES[name])
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if how == "cut" else body)

        def log_message(self, *args):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    hashes = {
        name: [hashlib.md5(c).hexdigest() for c in (FILES[name], idx_files()[name[:-3]])] for name in FILES
    }
    monkeypatch.setitem(download.REMOTES, "mnist", download.Remote(["http://127.0.0.1/official/"], hashes))
    monkeypatch.setattr(download, "TIMEOUT", 0.3)
    monkeypatch.setenv("MINIGRAD_DATA", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def use(*behaviours):
        monkeypatch.setenv(
            "MINIGRAD_MIRROR", ",".join(f"http://127.0.0.1:{server.server_port}/{b}" for b in behaviours)
        )
        monkeypatch.delenv("MINIGRAD_OFFLINE", raising=False)
        return requests

    yield use
    done.set()
    server.shutdown()
    server.server_close()


def test_it_downloads_once_with_a_progress_bar(mirrors, capsys):
    requests = mirrors("good")
    same(load("mnist"))
    same(load("mnist"))
    assert len(requests) == 4 and "100%" in capsys.readouterr().err


@pytest.mark.parametrize("fault", ["403", "503", "html", "cut", "silent"])
def test_the_next_mirror_is_tried(fault, mirrors):
    requests = mirrors(fault, "good")
    same(load("mnist"))
    assert requests[:2] == [f"/{fault}/{FIRST}", f"/good/{FIRST}"]


def test_files_that_a_proxy_unpacked_are_accepted(mirrors):
    mirrors("unpacked")
    same(load("mnist"))


def test_if_all_fail_it_says_where_to_put_the_files_and_leaves_nothing(mirrors, tmp_path):
    mirrors("503", "cut", "html")
    with pytest.raises(ValueError, match=f"503.*the hash is wrong.*Put {FIRST}") as caught:
        load("mnist")
    assert f"into {tmp_path / 'mnist'}" in str(caught.value) and not list((tmp_path / "mnist").iterdir())


def test_a_wrong_file_in_the_cache_is_set_aside_and_fetched_again(mirrors, tmp_path):
    requests = mirrors("good")
    write(tmp_path / "mnist", FILES | {FIRST: FILES[FIRST][:3000]})
    with pytest.warns(UserWarning, match="was moved to"):
        same(load("mnist"))
    assert requests == [f"/good/{FIRST}"]
    assert [path.read_bytes() for path in tmp_path.glob("mnist-set-aside-*/*")] == [FILES[FIRST][:3000]]


def test_offline_uses_the_cache_and_asks_nobody(mirrors, tmp_path, monkeypatch):
    requests = mirrors("good")
    monkeypatch.setenv("MINIGRAD_OFFLINE", "1")
    with pytest.raises(ValueError, match="MINIGRAD_OFFLINE"):
        load("mnist")
    write(tmp_path / "mnist", FILES)
    same(load("mnist"))
    assert not requests


def test_real_mnist_has_the_hashes_that_are_expected(real_data, monkeypatch):
    monkeypatch.setenv("MINIGRAD_DATA", str(real_data))
    assert download.fetch("mnist") == real_data / "mnist"
