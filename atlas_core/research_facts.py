"""The taxonomy of research runs, and its grades."""

from atlas_core.records import Impact

TAXONOMY = "arft"
# ARFT's two grades. `Label.rule` keeps the grade, and the impact lets reports count either alone.
GRADES: dict[str, Impact] = {"hit": "critical", "partial": "partial"}
