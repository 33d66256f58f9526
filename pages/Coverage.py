from pages.widgets import coverage_behaviour, coverage_inventory, coverage_suite, coverage_tasks, url
from pages.widgets.layout import page

SENTENCE = "Which kinds of real work, and which agent behaviours, the benchmarks test, and which they never do."
SECTIONS = {
    "work": ("Work covered", coverage_suite.covered),
    "gaps": ("Gaps and what-if", coverage_suite.gaps),
    "inventory": ("Inventory", coverage_inventory.inventory),
    "tasks": ("Tasks", coverage_tasks.tasks),
    "behaviour": ("Behaviour: rubric", coverage_behaviour.scored),
    "measured": ("Behaviour: measured", coverage_behaviour.measured),
    "method": ("Method", coverage_suite.method),
}

with page("Coverage", SENTENCE, filters=False) as view:
    section = url.tabs("section", {name: label for name, (label, _) in SECTIONS.items()})
    coverage_inventory.last_change()
    SECTIONS[section][1](view)
