"""The server without a browser: its guards, its limits and its command."""

import socket
import subprocess
import sys

import cv2
import pytest
from sites import ASTRONAUT, ROOT, LibrarySite, Site, encoded, eventually, view

from demo.scene import photo
from ros_objrec.core import ObjrecError
from ros_objrec.core.io.images import MAX_FILE_BYTES
from ros_objrec.ui.access import Access

TOKEN = "sixteen-letters!"
FORGET = ("/api/forget", {"name": "coffee"})
READS = ("/api/live", "/api/objects", "/api/thumbnail?name=coffee")


@pytest.fixture(scope="module")
def served(tmp_path_factory, taught):
    with LibrarySite(tmp_path_factory.mktemp("served"), taught) as site:
        yield site.start("--allow-host", "Robot.example")
        assert sorted(site.stored) == ["astronaut", "coffee"]


def test_it_listens_on_loopback_unless_told_otherwise(served):
    assert served.address == f"http://127.0.0.1:{served.port}/"


@pytest.mark.parametrize("host", ["other.example", "localhost.other.example:80", "[", ""])
def test_another_site_s_name_for_this_address_is_refused(served, host):
    for request in ([path] for path in ("/", *READS)):
        assert served.request(*request, Host=host).status == 403
    assert served.request(*FORGET, Host=host, Origin=f"http://{host}").status == 403


@pytest.mark.parametrize("host", ["localhost:9000", "127.0.0.1", "[::1]:80", "robot.example"])
def test_its_own_names_are_served_on_any_port_for_the_sake_of_tunnels(served, host):
    assert served.request("/api/objects", Host=host, Origin=f"http://{host}").status == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site"},
        {"Sec_Fetch_Site": "same-site"},
    ],
    ids=str,
)
def test_another_site_can_neither_watch_nor_teach_nor_forget(served, headers):
    for request in (*zip(READS), FORGET, ("/api/freeze", {}), ("/api/picture", b"")):
        assert served.request(*request, **headers).status == 403


def test_another_site_may_link_to_the_page_but_not_embed_it(served):
    reply = served.request("/", Sec_Fetch_Site="cross-site")
    assert reply.status == 200
    assert "frame-ancestors 'none'" in reply.getheader("Content-Security-Policy")
    assert served.request(READS[2]).getheader("Cross-Origin-Resource-Policy") == "same-origin"


def test_every_address_but_loopback_gets_a_token_of_its_own():
    """These are only the rules; nothing listens."""
    assert not any(Access.for_address(host).token for host in ("127.0.0.1", "::1", "localhost"))
    tokens = {
        Access.for_address(host).token for host in ("0.0.0.0", "::", "", "192.0.2.1", "robot")
    }
    assert len(tokens) == 5 and min(map(len, tokens)) >= 22
    with pytest.raises(ObjrecError, match="too short"):
        Access.for_address("0.0.0.0", token="1234")


def test_nothing_is_served_without_the_token(tmp_path, taught):
    with LibrarySite(tmp_path, taught) as site:
        site.start(OBJREC_UI_TOKEN=TOKEN)
        welcome = site.request("/" + site.address.rpartition("/")[2])
        cookie = welcome.getheader("Set-Cookie")
        assert welcome.status == 303 and "HttpOnly" in cookie
        cookie = cookie.partition(";")[0]
        for request in (*zip(("/", "/?token=%C3%A9", "/main.js", *READS)), FORGET):
            assert site.request(*request).status == 401
            assert site.request(*request, Cookie=cookie.replace("six", "ten")).status == 401
        assert site.request(*FORGET, Cookie=cookie, Origin="http://other.example").status == 403
        assert "coffee" in site.stored
        assert site.request(*FORGET, Cookie=cookie).status == 200
        assert "coffee" not in site.stored


def test_uploads_have_the_product_s_limits(served):
    too_long = {"Content_Length": str(MAX_FILE_BYTES + 1)}  # refused before any of it is sent
    assert "big.png is over 400 MB" in served.refusal("picture?file=big.png", b"", **too_long)
    assert "big.glb is over" in served.refusal("scan?file=big.glb&name=big", b"", **too_long)
    assert "120 megapixels" in served.refusal("picture", b"P5 40000 40000 255 ")
    assert "cut short" in served.refusal("picture", encoded(photo("cat"))[:5000])
    assert "no GLB, OBJ or PLY" in served.refusal("scan?file=cat.stl&name=cat", b"solid")


