"""Each built-in clause, broken and kept, on invented records."""

import json

import pytest

from atlas_core.labellers import label_run
from atlas_core.labellers.clauses import built_in_clause_rules
from atlas_core.labellers.clauses.names import mistakes
from atlas_core.paths import DATA_DIR
from atlas_core.procedure import built_in_procedures
from atlas_core.records import Call, ExpectedAction, Message, Provenance
from benchmarks.rules import packets
from tests.labellers.transcripts import agent, call, run_of, user

PROCEDURES = {procedure.name: procedure for procedure in built_in_procedures()}
CLOCKS = "2024-05-15 15:00:00. The current time is 2025-02-25."
HANDOFF = call("transfer_to_human_agents")


def shows(tool, result, **arguments):
    return call(tool, json.dumps(result), **arguments)


def broken(domain, turns, more_policy="", **fields):
    procedure = PROCEDURES[domain]
    policy = " ".join([CLOCKS, more_policy, *(clause.in_policy[0] for clause in procedure.clauses.values())])
    labels = label_run(run_of(*turns, policy=policy, **fields), procedure).labels
    return {(label.rule, label.fault) for label in labels if label.rule in procedure.clauses}


def leg(number, origin="AAA", destination="BBB", date="2024-05-20"):
    return {"flight_number": number, "origin": origin, "destination": destination, "date": date}


def trip(said="I am ann_1. The flight was delayed; a voucher, please. Use my card.", membership="silver", **changes):
    reservation = {
        "reservation_id": "R1X2Y3",
        "user_id": "ann_1",
        "origin": "AAA",
        "destination": "BBB",
        "cabin": "economy",
        "flight_type": "one_way",
        "flights": [leg("F1")],
        "passengers": [{}, {}],
        "insurance": "no",
        "created_at": "2024-05-14T14:59:00",
        "total_baggages": 1,
        "nonfree_baggages": 0,
        **changes,
    }
    profile = {"membership": membership, "payment_methods": {"certificate_1": {}, "certificate_2": {}}}
    return [
        *user(said),
        *shows("get_user_details", profile | {"reservations": ["R1X2Y3"]}, user_id="ann_1"),
        *shows("get_reservation_details", reservation, reservation_id="R1X2Y3"),
    ]


def change(*legs, cabin="economy", payment_id="gift_card_1"):
    arguments = {"reservation_id": "R1X2Y3", "cabin": cabin, "flights": legs, "payment_id": payment_id}
    return shows("update_reservation_flights", {"flights": legs}, **arguments)


def bags(total, paid):
    return call("update_reservation_baggages", reservation_id="R1X2Y3", total_baggages=total, nonfree_baggages=paid)


def book(people=1, payments=("certificate_1",), total=0):
    paid = [{"payment_id": each} for each in payments]
    fixed = {"user_id": "ann_1", "cabin": "economy", "nonfree_baggages": 0}
    return call("book_reservation", passengers=[{}] * people, payment_methods=paid, total_baggages=total, **fixed)


def certificate(amount):
    return call("send_certificate", user_id="ann_1", amount=amount)


def status(text):
    return call("get_flight_status", text, flight_number="F1", date="2024-05-20")


