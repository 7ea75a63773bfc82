"""Opens a report in Chromium and measures it."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
needs_browser = pytest.mark.skipif(BROWSER is None, reason="chromium is not on PATH")
# The report forbids scripts, so a page around it does the measuring.
MEASURE = """<meta charset="utf-8"><iframe width="{width}" height="800" srcdoc="{page}" onload="
  const page = this.contentDocument, all = name => [...page.querySelectorAll(name)];
  const box = element => element.getBoundingClientRect();
  const first = page.querySelector('.first'), bottom = first && box(first).bottom;
  const opening = all('body > *').filter(element => box(element).bottom <= bottom)
    .map(element => element.innerText).join(' ');
  all('details').forEach(element => element.open = true);
  const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
  const labels = all('figure > svg').map(svg => [...svg.querySelectorAll('text')].map(box));
  document.body.textContent = JSON.stringify({{
    first: opening, bottom,
    charts: all('figure > svg').map(svg => Math.min(box(svg).height, svg.getBBox().width)),
    overlaps: labels.flatMap(boxes => boxes.filter((a, i) => boxes.slice(i + 1).some(b => meet(a, b)))).length,
    labels: all('svg text').map(text => text.textContent),
    headings: all('h3').map(heading => heading.textContent),
    scripts: all('script').length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  }})"></iframe>"""


def first_screen(page, folder, width=1280):
    outer = folder / "outer.html"
    outer.write_text(MEASURE.format(width=width, page=html.escape(page)), "utf-8")
    flags = ["--headless", "--no-first-run", f"--user-data-dir={folder / 'profile'}", "--dump-dom"]
    flags += [f"--disable-{part}" for part in ("gpu", "quic", "background-networking", "component-update", "sync")]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    shown = subprocess.run(
        [BROWSER, *flags, outer.as_uri()], capture_output=True, encoding="utf-8", timeout=60, check=True
    )
    return json.loads(html.unescape(re.sub(r"<[^>]*>", "", shown.stdout)))
