"""Made-up downloads in the layouts of O*NET and ESCO, small enough to work by hand."""

from atlas_core.coverage.assignment import shipped_labels

_FIRST = shipped_labels().drop_duplicates("operation").set_index("operation").activity_id
ANALYSIS, TEACHING, NOTHING = _FIRST["analysis"], _FIRST["teaching"], _FIRST["none"]

# Salience: task 1 is 4 × 0.9 = 3.6, task 2 is 2 × 0.5 × 0.5 = 0.5, task 3 is 0.75, task 4 is 5, task 5 is 3.
RELEASE = {
    "Task Statements.txt": [
        ["O*NET-SOC Code", "Task ID", "Task", "Task Type"],
        ["23-1011.00", 1, "Weigh a case, then explain it.", "Core"],
        ["23-1011.00", 2, '"Second" a colleague.', "Supplemental"],
        ["23-1011.00", 3, "Tidy the café.", "n/a"],
        ["25-2021.00", 4, "Give a lesson.", "Core"],
        ["35-3023.00", 5, "Count the takings.", "Core"],
    ],
    "Job Zones.txt": [["O*NET-SOC Code", "Job Zone"], ["23-1011.00", 5], ["25-2021.00", 4], ["35-3023.00", 2]],
    "Task Ratings.txt": [
        ["O*NET-SOC Code", "Task ID", "Scale ID", "Category", "Data Value"],
        ["23-1011.00", 1, "FT", 1, 12.5],
        *(
            [code, task, scale, "n/a", value]
            for code, task, *values in [
                ("23-1011.00", 1, 4.0, 90),
                ("23-1011.00", 2, 2.0, 50),
                ("25-2021.00", 4, 5.0, 100),
                ("35-3023.00", 5, 3.0, 100),
            ]
            for scale, value in zip(("IM", "RT"), values, strict=True)
        ),
    ],
    "Tasks to DWAs.txt": [
        ["Task ID", "DWA ID"],
        [1, ANALYSIS],
        [1, TEACHING],
        [2, NOTHING],
        [4, TEACHING],
        [5, ANALYSIS],
    ],
    "DWA Reference.txt": [["DWA ID", "DWA Title"], [ANALYSIS, "Weigh."], [TEACHING, "Explain."], [NOTHING, "Help."]],
}
SALIENCE = {"analysis": 1.8, "teaching": 6.8, "none": 0.5, "unlabelled": 0.75}  # of job zones 3 to 5

ESCO = {
    "skills_en.csv": [
        ["conceptUri", "skillType", "preferredLabel", "altLabels"],
        ["s1", "skill/competence", "teach students", '"tutor\ninstruct"'],
        ["s2", "skill/competence", "analyse data", ""],
        ["s3", "knowledge", "algebra", ""],
        ["s4", "skill/competence", "repair vehicles", ""],
        ["s5", "skill/competence", "zzzz", ""],
    ],
    "occupations_en.csv": [
        ["conceptUri", "iscoGroup"],
        ["o1", "2330"],
        ["o2", "1345"],
        ["army", "110"],
        ["o7", "7231"],
    ],
    "occupationSkillRelations_en.csv": [
        ["occupationUri", "relationType", "skillUri"],
        ["o1", "essential", "s1"],
        ["o2", "essential", "s1"],
        ["o2", "essential", "s2"],
        ["o1", "essential", "s3"],
        ["o1", "optional", "s4"],
        ["army", "essential", "s4"],
        ["o7", "essential", "s4"],
        ["o1", "essential", "s5"],
    ],
    "greenSkillsCollection_en.csv": [
        ["conceptUri", "skillType", "preferredLabel", "broaderConceptUri"],
        ["s2", "skill/competence", "analyse data", "s0"],
    ],
}


def text_of(rows, delimiter="\t"):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def write(folder, tables):
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in tables.items():
        (folder / name).write_text(text_of(rows, "," if name.endswith(".csv") else "\t"), encoding="utf-8")
    return folder


def salience(atlas, **options):
    return atlas.report("salience", **options).groupby("operation").salience.sum().round(9).to_dict()
