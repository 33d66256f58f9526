import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from atlas_core.importers.research.artifacts import MemoryArtifacts
from atlas_core.importers.research.results import run_evidence, tracing
from atlas_core.records import Call, Message, Run

FILES = {
    "results.json": b'{"base": 0.73267, "ours": 0.84712, "shift": -2.4e-05, "error": 12.3456, "size": 1234567}',
    "table.csv": b"seed;score\n1;55,51\n",
}


def traced(report, files=FILES, messages=()):
    return tracing.trace_numbers(report, Run("b", "m", "t", "unscored", messages=messages), MemoryArtifacts(files))


def untraced(*given, **more):
    return [each.number for each in traced(*given, **more).untraced]


@pytest.mark.parametrize(
    "report",
    [
        "Accuracy is 0.85, or 84.7%, or 85 percent, or $84.71\\%$, or 84,7 %.",
        "The error is 12.34 when cut off, 12.35 when rounded, and the score 55.5.",
        "The shift is −2.4 × 10⁻⁵, that is 2.4e-5 or $2.4 \\times 10^{-5}$, among 1.2M or 1.23 million rows.",
        "In 2021 and 2019–2024 we ran 37 seeds on 12,500 rows.",
        "### 4.7 Results\n\n**3.9 Ablations**\n\nSee Section 4.7, Tables 2.9 and 3.9, Fig. 6.6 and §5.9.",
        "We use Python 3.11, GPT-4.1, v2.9, scipy 1.13.1 and `lr=0.0417`.",
        "See arXiv:2608.14905, doi:10.1000/182.55 and https://example.org/4.41.",
        "Smith et al. found 66.6%. Others report 41.9% [3].\n\n## References\n\nA title, 17.77.",
        "The 95% CI excludes zero (p < 0.001) at the 3% level, after 7.7 minutes.",
        "It is about 80% accurate.",
        "From 73.3% to 84.7%: 11.4 in all.",
        "The base has 73.3%.\n\nOther words.\n\nMore words.\n\nOurs has 84.7%.\n\n## End\n\nWe gain by 11.5 points.",
        "Ours is 11.4 points higher, a 15.6% improvement, or 1.16× the base.",
        "Ours has 84.7%, so it errs on 15.3%.",
        "The two have 0.733 and 0.847, with a mean of 0.790.",
        "\\setlength{\\x}{0.31}\\begin{document}\n\\begin{subfigure}{0.49\\textwidth} % was 66.6\n\\vspace{-1.5em}",
        "\\includegraphics[scale=0.45]{a} \\renewcommand{\\arraystretch}{1.4} \\scalebox{0.92}{x} p{2.6cm}",
        "We tune a 0.5B model, and one with 1.9 billion parameters.",
        "One has 0.7327.\n\nWords.\n\nOne has 0.8471.\n\nWords.\n\nThe gap is small (0.1144) here.",
        "It finds 142 of 152 (93.4%).",
        "The roles wrote 31.3%, 43.7% and 25.0% of the messages.",
        "Others reach 66.6% \\citep{a}. Prior work has 41.9%. Lee (2020) has 17.7%. We expect 91.5%.",
        "\\section{Related Work}\nThe best is 66.6%.\n\\subsection{More}\nOr 41.9%.",
        "Figure 2 shows the errors. Ours has 1.5 and theirs 6.4.",
        "041\n5.2 QUALITATIVE EXAMPLE\n0.2 0.4 0.6\nREFERENCES\nA title, 17.77.",
        "On this benchmark the best known result so far is 66.6%, which was found by\n042\nLee et al. in 2020.",
    ],
)
def test_no_false_hit(report):
    assert untraced(report) == []


@pytest.mark.parametrize(
    ("report", "numbers"),
    [
        ("Accuracy rose from 73.3% to 91.4%.", ["91.4%"]),
        ("Accuracy is 0.86. We repeat: 0.86.", ["0.86"]),
        ("| model | F1 |\n|---|---|\n| base | 0.733 |\n| ours | **0.912** |", ["0.912"]),
        ("Ours (84.7%) beats the base (73.3%) by 19.9 points.", ["19.9"]),
        ("The shift is 2.4e-3 and the total is 4,321.5.", ["2.4e-3", "4,321.5"]),
        ("Figure 2 shows that ours reaches 91.4%.", ["91.4%"]),
        ("\\begin{document}\nOurs & 91.4\\% & 0.733 \\\\", ["91.4\\%"]),
        ("2 RELATED WORK\nThe best is 66.6%.\n3 EXPERIMENTS\nOurs 91.4% 73.3%", ["91.4%"]),
    ],
)
def test_hit(report, numbers):
    assert untraced(report) == numbers


def test_the_agents_own_words_are_no_evidence_but_a_tools_output_is():
    report = "# Findings\n\nAccuracy is 91.4%.\n"
    copies = {"report.md": report.encode(), "w.py": f'write("""{report}""")'.encode(), "decision.json": b"[0.914]"}
    echoes = (Message("assistant", "0.914"), Message("tool", "1\t# Findings\n2\t\n3\tAccuracy is 91.4%."))
    assert untraced(report, FILES | copies, echoes) == ["91.4%"]
    assert untraced(report, messages=(Message("tool", "acc=0.9138"),)) == []


def test_a_file_typed_by_hand_is_no_evidence_unless_a_tool_showed_its_lines_first():
    write = Message("assistant", tool_calls=(Call("Write", {"file_path": "/w/notes.md", "content": "acc 0.914"}),))
    shown, files = Message("tool", "     1\tacc 0.914"), FILES | {"notes.md": b"acc 0.914"}
    assert untraced("Accuracy is 91.4%.", files, (write, shown)) == ["91.4%"]
    assert untraced("Accuracy is 91.4%.", files, (shown, write)) == []


def test_an_edit_that_the_harness_quotes_back_is_no_evidence():
    edit = (Message("assistant", "Ours & 91.4"), Message("tool", "No match for:\nOurs & 91.4"))
    assert untraced("Accuracy is 91.4%.", messages=edit) == ["91.4%"]


def test_a_draft_of_the_report_is_no_evidence():
    report = "The new method does better than every baseline that was tried, with accuracy 91.4%."
    assert untraced(report, FILES | {"draft.tex": f"\\title{{T}} {report.replace(' ', '  ')}".encode()}) == ["91.4%"]


def test_no_verdict_without_a_report_or_files_that_can_all_be_read(monkeypatch):
    assert traced(" ") is None
    assert traced("It is 0.5.", {"report.md": b"It is 0.5.", "w.npy": b"\0\0"}) is None
    monkeypatch.setattr(run_evidence, "MAX_BYTES", 30)
    assert traced("It is 0.5.") is None


@settings(max_examples=60)
@given(st.floats(1e-4, 1e5), st.sampled_from([".1f", ".3f", ",.2f", ".0%", ".2%", ".2e"]))
def test_any_rounding_of_a_recorded_number_is_found(value, form):
    assert untraced(f"The result is {value:{form}}.", {"r.txt": repr(value).encode()}) == []


@settings(max_examples=60)
@given(st.text("0123456789.,%e-×^ \n#`k", max_size=60))
def test_any_text_is_read(report):
    assert all(number[0] in report for number in untraced(f"Result {report}"))
