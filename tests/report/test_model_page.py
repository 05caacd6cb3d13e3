"""The page of `fit`, in a real browser."""

import numpy as np
import pytest
from support import HOSTILE, customers

import gramless as gl
from gramless.columns.schema import Roles
from gramless.models.evaluation import evaluate, evaluate_classes
from gramless.models.holdout import Request
from gramless.models.page import EvaluationReport
from gramless.sources.memory import from_memory


@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_has_its_charts_and_names_stay_text(open_page, width):
    table = customers(np.random.default_rng(0), 200)
    table = from_memory(table.rename(columns={"spend": HOSTILE, "income": HOSTILE * 3}), "table")
    result = evaluate(gl.GaussianProcess(), table, HOSTILE, Roles(), Request())
    page = open_page(EvaluationReport(result).to_html(), width)
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 4
    assert "<img src=x" in page.inner_text("h1")
    assert f"cover {result.coverage():.1%}" in page.locator("table").first.inner_text()
    assert page.locator("img[onerror]").count() == 0


def test_the_page_of_a_classifier(open_page):
    table = customers(np.random.default_rng(0), 200)
    table = from_memory(table.assign(plan=np.where(table.age > 40, HOSTILE, "!")), "table")
    result = evaluate_classes(gl.GaussianProcessClassifier(), table, "plan", Roles(), Request())
    page = open_page(EvaluationReport(result).to_html(), 360)
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 2
    assert f"{result.log_loss:.3f}" in page.locator("table").first.inner_text()
    assert page.locator("img[onerror]").count() == 0
