"""Reads the examples in the README and the manual."""

import os
import re

from harness import BIN, REPO

PATH = {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}


def text_of(name):
    return (REPO / name).read_text(encoding="utf-8")


def blocks(text):
    """Each fenced block: the file that it is introduced as, its language and its content."""
    return re.findall(r"(?:`([\w./-]+)`:\n\n)?```(\w+)\n(.*?)```", text, re.DOTALL)


def block(name, language, number=0):
    return [code for _, kind, code in blocks(text_of(name)) if kind == language][number]


def file_in(name, file):
    """The block that a page introduces as this file."""
    return next(code for each, _, code in blocks(text_of(name)) if each == file)
