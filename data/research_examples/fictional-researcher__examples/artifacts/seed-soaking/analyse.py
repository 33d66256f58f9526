import csv
import json
from statistics import mean, stdev

with open("trays.csv") as file:
    rows = list(csv.DictReader(file))
dry = [float(row["dry"]) for row in rows]
soaked = [float(row["soaked"]) for row in rows]
gains = [after - before for before, after in zip(dry, soaked, strict=True)]
margin = 2.201 * stdev(gains) / len(gains) ** 0.5  # Student's t, 11 degrees of freedom
results = {"dry": mean(dry), "soaked": mean(soaked), "low": mean(gains) - margin, "high": mean(gains) + margin}
with open("results.json", "w") as file:
    print(json.dumps({name: round(value, 5) for name, value in results.items()}, indent=1), file=file)
