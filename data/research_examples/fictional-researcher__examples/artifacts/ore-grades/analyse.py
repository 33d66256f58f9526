import csv
import json
from statistics import mean, mode

with open("samples.csv") as file:
    rows = list(csv.DictReader(file))
train, test = rows[:20], rows[20:]


def predict(sample):
    return min(rows, key=lambda row: abs(float(row["density"]) - float(sample["density"])))["grade"]


commonest = mode(row["grade"] for row in train)
results = {
    "nearest": mean(predict(row) == row["grade"] for row in test),
    "baseline": mean(row["grade"] == commonest for row in test),
}
with open("results.json", "w") as file:
    print(json.dumps({name: round(value, 5) for name, value in results.items()}, indent=1), file=file)
