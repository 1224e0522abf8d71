"""Write the manual as web pages, for the add-on to open with no network: manual.py OUT. It needs Markdown."""

import html
import re
import shutil
import sys
from pathlib import Path

import markdown

ROOT = Path(__file__).resolve().parent.parent
STYLE = """
body { max-width: 52em; margin: 2em auto; padding: 0 1em; font: 16px/1.5 system-ui, sans-serif }
:root { color-scheme: light dark }
img { max-width: 100% }
table { border-collapse: collapse }
td, th { border: 1px solid #8886; padding: 0.3em 0.6em; text-align: left }
pre { background: #8882; padding: 0.8em; overflow-x: auto }
"""


def page(source: Path) -> str:
    text = source.read_text(encoding="utf-8")
    body = markdown.markdown(text, extensions=["tables", "fenced_code", "toc"])
    body = re.sub(r'(href="[^":]*)\.md(?=["#])', r"\1.html", body)
    home = "../" * len(source.parent.relative_to(ROOT).parts) + "README.html#manual"
    return (
        f'<!doctype html><meta charset="utf-8"><title>{html.escape(text.partition(chr(10))[0].lstrip("# "))}</title>'
        f'<style>{STYLE}</style><a href="{home}">Footfall manual</a>{body}'
    )


def write(out: Path) -> None:
    for source in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.*"), *ROOT.glob("models/*/card.md")):
        target = out / source.relative_to(ROOT)
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.suffix == ".md":
            target.with_suffix(".html").write_text(page(source), encoding="utf-8")
        else:
            shutil.copy(source, target)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
