"""What a user does on the page, and the jobs that are the same with and without ROS."""

import base64
import re
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from sites import ASTRONAUT, CAN, CAT, DECAF, eventually, turntable, view

DROP = """([name, data]) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], name));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer: transfer, bubbles: true}));
}"""


class User:
    def __init__(self, context, address):
        self.page, self.faults = context.new_page(), []
        own = ("", urlsplit(address).netloc)
        self.page.on("pageerror", lambda error: self.faults.append(error))
        self.page.on("dialog", lambda dialog: self.faults.append(dialog.message))
        self.page.on(  # refusals and restarts are logged as failures to load
            "console",
            lambda line: line.text.startswith("Failed to load") or self.faults.append(line.text),
        )
        self.page.on(
            "request",
            lambda sent: urlsplit(sent.url).netloc in own or self.faults.append(sent.url),
        )
        self.page.goto(address)

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def sees(self, selector, text=None):
        if text is not None:
            expect(self[selector]).to_contain_text(text)
        expect(self[selector]).to_be_visible()

    def sees_found(self, *names):
        """On the picture, in any order."""
        labels = self["#labels bdi"]
        eventually(lambda: sorted(labels.all_text_contents()) == sorted(names))

    def sees_library(self, *names):
        expect(self[".card strong"]).to_have_text([*names])

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def fill(self, **values):
        for label, value in values.items():
            self["#lesson"].get_by_label(label.capitalize(), exact=True).fill(str(value))

    def choose(self, name):
        self.page.get_by_role("radio", name=name, exact=True).check()

    def drop(self, name, data):
        self.page.evaluate(DROP, [name, base64.b64encode(data).decode()])

    def on_screen(self, pixel):
        box = self["#stage"].bounding_box()
        return np.add(pixel, 0.5) * box["width"] / 640 + (box["x"], box["y"])

    def click(self, pixel):
        self.sees("#stage")
        self["#stage"].scroll_into_view_if_needed()
        self.page.mouse.click(*self.on_screen(pixel))

    def drag(self, start, end):
        self.page.mouse.move(*self.on_screen(start))
        self.page.mouse.down()
        self.page.mouse.move(*self.on_screen(end), steps=3)
        with self.page.expect_response("**/mark?"):
            self.page.mouse.up()

    @property
    def corners(self):
        """Where the handles are, in the picture's pixels."""
        boxes = [handle.bounding_box() for handle in self[".handle"].all()]
        centres = [(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2) for box in boxes]
        origin, unit = self.on_screen((0, 0)), self.on_screen((1, 1))
        return (centres - origin) / (unit - origin)

    def distance_to(self, name):
        row = self["#found li:not(.gone)"].filter(has_text=name).locator(".distance")
        expect(row).to_have_text(re.compile(r"[\d.]+ m"))
        return float(row.text_content().split()[0])

    def teach(self, name, **lengths):
        self.fill(name=name, **lengths)
        self.press("Teach")
        self.sees("#result", name)


def watch(user, site):
    site.show(ASTRONAUT)
    user.sees_found("astronaut")
    assert user.distance_to("astronaut") == pytest.approx(0.72, abs=0.011)
    drawn = user.page.evaluate(
        """() => ({
            box: (({x, y, width, height}) => [x, y, x + width, y + height])(
                document.querySelector(".outline").getBBox()),
            axes: [...document.querySelectorAll(".axis")].map(({points: [{x, y}]}) => [x, y]),
        })"""
    )
    corners, (x, y, z) = ASTRONAUT.corners(), ASTRONAUT.position
    assert drawn["box"] == pytest.approx([*corners.min(axis=0), *corners.max(axis=0)], abs=2)
    assert np.abs(np.subtract(drawn["axes"], (319.5 + 576 * x / z, 239.5 + 576 * y / z))).max() < 2
    assert len(drawn["axes"]) == 3


def teach_by_a_click(user, site):
    site.show(ASTRONAUT, CAT)
    eventually(lambda: site.shows(ASTRONAUT, CAT))
    user.press("Freeze and teach")
    user.sees("#frozen")
    site.show(ASTRONAUT)  # the frozen frame is what counts
    user.click(CAT.corners().mean(axis=0))
    user.sees("#taken img")
    assert np.abs(user.corners - CAT.corners()).max() < 3
    user.teach("cat", width=26)
    assert site.stored["cat"].size[:2] == pytest.approx((0.26, 0.173), abs=0.004)
    user.sees_library("astronaut", "cat", "coffee")
    site.show(ASTRONAUT, CAT)
    user.sees_found("astronaut", "cat")
    assert user.distance_to("cat") == pytest.approx(0.72, abs=0.011)


