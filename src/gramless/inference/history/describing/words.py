"""How each measure is put into words."""

WORDS = {
    "rows": ("{} rows", "rows"),
    "repeated rows": ("{} of rows repeat another", "share of rows that repeat another"),
    "undated": ("{} of the rows that came had no time", "share of rows with no time"),
    "crowd": ("about {} of rows are nearly the same", "share of rows that are nearly the same"),
    "metric": (
        "the model's {level} is {} worse than its inputs lead to expect",
        "how much worse the {level} is than the inputs lead to expect",
    ),
    "missing": ("missing {}", "share missing"),
    "missing in segment": (
        "missing {} where {other} = {level}",
        "share missing where {other} = {level}",
    ),
    "missing alone": ("missing on its own in {} of rows", "share missing on its own"),
    "labels": ("{} of values are text", "share of values that are text"),
    "repeated": ("{} of values repeat another", "share of values that repeat another"),
    "distinct": ("{} distinct values", "distinct values"),
    "commonest": ("the commonest value makes up {}", "share of the commonest value"),
    "spike": ("one value exceeds its neighbours by {} of values", "height of the tallest spike"),
    "middle spike": (
        "one value near the median exceeds its neighbours by {} of values",
        "height of the tallest spike near the median",
    ),
    "decimals": (
        "{} of the first 7 decimals in use on average",
        "mean number of decimals, up to 7",
    ),
    "fractions": ("{} of values have decimals", "share of values with decimals"),
    "more decimals": (
        "{} of values have more than {level} decimal(s)",
        "share of values with more than {level} decimal(s)",
    ),
    "share": ("{} of values are {level}", "share of values that are {level}"),
    "unseen": ("{} of values were never seen before", "share of values never seen before"),
    "centre": ("typical value {}", "typical value"),
    "quantile": ("{level} {}", "{level}"),
    "spread": ("the middle 80% of values span {}", "span of the middle 80%"),
    "extreme": ("{level} value {}", "{level} value"),
    "mean length": ("mean length {}", "mean length"),
    "spelling": ("{} of dates are spelt {level}", "share of dates that are spelt {level}"),
    "upper case": ("{} of values are in capitals", "share of values in capitals"),
    "word": ("{} of values contain {level}", "share of values that contain {level}"),
    "component": ("component {level} has mean {}", "mean of component {level}"),
    "vector spread": ("the vectors' spread is {}", "spread of the vectors"),
    "gap": ("dependence on {other} is {}", "dependence on {other}"),
    "correlation": ("rank correlation with {other} is {}", "rank correlation with {other}"),
    "off the line": (
        "a line through the other columns leaves {} of its spread",
        "spread that a line through the other columns leaves",
    ),
    "off the curve": (
        "the other columns leave {} of its spread unexplained",
        "spread that the other columns leave unexplained",
    ),
    "far off the curve": (
        "2% of rows are {} standard deviations or more from what the other columns predict",
        "distance of the worst rows from what the other columns predict",
    ),
    "score in segment": (
        "mean normal score {} where {other} = {level}",
        "mean normal score where {other} = {level}",
    ),
    "median in segment": ("median {} where {other} = {level}", "median where {other} = {level}"),
}
"""For each measure, a clause with a place for its value, and the label of its chart."""
