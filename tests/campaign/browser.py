"""What headless Chromium makes of a page, with every host name unresolvable."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

PROBE = """<script>addEventListener("load", () => {
  const all = selector => [...document.querySelectorAll(selector)], colours = {};
  for (const swatch of all(".swatch")) {
    const variant = swatch.parentElement.innerText;
    colours[variant] = [...new Set([...colours[variant] ?? [], getComputedStyle(swatch).backgroundColor])];
  }
  document.body.textContent = JSON.stringify({
    headings: all("h2").map(heading => heading.innerText),
    firstTableBottom: all("table")[0].getBoundingClientRect().bottom,
    images: all("img").map(image => image.complete && image.naturalWidth >= image.clientWidth),
    fetched: performance.getEntriesByType("resource").map(entry => entry.name),
    overflows: document.documentElement.scrollWidth > innerWidth,
    text: document.body.innerText,
    colours,
  });
});</script>"""
FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"),
    *("--window-size=1280,800", "--dump-dom"),
]


def inspect_page(page, folder):
    """The page is copied to the empty `folder`, away from any file that it might lean on."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    copy = folder / "page.html"
    copy.write_text(page.read_text(encoding="utf-8").replace("</head>", f"{PROBE}</head>"), encoding="utf-8")
    # Chromium's sandbox refuses to start as root.
    own = [f"--user-data-dir={folder / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0)]
    run = subprocess.run(
        [chromium, *FLAGS, *own, copy.as_uri()], capture_output=True, check=True, timeout=120
    )
    return json.loads(html.unescape(re.search("<body>(.*)</body>", run.stdout.decode(), re.DOTALL)[1]))
