"""The machine's Chromium, and a page of the console that notes whatever goes wrong in it."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
_PATIENCE_MS = 120_000


@contextmanager
def chromium():
    arguments = [
        # As on a machine without a GPU, where only WebGL is emulated.
        "--use-angle=swiftshader-webgl",
        "--enable-unsafe-swiftshader",
        "--disable-quic",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    expect.set_options(timeout=_PATIENCE_MS)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=arguments) as browser,
    ):
        yield browser


class Console:
    def __init__(self, context):
        self.page = context.new_page()
        self.page.set_default_timeout(_PATIENCE_MS)
        self.requests, self.problems = [], []
        self.page.on("request", lambda request: self.requests.append(request))
        self.page.on("pageerror", lambda error: self.problems.append(error.stack))
        self.page.on("console", self._note)
        self.page.on("dialog", self._answer)

    def _note(self, message):
        # A refusal is an ordinary answer, which the browser logs all the same.
        if message.type == "error" and "Failed to load resource" not in message.text:
            self.problems.append(message.text)

    def _answer(self, dialog):
        if dialog.type != "confirm":
            self.problems.append(f"a script ran: {dialog.message}")
        dialog.accept()

    def sign_in(self, url, key):
        self.page.goto(url)
        self.page.get_by_label("Or paste a key").fill(key)
        self.click("Sign in")

    def click(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()
        return self.page.get_by_role("tabpanel", name=name)

    def drop(self, filename, content):
        script = """([name, text]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([text], name));
            return transfer;
        }"""
        self.page.locator(".stage").wait_for()
        transfer = self.page.evaluate_handle(script, [filename, content])
        self.page.dispatch_event(".stage", "drop", {"dataTransfer": transfer})

    def drawn(self, caption):
        expect(self.page.locator(".caption")).to_contain_text(caption)
        expect(self.page.locator(".cover")).to_be_empty()

    def colors_drawn(self):
        """The colours on the screen in the graph's view, apart from what lies over it."""
        script = """async (bytes) => {
            const image = await createImageBitmap(new Blob([new Uint8Array(bytes)]));
            const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
            context.drawImage(image, 0, 0);
            const { buffer } = context.getImageData(0, 0, image.width, image.height).data;
            return [...new Set(new Uint32Array(buffer))];
        }"""
        shot = self.page.locator(".surface").screenshot(mask=[self.page.locator(".floating")])
        return {
            f"#{pixel.to_bytes(4, 'little')[:3].hex()}" for pixel in self.page.evaluate(script, list(shot))
        }

    def open_tool(self, title):
        panel = self.tab("Tools")
        if (back := panel.get_by_role("button", name="All tools")).is_visible():
            back.click()
        panel.get_by_label("Find a tool").fill(title)
        panel.locator(".tool", has=self.page.get_by_text(title, exact=True)).click()
        panel.get_by_role("heading", name=title).wait_for()
        return panel

    def run_tool(self, title, **fields):
        panel = self.open_tool(title)
        for name, value in fields.items():
            control = panel.locator(f"[name={name}]")
            if not control.is_visible():
                panel.get_by_text("More options").click()
            if control.evaluate("control => control.tagName") == "SELECT":
                control.select_option(label=value)
            else:
                control.fill(str(value))
        self.click("Run")
        return panel.locator(".outcome")
