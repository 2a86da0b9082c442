"""Headless Chromium, driven over its debugging pipe."""

import base64
import fcntl
import json
import os
import select
import subprocess

FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # which root, as in a container, cannot have
    "--no-zygote",
    "--no-first-run",
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-extensions",
    # Chromium would prepare pages of its own, which takes longer than the tests.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI,"
    "SpareRendererForSitePerProcess,InitialWebUI",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


class Browser:
    """One tab. `faults` lists the page's exceptions and logged errors, and `requests` its URLs."""

    def __init__(self, program, folder, width=1300, height=1000):
        (commands, self.commands), (self.replies, replies) = os.pipe(), os.pipe()

        def place_pipes():  # Chromium expects them as 3 and 4
            ends = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 5) for end in (commands, replies)]
            os.dup2(ends[0], 3)
            os.dup2(ends[1], 4)

        self.process = subprocess.Popen(
            [program, *FLAGS, f"--user-data-dir={folder}/profile", "about:blank"],
            preexec_fn=place_pipes,
            close_fds=False,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        os.close(commands)
        os.close(replies)
        self.unread, self.events, self.number, self.session = b"", [], 0, {}
        self.send("Target.setDiscoverTargets", discover=True, filter=[{"type": "page"}])
        tab = self.wait_for("Target.targetCreated")["targetInfo"]["targetId"]
        self.session = self.send("Target.attachToTarget", targetId=tab, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.send(f"{domain}.enable")
        self.resize(width, height)

    def close(self):
        os.close(self.commands)  # which makes it quit
        try:
            self.process.wait(20)
        finally:
            self.process.kill()
            os.close(self.replies)

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.replies], [], [], 120)[0], "Chromium does not answer"
            chunk = os.read(self.replies, 1 << 20)
            assert chunk, "Chromium has ended"
            self.unread += chunk
        message, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def send(self, method, **params):
        self.number += 1
        command = {"id": self.number, "method": method, "params": params} | self.session
        os.write(self.commands, json.dumps(command).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.number:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def wait_for(self, method, **values):
        while True:
            for params in self.seen(method):
                if values.items() <= params.items():
                    return params
            self.receive()

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.send("Emulation.setDeviceMetricsOverride", **size)

    def open(self, path):
        self.events.clear()
        self.send("Page.navigate", url=path.as_uri())
        self.wait_for("Page.loadEventFired")

    @property
    def faults(self):
        logged = [params["entry"] for params in self.seen("Log.entryAdded")]
        errors = [entry for entry in logged if entry["level"] == "error"]
        return self.seen("Runtime.exceptionThrown") + errors

    @property
    def requests(self):
        return [params["request"]["url"] for params in self.seen("Network.requestWillBeSent")]

    def __call__(self, expression):
        reply = self.send(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def mouse(self, kind, x, y, **more):
        self.send("Input.dispatchMouseEvent", type=f"mouse{kind}", x=x, y=y, **more)

    def screenshot(self):
        return base64.b64decode(self.send("Page.captureScreenshot")["data"])
