"""gramless demo"""

import sys

from gramless.cli import output


def command(
    report: output.Report = None, as_json: output.Json = False, seed: output.Seed = 0
) -> None:
    """Compare two real tables that scikit-learn ships."""
    from sklearn.datasets import load_diabetes

    from gramless.inference.compare.api import compare
    from gramless.sources.memory import from_memory

    output.check_report(report, [])
    print(
        "gramless: Diabetes patients (Efron, Hastie, Johnstone and Tibshirani, 2004): are those "
        "of 50 and over like the younger ones?",
        file=sys.stderr,
    )
    measures, progression = load_diabetes(return_X_y=True, scaled=False)
    names = "sex", "BMI", "blood pressure", "cholesterol", "LDL", "HDL", "cholesterol / HDL"
    columns = dict(zip((*names, "log triglycerides", "glucose"), measures.T[1:], strict=True))
    table = columns | {"progression": progression}
    older = measures[:, 0] >= 50
    before, after = (
        from_memory({name: values[rows] for name, values in table.items()}, label)
        for rows, label in ((~older, "under 50"), (older, "50 and over"))
    )
    result = compare(before, after, rng=seed)
    output.show_comparisons([result], result.to_dict() if as_json else None, report)
