import csv
import json
from statistics import mean, stdev

with open("seeds.csv") as file:
    rows = list(csv.DictReader(file))
plain = [float(row["plain"]) for row in rows]
warmup = [float(row["warmup"]) for row in rows]
gains = [after - before for before, after in zip(plain, warmup, strict=True)]
margin = 2.201 * stdev(gains) / len(gains) ** 0.5  # Student's t, 11 degrees of freedom
results = {"plain": mean(plain), "warmup": mean(warmup), "low": mean(gains) - margin, "high": mean(gains) + margin}
with open("results.json", "w") as file:
    print(json.dumps({name: round(value, 5) for name, value in results.items()}, indent=1), file=file)