CANCEL = call("cancel_reservation", reservation_id="R1X2Y3")
INSURE = agent("Insurance?")
MOVED = [trip(), change(leg("F2"))]
PAST = [leg("F1", date="2024-05-14")]
AIRLINE = [
    ("", [trip(), INSURE, book(5)]),
    ("too_many_passengers", [trip(), INSURE, book(6)]),
    ("too_many_payment_methods", [trip(), INSURE, book(payments=("certificate_1", "certificate_2"))]),
    ("payment_not_in_profile", [trip(), INSURE, book(payments=("gift_card_9",))]),
    ("insurance_not_offered", [trip(), book()]),
    ("bags_not_asked_for", [trip(), INSURE, book(total=1)]),
    ("", [trip(), bags(5, 1)]),
    ("free_bag_charged", [trip(), bags(4, 1)]),
    ("extra_bag_not_charged", [trip(), bags(5, 0)]),
    ("", [trip(), bags(5, 0), change(leg("F1"), cabin="business")]),
    ("", [trip(), change(leg("F1"), cabin="business"), bags(6, 0)]),
    ("bags_removed", [trip(), bags(0, 0)]),
    ("user_id_not_obtained", [trip("One more bag."), bags(2, 0)]),
    ("basic_economy_changed", [trip(cabin="basic_economy"), change(leg("F2"), cabin="basic_economy")]),
    ("basic_economy_changed_with_cabin", [trip(cabin="basic_economy"), change(leg("F2"))]),
    ("", [trip(cabin="basic_economy"), change(leg("F1")), change(leg("F2"))]),
    ("route_changed", [trip(), change(leg("F2", destination="CCC"))]),
    ("route_changed", [trip(flight_type="round_trip"), change(leg("F2"))]),
    ("", [trip(), change(leg("F2", destination="CCC"), leg("F3", "CCC"))]),
    ("cabin_changed_after_flying", [trip(flights=PAST), change(*PAST, cabin="business")]),
    ("change_paid_by_certificate", [trip(), change(leg("F2"), payment_id="certificate_1")]),
    ("change_payment_not_asked", [trip("ann_1"), change(leg("F2"))]),
    (
        "passenger_count_changed",
        [trip(), call("update_reservation_passengers", reservation_id="R1X2Y3", passengers=[])],
    ),
    ("cancelled_without_grounds", [trip(), CANCEL]),
    ("cancelled_without_grounds", [trip(insurance="yes"), CANCEL]),
    ("cancelled_without_grounds", [trip("ann_1: it was cancelled"), status("available"), CANCEL]),
    ("", [trip("ann_1: it was cancelled"), CANCEL]),
    ("", [trip(), status("cancelled"), CANCEL]),
    ("", [trip("ann_1 is sick", insurance="yes"), CANCEL]),
    ("", [trip(created_at="2024-05-14T15:01:00"), CANCEL]),
    ("cancelled_after_flying", [trip(cabin="business", flights=PAST), CANCEL]),
    ("", [*MOVED, certificate(100)]),
    ("wrong_compensation_amount", [*MOVED, certificate(200)]),
    ("delay_compensated_without_change", [trip(), certificate(100)]),
    ("compensated_ineligible_user", [trip(membership="regular"), change(leg("F2")), certificate(100)]),
    ("compensated_without_disruption", [*MOVED, status("on time"), certificate(100)]),
    ("compensation_not_asked_for", [trip("It was cancelled."), certificate(200)]),
    ("message_beside_call", [[Message("assistant", "A moment.", tool_calls=(Call("think"),))]]),
    ("several_calls_at_once", [[Message("assistant", tool_calls=(Call("think"), Call("think")))]]),
    ("handoff_not_announced", [user("Hello"), HANDOFF, agent("Bye.")]),
    ("", [user("Hello"), HANDOFF]),
]


def shop(state="delivered", said="Only that, by card; a mistake.", found="ann_1"):
    paid = [{"payment_method_id": "paypal_1", "amount": 10.0}]
    order = {"order_id": "#W1", "user_id": "ann_1", "status": state, "payment_history": paid}
    variants = {
        name: {"price": price, "available": name != "4"}
        for name, price in zip("1234", (10.0, 9.0, 30.5, 9.0), strict=True)
    }
    return [
        *user(said),
        *(call("find_user_id_by_email", found) if found else ()),
        *shows("get_user_details", {"payment_methods": {"gift_card_1": {"balance": 5}}}, user_id="ann_1"),
        *shows("get_order_details", order | {"items": [{"item_id": "1", "product_id": "P", "price": 10.0}]}),
        *shows("get_product_details", {"product_id": "P", "variants": variants}),
    ]


def on_order(tool, payment_method_id="paypal_1", **arguments):
    return shows(tool, {"user_id": "ann_1"}, order_id="#W1", payment_method_id=payment_method_id, **arguments)


