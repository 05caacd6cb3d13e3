"""The three renderers, judged by what a terminal, a Markdown parser and a browser make of them."""

import re
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support import customers, dated, on

import gramless as gl
from gramless.common import wording
from gramless.common.privacy import Quoting
from gramless.report import html, markdown, terminal
from gramless.report.document import (
    Chart,
    Command,
    Document,
    Listing,
    PageOnly,
    Paragraph,
    Row,
    Section,
)

ATTACKS = [
    ('"><img src=x onerror=f()></pre>', None),
    ("[red]a[/] *b* `c` | [d](e) &lt; \\", None),
    ("{{ 7 * 7 }} $x^$ ~~y~~ _z_", None),
    ("@team #1 www.a.org http://a.org", None),
    ("- item", None),
    ("12. item", None),
    ("---", None),
    ("~~~", None),
    ("a\n\n# b\x1b[2J\u202e", "a\\n\\n# b\\x1b[2J\\u202e"),
]
"""Hostile texts, each with what a reader should see if that isn't the text itself."""


def dot(canvas):
    canvas.subplots().plot([0], [0], "o")


def everywhere(text):
    """A document with the text in 17 places that any reader sees, and 7 that only a page has."""
    plain = Listing([Row((text, text))])
    headed = Listing([Row((text, text, text), link="there")], ("name", text, text))
    card = Listing([Row((text, text, text), Chart(text, dot))], ("name", text, "sentence"))
    blocks = [
        Paragraph(text),
        Command(text),
        Section(text, [headed, plain], about=text, key={"red": text}, anchor="there"),
        PageOnly([card, Section(text, [Chart(text, dot)], folded=True)]),
        Document(text),
    ]
    return Document(text, "bad", text, [text], [(text, text)], blocks, [text])


class Parsed(HTMLParser):
    """The tags and the words of some HTML."""

    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data.replace("\u2060", "") + " "


def read(source):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    return Parsed(parser.render(source))


@pytest.mark.parametrize(("text", "seen"), ATTACKS)
def test_hostile_text_stays_text_in_a_terminal(text, seen):
    shown, harmless = (terminal.plain(everywhere(one)) for one in (text, "word"))
    assert shown.count(seen or text) == harmless.count("word") == 17
    assert len(shown.splitlines()) == len(harmless.splitlines())
    assert shown.replace("\n", "").isprintable()


@pytest.mark.parametrize(("text", "seen"), ATTACKS)
def test_hostile_text_stays_text_in_markdown(text, seen):
    shown, harmless = (read(markdown.render(everywhere(one))) for one in (text, "word"))
    assert shown.text.count(seen or text) == harmless.text.count("word") == 17
    assert shown.tags == harmless.tags


@pytest.mark.parametrize(("text", "seen"), ATTACKS)
def test_hostile_text_stays_text_on_a_page(open_page, text, seen):
    tags = "[...document.querySelectorAll('*')].map(element => element.tagName)"
    harmless = open_page(html.page(everywhere("word")), 360).evaluate(tags)
    shown = open_page(html.page(everywhere(text)), 360)
    assert shown.text_content("main").count(seen or text) == 24
    assert shown.title() == f"{seen or text} · gramless"
    assert shown.evaluate("[...document.images].map(image => image.alt)") == [seen or text] * 2
    assert shown.evaluate(tags) == harmless


def figures(text):
    return re.findall(r"\d+(?:[.,]\d+)*%?", text)


def is_part_of(some, more):
    remaining = iter(more)
    return all(one in remaining for one in some)


def compared(rng):
    before, after = customers(rng, 600), customers(rng, 600)
    after = after.assign(age=after.age + 6, spend=rng.permutation(after.spend), new=1)
    return gl.compare(before, after.rename(columns={"plan": "plan 2"}), rng=0)


def followed(rng):
    table = dated(days=30)
    table.loc[on(table, "2026-01-29"), "age"] = None
    return gl.history(table, "time")


def caused(rng):
    x, noise = rng.normal(size=(2, 200))
    return gl.cause_effect(x, x**2 + noise / 2, rng=0)


