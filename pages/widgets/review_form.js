// The Review page's form. All markup comes from review_form.py, where a log's text is escaped.
const IMPACTS = ["partial", "critical", "benign"];
const LEAVING = ["finish", "pass", "skip", "undo"];
const ARROWS = { arrowdown: "j", arrowup: "k" };

class ReviewForm {
  pending = [];
  drawn = {};

  constructor(parent) {
    this.root = parent.appendChild(document.createElement("div"));
    this.root.className = "atlas review-form";
    this.root.innerHTML = '<div class="transcript"></div><div><div class="form"></div><div class="actions"></div></div>';
    this.root.addEventListener("click", (event) => this.clicked(event));
    this.root.addEventListener("change", ({ target }) =>
      target.matches(".note") ? this.amend() : this.select(Math.trunc(target.value), true));
    const pressed = (event) =>
      this.root.isConnected ? this.pressed(event) : document.removeEventListener("keydown", pressed);
    document.addEventListener("keydown", pressed);
  }

  find(selector) { return this.root.querySelector(selector); }

  // Until the next run is on screen, a key would be about a run that the reviewer has not seen.
  get leaving() { return this.pending.some((event) => LEAVING.includes(event.act)); }

  update(data, setStateValue) {
    const newRun = data.run !== this.data?.run, box = this.find(".transcript"), top = box.scrollTop;
    const redrawn = data.transcript !== this.drawn.transcript;
    Object.assign(this, { data, setStateValue });
    this.pending = this.pending.filter((event) => !data.handled.includes(event.id));
    for (const part of ["transcript", "form", "actions"]) {
      if (this.drawn[part] !== data[part]) this.find(`.${part}`).innerHTML = this.drawn[part] = data[part];
    }
    if (redrawn || newRun) box.scrollTop = newRun ? 0 : top;
    if (newRun) { this.step = 0; this.resetLabel(); }
    this.render(redrawn);
  }

  send(act, more = {}) {
    const id = Math.random().toString(36).slice(2), note = this.find(".note").value;
    this.pending.push({ id, act, run: this.data.run, step: this.step, impact: this.impact, note, ...more });
    this.setStateValue("events", [...this.pending]);
  }

  // The impact and the note belong to the label being edited (`code`), or else to the next one.
  resetLabel() {
    Object.assign(this, { code: null, impact: IMPACTS[0] });
    this.find(".note").value = "";
  }

  amend() {
    if (this.code) this.send("mark", { code: this.code });
    this.render();
  }

  select(step, scroll) {
    step = Math.max(0, Math.min(step || 0, this.data.steps));
    if (step !== this.step && this.code) this.resetLabel();
    this.step = step;
    if (step && !this.find(`#step-${step}`)) this.send("goto");
    this.render(scroll);
  }

  render(scroll) {
    const box = this.find(".transcript"), turn = this.find(`#step-${this.step}`), field = this.find("input.step");
    for (const each of box.querySelectorAll(".step")) {
      each.classList.toggle("opened", each === turn);
      each.classList.toggle("marked", this.data.marked.includes(Number(each.id.slice(5))));
    }
    for (const button of this.root.querySelectorAll("[data-act=impact], [data-act=mark]")) {
      button.ariaPressed = button.dataset.impact === this.impact || button.dataset.code === this.code;
    }
    if (field !== document.activeElement) field.value = this.step || "";
    if (scroll && turn) box.scrollTop = turn.offsetTop - box.clientHeight / 3;
    this.root.ariaBusy = this.pending.length > 0;
    this.root.classList.toggle("leaving", this.leaving);
    this.root.dataset.run = this.data.run;
  }

  act({ act, code, step, impact, note }) {
    const moves = { next: this.step + 1, back: this.step - 1, whole: 0, goto: Number(step) };
    if (act in moves) return this.select(moves[act], true);
    if (act === "impact") { this.impact = impact; return this.amend(); }
    if (act === "amend") {
      this.select(Number(step), true);
      Object.assign(this, { code, impact });
      this.find(".note").value = note;
    } else if (act === "mark") {
      if (this.code && this.code !== code) this.resetLabel();
      this.code = code;
      this.send(act, { code });
    } else {
      if (this.code && act !== "reveal") this.resetLabel();
      this.send(act, act === "unmark" ? { code, step: Number(step) } : {});
    }
    this.render();
  }

  clicked(event) {
    const button = event.target.closest("[data-act]"), turn = event.target.closest(".turn.step");
    const link = event.target.closest('a[href^="#step-"]');
    if (event.detail) event.target.closest("button, summary, a")?.blur(); // or Enter would press it again
    if (this.leaving) return;
    if (button) this.act(button.dataset);
    else if (turn) this.select(Number(turn.id.slice(5)), false);
    else if (link) { event.preventDefault(); this.select(Number(link.hash.slice(6)), true); }
  }

  pressed(event) {
    const { target } = event, pressed = event.key?.toLowerCase(), key = ARROWS[pressed] ?? pressed;
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (target.closest("input, textarea, select")) {
      if (this.root.contains(target) && ["enter", "escape"].includes(key)) target.blur();
      return;
    }
    if (this.leaving || (key === "enter" && target.closest("button, summary, a"))) return;
    if (event.repeat && !["j", "k"].includes(key)) return;
    const button = [...this.root.querySelectorAll("[data-key]")].find((each) => key && each.dataset.key === key);
    if (button) this.act(button.dataset);
    else if (key === "i") this.act({ act: "impact", impact: IMPACTS[(IMPACTS.indexOf(this.impact) + 1) % 3] });
    else if (key === "n") this.find(".note").focus();
    else return;
    event.preventDefault();
  }
}

export default function ({ parentElement, data, setStateValue }) {
  if (!parentElement.reviewForm?.root.isConnected) parentElement.reviewForm = new ReviewForm(parentElement);
  parentElement.reviewForm.update(data, setStateValue);
}