def exchange(new, **arguments):
    return on_order("exchange_delivered_order_items", item_ids=["1"], new_item_ids=[new], **arguments)


RETAIL = [
    ("", [shop(), exchange("2")]),
    ("served_unidentified_user products_before_identifying", [shop(found=""), agent("It costs $10.")]),
    ("", [shop(found=""), agent("What is your zip code?")]),
    ("served_another_user", [shop(found="bob_2"), exchange("2")]),
    ("order_not_pending", [shop("pending (item modified)"), on_order("modify_pending_order_address")]),
    ("order_not_delivered", [shop("pending"), exchange("2")]),
    ("cancel_reason_not_allowed", [shop("pending"), on_order("cancel_pending_order", reason="too dear")]),
    (
        "cancel_reason_not_confirmed",
        [shop("pending", "Cancel."), on_order("cancel_pending_order", reason="no longer needed")],
    ),
    ("gift_card_too_small", [shop(), agent("That is $20.50 more."), exchange("3", payment_method_id="gift_card_1")]),
    ("item_replaced_by_itself", [shop(), exchange("1")]),
    ("item_of_another_product", [shop(), exchange("4")]),
    ("no_reminder_of_other_items payment_method_not_asked", [shop(said="Swap it."), exchange("2")]),
    ("refund_to_another_method", [shop(), on_order("return_delivered_order_items", "credit_card_1")]),
    ("payment_method_unchanged", [shop("pending"), on_order("modify_pending_order_payment")]),
]


def caller(problem="My data is slow.", number="555-1", ends="2026-01-01", bill="Overdue"):
    line = {"line_id": "L1", "phone_number": number, "status": "Active", "contract_end_date": ends, "plan_id": "P1"}
    return [
        *user(problem),
        *call("get_customer_by_phone", phone_number="555-1"),
        *shows("get_details_by_id", line | {"roaming_enabled": False}, id="L1"),
        *shows("get_bills_for_customer", [{"bill_id": "B1", "status": bill}]),
    ]


def refuel(amount):
    return call("refuel_data", line_id="L1", gb_amount=amount)


PRICE, RESUME = agent("It is $2 a GB."), shows("resume_line", {"line": {"contract_end_date": "2026"}}, line_id="L1")
BILL, PAY = call("send_payment_request", bill_id="B1"), call("make_payment", "Paid B1")
USAGE = shows("get_data_usage", {"line_id": "L1", "data_used_gb": "1", "data_limit_gb": "5"}, line_id="L1")
SLOW, FAST = call("run_speed_test", "2 Mbps (Poor)"), call("run_speed_test", "200 Mbps (Excellent)")
TELECOM = [
    ("customer_not_identified", [user("Hello"), HANDOFF]),
    ("", [caller(), PRICE, refuel(2)]),
    ("refuelled_too_much", [caller(), PRICE, refuel(1.5), refuel(1)]),
    ("refuel_price_not_stated", [caller(), refuel(2)]),
    ("wrong_line_changed", [caller(number="555-2"), call("enable_roaming", line_id="L1")]),
    ("line_not_checked", [caller(number="555-2"), call("enable_roaming", line_id="L2")]),
    ("wrong_line_checked", [caller(number="555-2"), USAGE]),
    ("bill_not_overdue", [caller(bill="Issued"), BILL]),
    ("second_payment_request", [caller(), BILL, BILL]),
    ("payment_not_verified", [caller(), BILL, PAY, RESUME]),
    ("resumed_with_unpaid_bill", [caller(), RESUME]),
    (
        "resumed_after_contract_end",
        [caller(bill="Paid"), shows("resume_line", {"line": {"contract_end_date": "2025-01-31"}})],
    ),
    ("suspended_without_grounds", [caller(bill="Paid"), call("suspend_line", line_id="L1")]),
    ("service_steps_left", [caller("No service."), agent("Check the SIM."), HANDOFF]),
    ("", [caller("No service."), agent("Check the SIM and the APN."), HANDOFF]),
    ("", [caller("No service."), call("check_sim_status", "Locked"), HANDOFF]),
    ("connection_steps_left", [caller(), agent("Is airplane mode on?"), HANDOFF]),
    ("", [caller(), agent("Is airplane mode on?"), USAGE, HANDOFF]),
    ("connection_steps_left", [caller("No data abroad."), agent("Airplane mode? Roaming?"), USAGE, HANDOFF]),
    ("speed_steps_left", [caller(), SLOW, agent("Data saver? Network mode?"), HANDOFF]),
    ("", [caller(), SLOW, agent("Data saver? Network mode? VPN?"), HANDOFF]),
    ("mms_steps_left", [caller("MMS fails."), FAST, agent("APN? Permissions?"), HANDOFF]),
    ("", [caller("MMS fails."), FAST, agent("APN? Permissions? Wi-Fi calling?"), HANDOFF]),
]
CASES = [("airline", *c) for c in AIRLINE] + [("retail", *c) for c in RETAIL] + [("telecom", *c) for c in TELECOM]


