"""What the fern of own_world.py knows, as a table. Usage: sql_from_pandas.py [FILE]"""

import sqlite3
import sys

import pandas as pd

database = sqlite3.connect(f"file:{sys.argv[1] if sys.argv[1:] else 'animat.db'}?mode=ro", uri=True)
values = pd.read_sql(
    "SELECT concept, action, q FROM concept_values WHERE animat = ?", database, params=["fern"]
)
print(values.pivot(index="concept", columns="action", values="q").round(3))