def test_an_uploaded_scan_cannot_name_other_files_as_its_print(served, tmp_path):
    pytest.importorskip("trimesh")
    (tmp_path / "private.png").write_bytes(encoded(photo("cat")))
    (tmp_path / "private.mtl").write_text(f"newmtl a\nmap_Kd {tmp_path}/private.png\n")
    triangle = "usemtl a\nv 0 0 0\nv .2 0 0\nv 0 .2 0\nvt 0 0\nvt 1 0\nvt 0 1\nf 1/1 2/2 3/3\n"
    for start in ("", "../" * 8):
        scan = f"mtllib {start}{tmp_path}/private.mtl\n{triangle}".encode()
        assert "a.obj has no print" in served.refusal("scan?file=a.obj&name=a", scan)


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("forget", b"{", "not a JSON object"),
        ("forget", {}, "name must be text"),
        ("forget", {"name": "tea"}, "No object is named 'tea'"),
        ("thumbnail?name=../library", None, "No object is named"),
        ("stills/gone/mark", {"at": [1, 2]}, "no longer kept"),
        ("stills/{}/mark", {"at": ["1", 2]}, "at must be a list"),
        ("stills/{}/mark", {"corners": [1, 2, 3]}, "corners"),
        ("stills/{}/learn", b'{"name": "x", "width": NaN}', "width must be a number"),
        ("stills/{}/learn", {"name": "x", "camera": 1}, "it takes only"),
        ("stills/{}/learn", {"name": " "}, "has no name"),
        ("stills/{}/learn", {"name": "coffee"}, "exists already"),
        ("accept", {"name": "astronaut", "track": 1}, "no longer in view"),
        ("walk", {"name": "x", "at": [1]}, "one point"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(served, path, body, cause):
    served.frame_with("astronaut")
    assert cause in served.refusal(path.format(served.ask("freeze", {})["id"]), body)


def test_a_browser_that_stops_reading_holds_up_neither_detection_nor_the_end(site):
    with socket.create_connection(("127.0.0.1", site.port)) as stalled:
        stalled.sendall(b"GET /api/live HTTP/1.1\r\nHost: localhost\r\n\r\n" * 200)  # some 20 MB
        first = site.frame_with("astronaut")["number"]
        eventually(lambda: site.frame_with("astronaut")["number"] > first + 10)
        site.stop()


def test_a_video_plays_in_a_loop(tmp_path, taught):
    video = cv2.VideoWriter(str(tmp_path / "a.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 5, (640, 480))
    for things in ((), (), (ASTRONAUT,), (ASTRONAUT,)):
        video.write(view(*things)[0])
    video.release()
    with Site(tmp_path, taught) as site:
        site.serve("--library", site.library, "--video", tmp_path / "a.avi")
        for names in ((), ("astronaut",), (), ("astronaut",)):
            site.frame_with(*names)


def test_without_a_webcam_it_says_so_and_still_teaches(tmp_path, taught):
    with Site(tmp_path, taught) as site:
        site.serve("--library", site.library, "--webcam", 99)
        eventually(lambda: "Webcam 99 gives no picture" in site.ask("live")["message"])
        assert "Webcam 99" in site.refusal("freeze", {})
        still = site.ask("picture", encoded(photo("cat")))["id"]
        assert site.ask(f"stills/{still}/learn", {"name": "cat", "width": 0.2})["size"][0] == 0.2


def test_the_command_names_what_is_wrong(served):
    library = ("--library", served.library, "--video", served.folder / "scene/frames")
    for arguments, code, cause in (
        (("--webcam", "0"), 2, "--webcam goes with --library"),
        ((*library, "--webcam", "0"), 2, "not both"),
        ((*library, "--port", served.port), 1, "give another --host or --port"),
    ):
        command = [sys.executable, "-m", "ros_objrec.cli", "ui", *map(str, arguments)]
        ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=60)
        assert (ended.returncode, cause in ended.stderr) == (code, True), ended.stderr
