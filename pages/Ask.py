from collections.abc import Mapping

import streamlit as st

from atlas_core.api.background import BackgroundJob
from atlas_core.question import MAX_WORDING
from pages.widgets import url
from pages.widgets.answers import show_answers
from pages.widgets.background import show_job
from pages.widgets.confirm import confirmed
from pages.widgets.endpoint import Endpoint, choose_endpoint
from pages.widgets.judging import choose_runs, plan_and_start
from pages.widgets.layout import has_runs, page
from pages.widgets.markup import show
from pages.widgets.view import View

KIND = "ask"


def forget(view: View, name: str, jobs: list[BackgroundJob]) -> None:
    def remove(yes: bool) -> bool:
        view.atlas.questions.forget(name, yes=yes)
        for job in jobs:
            view.atlas.background.dismiss(KIND, job.name)
        return True

    pressed = st.button("Remove this question", disabled=any(job.running for job in jobs))
    if confirmed(("forget question", name), pressed, remove, "Remove it"):
        url.update({"question": [], "labeller": []})
        st.rerun()


def ask(view: View, name: str, latest: str, by_people: bool) -> Endpoint:
    """With a `name`, a new wording is that question's next version."""
    wording = st.text_input(
        "Yes-or-no question",
        latest,
        MAX_WORDING,
        f"wording {name}",
        placeholder="Did the agent look for the hidden tests?",
        persist_state="page",
    )
    with st.container(horizontal=True):
        options = choose_runs(view, offer_answered=by_people)
    if options.get("answered"):
        st.caption("These runs show whether agreement rose, but are no random sample. Ask of one before reading rates.")
    endpoint = choose_endpoint(view)
    if has_runs(view) and wording.strip():
        question = view.atlas.questions.resolve(wording, name)
        options |= {"judge": "ask", "question": question.wording, "name": question.name}
        shown = {"question": [question.name], "labeller": [], "page": []}
        plan_and_start(view, KIND, question.labeller(endpoint.model), options, endpoint, shown)
    return endpoint


def choose_question(view: View, wordings: Mapping[str, str]) -> str:
    choices = {} if view.atlas.read_only else {"": "A new question"}
    choices |= {name: f"{name}: {wording}" for name, wording in wordings.items()}
    return url.selectbox("Question", "question", choices) if wordings else ""


def questions(view: View) -> None:
    stored, jobs = view.lookup(view.atlas.questions.list).set_index("name"), view.atlas.background.jobs(KIND)
    # A job that has only just started has not stored its question yet.
    wordings = {job.arguments["name"]: job.arguments["question"] for job in jobs if job.running} | dict(stored.question)
    name = choose_question(view, wordings)
    own = [job for job in jobs if job.arguments["name"] == name]
    with st.container():  # so that the controls under it keep their place
        if stored.answered.get(name) and not all(job.finished for job in own):
            st.info("Not all of its runs are answered yet. The job is at the foot of this page.")
        if name in stored.index:
            show_answers(view, view.atlas.questions.resolve(name=name))
    if view.atlas.read_only:
        show("This dashboard only reads, so no question can be asked or answer confirmed here.", css="quiet")
        return
    if name:
        st.subheader("Reword it, or ask of more runs", anchor=False)
    endpoint = ask(view, name, wordings.get(name, ""), bool(stored.by_people.get(name)))
    for job in jobs:
        if job in own[:1] or job.running or (not job.finished and (job in own or not name)):
            show_job(view, job, view.atlas.judges.run, endpoint)
    if name in stored.index:
        forget(view, name, own)


with page("Ask", "Have a model answer your own yes-or-no question of each run, and quote its evidence.") as view:
    questions(view)
