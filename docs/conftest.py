"""Lets the examples of the guide read real data from the folder that they run in."""

import pytest
from support import shared


@pytest.fixture(autouse=True)
def _beside_the_data(request, monkeypatch):
    if request.path.name == "why.md":
        monkeypatch.chdir(shared("flights.csv.gz").parent)
