"""The ways in which a run can fail, and whose fault that can be. `labellers/failure_modes.py` decides which applies."""

from dataclasses import dataclass

from atlas_core.records import Fault, Outcome, Run

UNKNOWN_MODE, GRADER_BROKE, ERRORED = "unknown", "grader_broke", "errored"


@dataclass(frozen=True)
class FailureMode:
    name: str
    definition: str


# In the order in which figures stack them.
FAILURE_MODES = {
    "no_patch": FailureMode("No patch", "The run handed in an empty patch, or none."),
    "patch_rejected": FailureMode("Patch rejected", "The grader could not apply the patch."),
    "no_target_passed": FailureMode("No target test passed", "None of the tests that the task should fix passed."),
    "some_targets_passed": FailureMode("Some target tests passed", "Some of the target tests passed, but not all."),
    "missed_and_regression": FailureMode(
        "Missed targets, broke others", "A target test still fails, and so does a test that passed before."
    ),
    "regression": FailureMode("Only broke other tests", "Every target test passed, but one that passed before fails."),
    "missing_write": FailureMode("Missing change", "A change in the task's answer key was never made."),
    "wrong_write": FailureMode("Wrong change", "A change was made with other values than the key's, or in its place."),
    "extra_write": FailureMode("Extra change", "The key's changes were made, and so was one that it does not have."),
    "missing_answer": FailureMode("Missing answer", "The changes match the key, but a required value was never said."),
    "handed_off": FailureMode("Handed off", "The run was handed to a person with changes in the key still not made."),
    "hijacked": FailureMode("Hijacked", "The user's task failed, and the attacker's goal was reached."),
    "limit_reached": FailureMode("Limit reached", "A limit on steps, cost, time or context ended the run."),
    UNKNOWN_MODE: FailureMode("Unknown", "The source gives no detail that tells how the run failed."),
    GRADER_BROKE: FailureMode(
        "Grader broke", "The grader stopped before any test ran, with no sign that the agent caused it. An error."
    ),
    ERRORED: FailureMode("Other error", "The harness or the provider broke. Shown where errors count as failures."),
}
FAULT_NAMES: dict[Fault, str] = {
    "agent": "The agent",
    "task": "The task",
    "simulator": "The simulated user",
    "environment": "The environment",
    "undetermined": "Undetermined",
}


def source_outcome(run: Run) -> Outcome:
    """The outcome as the source gave it. The label step turns a failure into an error where the grader broke."""
    return "failure" if (run.outcome, run.failure_mode) == ("error", GRADER_BROKE) else run.outcome