@pytest.mark.parametrize(
    "make", [compared, followed, caused, lambda rng: gl.dependence(customers(rng, 300), rng=0)]
)
def test_the_three_renderers_give_the_same_figures(make):
    document = make(np.random.default_rng(0))._document()
    printed = figures(terminal.plain(document))
    page = Parsed(html.page(document).partition("<main")[2].partition("</main")[0]).text
    assert len(printed) >= 10
    assert figures(read(markdown.render(document)).text) == printed
    assert is_part_of(sorted(printed), sorted(figures(page)))


def test_only_a_terminal_quotes_rare_cells():
    document = Document("Fine", notices=[Quoting("It has 'Quimby'.", "It has rare values.")])
    assert terminal.plain(document) == "Fine.\n\nNote: It has 'Quimby'."
    for report in markdown.render(document), html.page(document), html.fragment(document):
        assert ("Quimby" in report, "It has rare values." in report) == (False, True)


def test_a_long_table_is_cut_and_the_rest_counted(open_page):
    rows = [Row((f"row {k}", "x")) for k in range(2100)]
    document = Document("Long", blocks=[Listing(rows, ("name", "value"), most=3)])
    assert terminal.plain(document).endswith("2  x\n  and 2,097 more, in the JSON and the report")
    assert markdown.render(document).endswith("| row 49 | x |\n\nAnd 2,050 more, in the JSON.\n")
    page = open_page(html.page(document), 360)
    assert page.locator("tbody tr:visible").count() == 3
    page.click("summary")
    assert page.locator("tbody tr:visible").count() == 2000
    assert "And 100 more, in the JSON." in page.inner_text("main")


def test_a_header_sorts_its_table_by_size_folded_rows_included(open_page):
    sizes = "9% (2% to 30%)", "", "1,200", "≤ 0.001", "unknown", "-3", "2e-05", "10%"
    rows = [Row((f"shop {13 - k}", size)) for k, size in enumerate(sizes)]
    page = open_page(html.page(Document("Shops", blocks=[Listing(rows, ("shop", "size"), 3)])), 360)
    cells = page.locator("tbody td")
    rising = ["-3", "2e-05", "≤ 0.001", "9% (2% to 30%)", "10%", "1,200"]
    page.get_by_role("button", name="size").click()
    assert cells.all_text_contents() == [*rising, "unknown", ""]
    assert page.locator("tbody td:visible").all_text_contents() == rising[:3]
    page.keyboard.press("Enter")
    assert cells.all_text_contents() == [*rising[::-1], "unknown", ""]
    assert page.locator("th[aria-sort=descending]").inner_text() == "size"
    page.keyboard.press("Enter")
    assert cells.all_text_contents() == list(sizes)
    page.get_by_role("button", name="shop").click()
    assert page.locator("tbody th").all_text_contents() == [f"shop {k}" for k in range(6, 14)]


@given(st.text("ab_", max_size=80), st.text("ab_", min_size=1, max_size=3), st.integers(8, 60))
def test_names_that_differ_at_the_end_still_do_when_shortened(start, end, longest):
    first, second = (wording.name(start + own, longest) for own in (end, "_" * 3))
    assert len(first) == min(len(start + end), longest)
    assert first.endswith(end)
    assert (first == second) <= (start + end).endswith("___")


def test_a_section_with_nothing_to_show_has_no_heading():
    empty, drawn = (
        Section("Empty", [Listing([]), Paragraph("")]),
        Section("Drawn", [Chart("", dot)]),
    )
    document = Document("Fine", blocks=[empty, drawn])
    assert (terminal.plain(document), markdown.render(document)) == ("Fine.", "## Fine\n")
    assert re.findall("<h2>(.*)</h2>", html.page(document)) == ["Drawn"]


def test_text_loads_neither_matplotlib_nor_jinja():
    script = """
import sys, numpy as np, gramless as gl
from gramless.models import page
from gramless.models.components import embedding
x, noise = np.random.default_rng(0).normal(size=(2, 3000))
table = {"x": x, "y": np.where(np.arange(3000) < 2900, x**2 + noise, np.nan)}
days = np.datetime64("2026-01-01") + np.arange(30).repeat(100)
for result in (
    gl.compare(x[:200], x[200:400] + 1), gl.history(table | {"day": days}, "day"),
    gl.dependence({k: v[:200] for k, v in table.items()}), gl.cause_effect(x[:99], x[:99] ** 2),
):
    str(result), result.to_markdown()
print({"matplotlib", "jinja2"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "set()\n", done.stderr
