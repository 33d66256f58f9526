from atlas_core.labellers import labelled
from atlas_core.records import Call, Message, Run
from pages.widgets.markup import Html
from pages.widgets.transcript import turns


def transcript(*messages, opened=None):
    run = labelled(Run("b", "m", "1", "error", messages=messages))
    return "".join(turns(run, [], Html, opened, lambda words, step: Html(f"[{words} {step}]")))


def test_a_long_run_shows_the_part_around_its_step_with_ways_to_the_rest():
    shown = transcript(*(Message("assistant", f"Reply {n}") for n in range(1000)), opened=500)
    assert shown.count('id="step-') == 300
    assert 'id="step-500"' in shown and "[Show earlier steps 349]" in shown and "[Show later steps 650]" in shown


def test_huge_results_are_cut_to_what_a_browser_lays_out_at_once():
    exchange = [Message("assistant", tool_calls=(Call("read"),)), Message("tool", "x" * 30_000)]
    shown = transcript(*exchange * 100)
    assert len(shown) < 1_100_000
    assert "10,000 more characters" in shown and "Show later steps" in shown


def test_loose_calls_and_results_are_shown_and_text_stays_text():
    shown = transcript(
        Message("tool", "$5 and $10 **b** <img src=x>", tool_call_id="nobody"),
        Message("assistant", tool_calls=(Call("<b>", "{not json", "c1"),)),
    )
    assert "A result with no call" in shown and "(no result was recorded)" in shown
    assert "$5 and $10 **b** &lt;img src=x&gt;" in shown and "<b>&lt;b&gt;</b> {not json" in shown
