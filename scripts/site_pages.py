"""A hook of mkdocs, which adds each command's help and the changelog to the site."""

import subprocess
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parent.parent
COMMANDS = "integrate view export plot accelerate cluster merge compress inspect bench devices"
COMMANDS += " simulate"


def _help_of(command: str) -> str:
    words = [str(ROOT / "build/bin/ringfold"), command, "--help"]
    return f"## {command}\n\n```text\n{subprocess.check_output(words, text=True)}```\n"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pages = {
        "commands.md": "\n".join(["# Every option\n", *map(_help_of, COMMANDS.split())]),
        "changes.md": (ROOT / "CHANGELOG.md").read_text().replace("](docs/", "]("),
    }
    for name, content in pages.items():
        files.append(File.generated(config, name, content=content))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    return markdown.replace("](../CHANGELOG.md", "](changes.md")
