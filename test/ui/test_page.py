"""The page's jobs in a browser, on a library folder and a recording."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from sites import ASTRONAUT, CAT, LibrarySite, encoded, eventually

from demo.scene import photo
from ros_objrec.core import Recognizer

TABLET = {"viewport": {"width": 820, "height": 1180}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def jobs(browser):
    import user

    return user


def test_watching_accepting_teaching_and_forgetting(site, visit, jobs):
    user = visit(site.address)
    for job in (jobs.watch, jobs.teach_by_a_click, jobs.accept_a_near_match, jobs.forget):
        job(user, site)


def test_solids_are_taught_from_a_scan_by_walking_around_and_as_a_can(site, visit, jobs):
    user = visit(site.address)
    for job in (jobs.teach_from_a_scan, jobs.walk_around, jobs.teach_a_can):
        job(user, site)


def test_a_box_is_marked_by_hand_on_a_tablet(site, visit):
    site.show(CAT)
    eventually(lambda: site.shows(CAT))
    user, corners = visit(site.address, **TABLET), CAT.corners()
    user.sees("#stage")
    user.page.touchscreen.tap(*user.on_screen(corners.mean(axis=0)))  # freezes, and points
    user.sees("#taken img")
    user.press("Clear")
    user.fill(name="cat")
    user.press("Teach")
    user.sees("#refusal", "Click the object first")

    user.drag(corners.min(axis=0) - 15, corners.max(axis=0) + 15)
    user.sees("#taken img")
    assert np.abs(user.corners - corners).max() < 3
    user.drag(user.corners[2], corners[2] + (5, 4))  # a slip, which snaps back
    eventually(lambda: np.abs(user.corners - corners).max() < 3)
    user.press("Turn ↻")
    eventually(lambda: np.abs(user.corners - np.roll(corners, -1, axis=0)).max() < 3)

    user.choose("Box")
    user.fill(width=4000, thickness=5)
    user.press("Teach")
    user.sees("#refusal", "The width is 40 m")  # and the marks stay
    user.teach("cat", width=17.3)
    assert site.stored["cat"].size == pytest.approx((0.173, 0.26, 0.05), abs=0.004)
    user.sees_found("cat")
    assert user.page.evaluate("document.documentElement.scrollWidth") <= 820


def test_a_dropped_picture_is_taught_and_its_name_stays_text(site, visit):
    user, name = visit(site.address), '<img src=x onerror=alert(1)> "é" ../%2e&'
    user.drop("notes.png", b"not a picture")
    user.sees("#trouble", "notes.png is in no supported format")
    shop_picture = cv2.copyMakeBorder(photo("cat"), *[90] * 4, cv2.BORDER_CONSTANT, value=[255] * 3)
    user.drop("tabby.jpg", encoded(shop_picture, ".jpg"))
    user.sees("#trim-field")
    assert user["[name=title]"].input_value() == "tabby"
    user.teach(name, width=26)
    assert site.stored[name].size[:2] == pytest.approx((0.26, 0.173), abs=0.003)
    site.show(CAT)
    user.sees_found(name)
    user.sees_library(name, "astronaut", "coffee")
    assert user[".card img"].first.evaluate("(image) => image.decode().then(() => true)")

    copy = {"name": "twin.png", "mimeType": "image/png", "buffer": encoded(photo("cat"))}
    user["#file"].set_input_files(copy)
    user.sees("#lesson")
    user.teach("twin")
    user.sees(".card[title=twin] .alike", f"Like {name}")

    user["#file"].set_input_files(copy)
    user.sees("#lesson")
    user.press("Teach")  # the name exists, so the form asks what is meant
    user.choose("Replace it")
    user.teach("twin", width=10)
    user.sees(".card[title=twin]", "10 × 6.65 cm")  # noqa: RUF001


def test_a_thousand_objects_are_searched_and_loaded_as_they_are_seen(site, visit):
    """The list is made up, as teaching it would take minutes; the pictures are the server's."""
    user, asked = visit(site.address), []
    user.sees_library("astronaut", "coffee")
    listed = [{**site.ask("objects")[0], "name": f"Crème {n:03}"} for n in range(1000)]
    user.page.route("**/api/objects?", lambda route: route.fulfill(json=listed))
    user.page.on("request", lambda sent: "Cr%C3%A8me" in sent.url and asked.append(sent.url))
    user.page.reload()
    user.sees("#library-count", "1000")
    first = user[".card"].count()
    user["#more"].scroll_into_view_if_needed()
    eventually(lambda: user[".card"].count() > first)
    assert user[".card"].count() < 200 and len(asked) < 200
    user["#search"].fill("987 creme")
    user.sees_library("Crème 987")
    user["#search"].fill("tea")
    user.sees("#no-objects", "No name")


def test_the_page_says_why_there_is_no_pose_and_outlasts_its_server(tmp_path, taught, visit):
    with LibrarySite(tmp_path, taught) as site:
        user = visit(site.start(calibrated=False, depth=False).address)
        user.sees_found("astronaut")
        user.sees("#found li", "no pose")
        user.sees("#diagnosis", "No poses. The camera has no calibration")
        site.stop()
        user.sees("#state", "Not connected")
        site.show(replace(ASTRONAUT, name="cat"))
        site.start(depth=False, port=site.port)
        user.sees("#state", "Running")
        Recognizer(site.library).learn("cat", photo("cat"))  # as another program would
        user.sees_library("astronaut", "cat", "coffee")
        user.sees("#diagnosis", "'cat' has no pose; teach it with a width")


def test_the_printed_address_carries_the_token_into_the_page(tmp_path, taught, visit):
    with LibrarySite(tmp_path, taught) as site:
        user = visit(site.start(OBJREC_UI_TOKEN="a token; of 24 letters/é").address)
        user.sees_found("astronaut")
        assert "token" in site.address and "token" not in user.page.url
        visit(user.page.url).sees("body", "needs its token")