def accept_a_near_match(user, site):
    site.show(DECAF)
    user.sees_found("like coffee")
    colours = user.page.evaluate(
        """() => [".outline.near", ".difference"].map(
            (each) => getComputedStyle(document.querySelector(each)).stroke)"""
    )
    assert colours == ["rgb(255, 184, 61)"] * 2
    user.press("Accept this print")
    user.sees_found("coffee")
    assert site.stored["coffee"].faces == ("front", "front")


def forget(user, site):
    site.show(ASTRONAUT)
    user.sees_found("astronaut")
    card = user[".card"].filter(has_text="astronaut")
    card.click()
    user.sees("#details", "24 × 24 cm, as given")  # noqa: RUF001
    expect(user["#details dd"].last).to_have_text("None")
    assert user["#details img"].evaluate("(image) => image.decode().then(() => image.naturalWidth)")
    user.press("Forget…")
    user.press("Keep it")
    user.press("Forget…")
    assert "astronaut" in site.stored
    user.press("Forget it")
    expect(card).to_have_count(0)
    assert "astronaut" not in site.stored
    user.sees_found()
    user.sees("#why", re.compile(r"Nothing is found\. (Voting|Verification): "))


def teach_a_can(user, site):
    site.show(CAN)
    eventually(lambda: site.shows(CAN))
    user.click((320, 240))
    user.sees("#taken img")
    user.choose("Can")
    user.teach("can", diameter=15)
    user.sees(".card[title=can]", "⌀ 15 ")
    user.sees_found("can")
    assert user.distance_to("can") == pytest.approx(0.475, abs=0.011)
    image, depth = view(CAN)
    relabelled = image.copy()
    relabelled[335:375, 270:370] = image[335:375, 369:269:-1]  # its last word, mirrored
    site.play([(relabelled, depth)])
    user.sees_found("like can")
    user.press("Accept this print")
    user.sees_found("can")
    assert site.stored["can"].size.height == pytest.approx(0.224, abs=0.006)


def teach_from_a_scan(user, site):
    trimesh = pytest.importorskip("trimesh")
    side, texture = CAN.side, Image.fromarray(CAN.side.texture[..., ::-1])
    print_ = trimesh.visual.TextureVisuals(side.paint * (1, -1) + (0, 1), image=texture)
    scan = trimesh.Trimesh(1000 * side.vertices, side.mesh.faces, visual=print_, process=False)
    user.sees("#state", "Running")
    user.drop("tin.glb", scan.export(file_type="glb"))
    user.sees("#lesson", "Teach tin.glb")
    user.press("Teach")
    user.sees("#refusal", re.compile(r"^tin\.glb is .* across"))
    user["[name=scan_unit]"].select_option("mm")
    user.teach("tin")
    user.sees(".card[title=tin]", "Scan")
    site.show(CAN)
    user.sees_found("tin")
    site.ask("forget", {"name": "tin"})


def walk_around(user, site):
    def begin():
        user.click((320, 240))
        user.sees("#lesson")
        user.choose("Walk-around")
        user.fill(name="turned")
        user.press("Start")
        user.sees("#walk .primary")
        expect(user["#marks .taken"]).to_have_count(1)

    site.show(CAN)
    eventually(lambda: site.shows(CAN))
    begin()
    site.show()
    user.sees("#coverage.lost")
    user.press("Cancel")
    user.sees("#watching")
    assert "turned" not in site.stored

    site.show(CAN)
    eventually(lambda: site.shows(CAN))
    begin()
    ring = user["#coverage"]
    first = int(ring.get_attribute("aria-valuenow"))
    site.play(turntable())
    eventually(lambda: int(ring.get_attribute("aria-valuenow")) > first + 20)
    user.press("Finish and keep")
    user.sees("#result", "turned")
    assert site.stored["turned"].shape == "measured"
    user.sees_found("turned")
    site.ask("forget", {"name": "turned"})
