import pytest

from atlas_core.tool_errors import reports_error


@pytest.mark.parametrize(
    "result",
    [
        "Error: order already shipped",
        "ERROR:\nno such order",
        "Error executing tool cancel: timeout",
        "An error occurred while running the tool. Please try again.",
        "requests.exceptions.HTTPError: 404",
        "Traceback (most recent call last):\n  File",
        "Failed to cancel the order.",
        '"Error: no"',
        '{"error": "order already shipped", "order_id": 17}',
        '{"code": 404, "error": {"message": "gone"}}',
        '{"success": false, "order": 17}',
        '{"status": "error", "message": "no"}',
        "{'error': 'no'}",
    ],
)
def test_an_error(result):
    assert reports_error(result)


@pytest.mark.parametrize(
    "result",
    [
        "Error handling in Python: a guide",
        "Errors: 0",
        "Failed: 0, passed: 12",
        "The log says: Error: disk full",
        "ERROR: disk full\nINFO: retrying",
        '{"error": null, "result": 3}',
        '{"error": 0.02}',
        '{"success": true, "error": "none"}',
        '{"job_id": 7, "status": "failed", "error": "out of memory"}',
        '{"data": {"id": 1}, "errors": ["one field is missing"]}',
        "{'error': None}",
        pytest.param("Error: " + "page " * 1000, id="long"),
        pytest.param('{"error":' * 400, id="nested"),
    ],
)
def test_content_that_speaks_of_errors(result):
    assert not reports_error(result)