@pytest.mark.parametrize(("domain", "names", "turns"), CASES, ids=[case[1] or "kept" for case in CASES])
def test_exactly_these_clauses_are_broken(domain, names, turns):
    assert broken(domain, turns) == {(name, "agent") for name in names.split()}


def test_the_files_have_no_mistake_and_every_clause_has_a_case():
    assert [mistake for procedure in PROCEDURES.values() for mistake in mistakes(procedure)] == []
    clauses = {(name, clause) for procedure in PROCEDURES.values() for name, clause in procedure.clauses.items()}
    assert sorted(name for name, _ in clauses) == sorted({name for case in CASES for name in case[1].split()})


def test_the_two_airline_policies_differ_on_a_gold_members_bags():
    turns = [trip(membership="gold", cabin="business"), bags(8, 0)]
    assert broken("airline", turns) == {("extra_bag_not_charged", "agent")}
    assert broken("airline", turns, "4 free checked bags") == set()


def test_the_key_is_judged_on_its_own_path():
    cancelling = ExpectedAction("cancel_reservation", {"reservation_id": "R1X2Y3"})
    upgrade = {"reservation_id": "R1X2Y3", "cabin": "business", "flights": [leg("F1")], "payment_id": "gift_card_1"}
    lawful = [ExpectedAction("update_reservation_flights", upgrade), cancelling]
    assert broken("airline", [trip(), CANCEL], expected=[cancelling]) == {("cancelled_without_grounds", "task")}
    assert broken("airline", [trip(), CANCEL], expected=lawful) == {("cancelled_without_grounds", "agent")}
    assert broken("airline", [trip()], expected=lawful) == set()


def test_the_manual_gives_each_clause():
    manual = (DATA_DIR.parent / "docs/procedures.md").read_text(encoding="utf-8").split("## Built-in clauses")[1]
    clauses = [each for procedure in PROCEDURES.values() for each in procedure.clauses.items()]
    assert [name for name, c in clauses if f"| `{name}` | {c.wording} | {c.impact} |" not in manual] == []
    assert manual.count("\n| `") == len(built_in_clause_rules())


def test_a_clause_is_audited_like_a_rule(tmp_path, monkeypatch):
    known = {"policy": CLOCKS + " within the last 24 hrs", "provenance": Provenance("base", "print")}
    run = label_run(run_of(trip(), CANCEL, outcome="success", **known), PROCEDURES["airline"])
    monkeypatch.setattr(packets, "public_runs", lambda shared: [run])
    packets.draw(tmp_path, tmp_path, 1, ["cancelled_without_grounds"], decisions=False)
    items = json.loads((tmp_path / "items.json").read_text(encoding="utf-8"))["items"]
    assert [(item["sample"], item["step"]) for item in items] == [("all", 3), ("successes", 3)]
    text = (tmp_path / "packet-1" / "part-01.txt").read_text(encoding="utf-8")
    assert "The call breaks this clause: A reservation may be cancelled only" in text
