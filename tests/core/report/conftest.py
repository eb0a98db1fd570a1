from itertools import combinations
from unittest.mock import patch

import pytest
from matplotlib.text import Text
from playwright.sync_api import sync_playwright

from tests.real import program
from timescore_core.report import plate
from timescore_core.report.style import house_style


def layout_faults(figure):
    """Texts that cover one another or leave the figure."""
    boxes, draw = [], Text.draw

    def noting(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            boxes.append((text.get_text(), Text.get_window_extent(text, renderer).padded(-0.7)))

    with house_style(), patch.object(Text, "draw", noting):
        figure.draw_without_rendering()
    faults = [(text, "cut off") for text, box in boxes if figure.bbox.count_contains(box.corners()) < 4]
    return faults + [(a, b) for (a, one), (b, other) in combinations(boxes, 2) if one.overlaps(other)]


@pytest.fixture(scope="session")
def write():
    """Calls a report's writer, and requires that no figure failed and that no text covers another."""

    def checked(writer, *arguments, dpi=50, **options):
        faults, files = {}, plate.Plate.files

        def saving(drawn, name):
            made = files(drawn, name)
            faults[name] = layout_faults(drawn.figure)
            return made

        with patch.object(plate.Plate, "files", saving), patch.object(plate, "DPI", dpi):
            report = writer(*arguments, **options)
        assert report.failed == {}
        assert {name: found[:3] for name, found in faults.items() if found} == {}
        return report

    return checked


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def visit(browser):
    """Opens a page, and requires of it sound images, a silent console, no dialog and no request."""
    context = browser.new_context(offline=True)
    trouble = []

    def opened(path):
        page = context.new_page()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: trouble.append(str(what)))
        page.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))
        page.goto(path.as_uri())
        assert page.evaluate("[...document.images].every(image => image.complete && image.naturalWidth > 0)")
        assert page.locator("script").count() == 1
        assert path.stat().st_size < 10_000_000
        return page

    yield opened
    context.close()
    assert trouble == []
