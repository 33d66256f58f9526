from playwright.sync_api import expect

from tests.logs import tau


def test_five_reviews_outlive_a_reload_and_correct_a_rate(dashboard, atlas, load, tab):
    load([tau(task, reward=task % 2) for task in range(30)], "r.json", model="m")
    keys = tab.page.keyboard
    with dashboard(atlas.path) as url:
        tab.open(f"{url}/Review?reviewer=ann", "30 runs of 1 system can be drawn")
        tab.main.get_by_role("button", name="Start reviewing").click()
        for done in range(5):
            tab.shows(f"{done} of 20 reviewed")
            run_id = atlas.review.next_run(1, "ann")
            expect(tab.main.locator(f'.desk:not(.leaving)[data-run="{run_id}"]')).to_be_visible()
            expect(tab.main.locator(".finding")).to_have_count(0)
            if done < 2:  # step 2, planning, critical and a note, typed without waiting for the server
                keys.type("jj2in$5 and $10\n")
            keys.press("Enter")
        tab.shows("5 of 20 reviewed")
        tab.page.reload()
        tab.shows("5 of 20 reviewed")
        expect(tab.main.get_by_role("cell", name="planning at step 2")).to_have_count(2)
        expect(tab.main.get_by_role("cell", name="nothing wrong")).to_have_count(3)
        labels = atlas.sql("SELECT step, code, impact, explanation FROM labels WHERE labeller = 'ann'")
        assert labels.values.tolist() == [[2, "planning", "critical", "$5 and $10"]] * 2

        tab.main.get_by_role("link", name="Agreement with other labellers").click()
        tab.shows("They differ on 2 of 10 steps")
        tab.page.go_back()
        tab.main.get_by_role("link", name="Corrected rates").click()
        tab.shows("ann: 5 runs reviewed at random")
        tab.main.get_by_text("The sample's counts").click()
        # The rules find no planning fault in any run, and ann found one in 2 of 5.
        corrected = tab.main.get_by_role("row", name="m Planning 5").get_by_role("cell").nth(7)
        expect(corrected).to_contain_text("40.0%")
