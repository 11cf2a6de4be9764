#!/usr/bin/env python3
"""Drives headless Chromium by mouse, finger and keyboard. Run by itself, it takes a screenshot."""

import argparse
import base64
import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-smooth-scrolling --log-level=3
    --remote-debugging-pipe""".split()
NEXT_FRAME = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, " ": 32, "PageUp": 33, "PageDown": 34, "End": 35,
             "Home": 36, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}
SHIFT = 8
PHONE, DESKTOP = 390, 1100

# Finding an element by a selector and a text that it holds, and where that text is drawn.
HELPERS = """
    find = (selector, text = "") => [...document.querySelectorAll(selector)]
        .find(one => one.textContent.includes(text) && one.checkVisibility());
    boxOf = (root, text) => {
        const walk = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), range = new Range();
        while (walk.nextNode()) {
            const at = walk.currentNode.data.indexOf(text);
            if (at >= 0) {
                range.setStart(walk.currentNode, at);
                range.setEnd(walk.currentNode, at + text.length);
                return {parent: walk.currentNode.parentElement, box: range.getBoundingClientRect()};
            }
        }
    };
    isSeen = (root, text) => {
        const {parent, box} = root && boxOf(root, text) || {};
        return Boolean(box) && [box.left + 1, box.right - 1].every(x =>
            document.elementFromPoint(x, box.top + box.height / 2) === parent);
    };
"""


class Tab:
    """One tab, driven through the DevTools protocol."""

    def __init__(self, channel: socket.socket) -> None:
        self.channel = channel
        self.unread = b""
        self.events: list[dict[str, Any]] = []
        self.session: dict[str, str] = {}
        self.width, self.height, self.scheme = DESKTOP, 700, "light"
        self.opened: set[str] = set()
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def receive(self) -> dict[str, Any]:
        while b"\0" not in self.unread:
            block = self.channel.recv(1 << 16)
            if not block:
                sys.exit("Chromium has gone")
            self.unread += block
        text, self.unread = self.unread.split(b"\0", 1)
        message: dict[str, Any] = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method: str, **params: Any) -> Any:
        request = {"id": 1, "method": method, "params": params, **self.session}
        self.channel.sendall(json.dumps(request).encode() + b"\0")
        while "id" not in (reply := self.receive()):
            continue
        if "error" in reply or "exceptionDetails" in reply["result"]:
            raise AssertionError(f"{method} {params}: {reply}")
        return reply["result"]

    def load(self, method: str, **params: Any) -> None:
        start = len(self.events)
        self.call(method, **params)
        while not any(event["method"] == "Page.loadEventFired" for event in self.events[start:]):
            self.receive()
        self.act(HELPERS)

    def open(self, page: str) -> None:
        # The query makes each opening a new entry of the history, with no place to return to.
        url = f"{Path(page).resolve().as_uri()}?{len(self.opened)}"
        self.opened.add(url)
        self.call("Emulation.setDeviceMetricsOverride", width=self.width, height=self.height,
                  deviceScaleFactor=1, mobile=self.width == PHONE)
        self.call("Emulation.setTouchEmulationEnabled", enabled=self.width == PHONE)
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": self.scheme}])
        self.load("Page.navigate", url=url)

    def value(self, expression: str) -> Any:
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                         awaitPromise=True)["result"].get("value")

    def act(self, statements: str = "") -> None:
        self.value(f"{statements}; {NEXT_FRAME}")

    def of(self, selector: str, text: str, expression: str) -> Any:
        return self.value(f"(it => {expression})(find(...{json.dumps([selector, text])}))")

    def text(self, selector: str) -> Any:
        return self.of(selector, "", "it?.textContent")

    def texts(self, selector: str) -> Any:
        return self.value(f"[...document.querySelectorAll({json.dumps(selector)})]"
                          ".filter(one => one.checkVisibility()).map(one => one.textContent)")

    def sees(self, selector: str, text: str) -> Any:
        """Whether the text is drawn on the screen, neither cut off nor covered."""
        return self.of(selector, text, f"isSeen(it, {json.dumps(text)})")

    def box(self, selector: str, text: str = "") -> Any:
        return self.of(selector, text, "(it.scrollIntoView({block: 'nearest'}), "
                                       "it.getBoundingClientRect().toJSON())")

    def mouse(self, kind: str, x: float, y: float) -> None:
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def click(self, selector: str, text: str = "") -> None:
        box = self.box(selector, text)
        for kind in ("mousePressed", "mouseReleased"):
            self.mouse(kind, box["left"] + 4, box["top"] + box["height"] / 2)
        self.act()

    def drag(self, x: float, y: float, across: float, down: float) -> None:
        """With a finger on a phone, and otherwise with the mouse."""
        path = [(x + across * part / 6, y + down * part / 6) for part in range(7)]
        for index, (x, y) in enumerate(path):
            if self.width == PHONE:
                self.call("Input.dispatchTouchEvent", type="touchMove" if index else "touchStart",
                          touchPoints=[{"x": x, "y": y}])
            else:
                self.mouse("mouseMoved" if index else "mousePressed", x, y)
        if self.width == PHONE:
            self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
        else:
            self.mouse("mouseReleased", x, y)
        self.act()

    def press(self, *keys: str, modifiers: int = 0) -> None:
        for key in keys:
            for kind in ("keyDown", "keyUp"):
                self.call("Input.dispatchKeyEvent", type=kind, key=key, modifiers=modifiers,
                          windowsVirtualKeyCode=KEY_CODES[key],
                          text={"Enter": "\r", " ": " "}.get(key, ""))
        self.act()

    def tab_to(self, selector: str) -> None:
        for _ in range(60):
            self.press("Tab")
            if self.value(f"document.activeElement.matches({json.dumps(selector)})"):
                return
        raise AssertionError(f"the Tab key does not reach {selector}")

    def search(self, words: str) -> None:
        self.act("search.focus(); search.select()")
        self.call("Input.insertText", text=words or " ")
        self.act()

    def travel(self, entries: int) -> None:
        self.value("new Promise(done => { addEventListener('popstate', () => done(), {once: true});"
                   f"history.go({entries}); }})")
        self.act()

    def screenshot(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def take_faults(self) -> list[dict[str, Any]]:
        """Whatever a page threw, did against its own policy or asked for but itself."""
        events, self.events = self.events, []
        return [event for event in events
                if event["method"] in ("Runtime.exceptionThrown", "Log.entryAdded")
                or event["method"] == "Network.requestWillBeSent"
                and event["params"]["request"]["url"] not in self.opened]


@contextlib.contextmanager
def chromium() -> Iterator[Tab]:
    ours, theirs = socket.socketpair()
    flags = FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else [])
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        # Chromium reads commands from descriptor 3 and answers on 4.
        browser = subprocess.Popen(["sh", "-c", 'exec chromium "$@" 3<&0 4<&0 </dev/null', "sh",
                                    f"--user-data-dir={profile}", *flags], stdin=theirs.fileno())
        theirs.close()
        try:
            yield Tab(ours)
        finally:
            browser.terminate()
            browser.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scheme", choices=["light", "dark"], default="light")
    parser.add_argument("--width", type=int, default=DESKTOP)
    parser.add_argument("--height", type=int, default=700)
    parser.add_argument("page")
    parser.add_argument("screenshot", type=Path)
    options = parser.parse_args()

    with chromium() as tab:
        tab.width, tab.height, tab.scheme = options.width, options.height, options.scheme
        tab.open(options.page)
        tab.screenshot(options.screenshot)
        if faults := tab.take_faults():
            sys.exit(str(faults))


if __name__ == "__main__":
    main()
