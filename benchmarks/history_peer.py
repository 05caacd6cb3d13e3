"""Runs in the peers' own environment: history_peer.py nannyml|popmon YEAR.parquet

Each peer follows every column by day, with the first 21 days as its reference. The 4,044 tail
numbers and the second column of times are left out, in the peers' favour.
"""

import os
import sys

import pandas as pd


def with_nannyml(table):
    os.environ["NML_DISABLE_USAGE_LOGGING"] = "1"
    import nannyml

    early = table.date < table.date.min() + pd.Timedelta(days=21)
    calculator = nannyml.UnivariateDriftCalculator(
        list(table.columns.drop("date")), timestamp_column_name="date", chunk_period="D"
    )
    return calculator.fit(table[early]).calculate(table[~early]).to_df()


def with_popmon(table):
    import popmon

    settings = popmon.Settings(time_axis="date", reference_type="rolling")
    return popmon.df_stability_metrics(table, settings=settings, time_width="1d")


if __name__ == "__main__":
    year = pd.read_parquet(sys.argv[2]).drop(columns=["tailnum", "time_hour"])
    year = year.astype(dict.fromkeys(["carrier", "origin", "dest"], object))
    year["date"] = year.date.astype("datetime64[ns]")
    {"nannyml": with_nannyml, "popmon": with_popmon}[sys.argv[1]](year)
