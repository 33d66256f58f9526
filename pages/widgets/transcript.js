// Opens each transcript at the step that transcript.py names, and moves between steps and matches.
window.atlasViewer ??= (() => {
  const topIn = (box, element) => element.getBoundingClientRect().top - box.getBoundingClientRect().top + box.scrollTop;
  const marksOf = (viewer) => [...viewer.querySelectorAll(".transcript mark")];
  const reveal = (viewer) => viewer.scrollIntoView({ block: "nearest" });

  function showMatch(viewer, mark) {
    const marks = marksOf(viewer), box = viewer.querySelector(".transcript");
    for (const each of marks) each.classList.toggle("current", each === mark);
    const elsewhere = [...viewer.querySelectorAll(".outline .matches")].some((li) => !box.querySelector(`[id="step-${li.dataset.step}"]`));
    const count = `${marks.length} match${marks.length === 1 ? "" : "es"}${elsewhere ? " in this part; the outline marks more" : ""}`;
    viewer.querySelector(".match-bar span").textContent = mark ? `${marks.indexOf(mark) + 1} of ${count}` : count;
    if (!mark) return;
    for (let fold = mark.closest("details"); fold; fold = fold.parentNode.closest("details")) fold.open = true;
    const below = topIn(box, mark) - box.scrollTop;
    if (below < 0 || below > box.clientHeight * 0.7) box.scrollTop += below - box.clientHeight / 3;
  }

  // The match in this step, else in the messages that lead up to it, else the nearest after it or before it.
  function nearestMatch(viewer, turn) {
    for (let each = turn; each && (each === turn || !each.matches(".step")); each = each.previousElementSibling) {
      if (each.querySelector("mark")) return each.querySelector("mark");
    }
    const marks = marksOf(viewer);
    return marks.find((mark) => !turn || turn.compareDocumentPosition(mark) & Node.DOCUMENT_POSITION_FOLLOWING) ?? marks.at(-1);
  }

  function open(viewer, step, arriving) {
    const box = viewer.querySelector(".transcript"), outline = viewer.querySelector(".outline");
    const turn = box.querySelector(`[id="step-${step}"]`), entry = outline.querySelector(`[data-step="${step}"]`);
    for (const each of viewer.querySelectorAll(".opened, .chosen")) each.classList.remove("opened", "chosen");
    if (turn) {
      turn.classList.add("opened");
      box.scrollTop = step > 1 ? topIn(box, turn) - 48 : Math.max(0, topIn(box, turn) - box.clientHeight / 2);
    }
    if (entry) {
      entry.classList.add("chosen");
      const below = topIn(outline, entry) - outline.scrollTop;
      if (below < 0 || below > outline.clientHeight - 30) outline.scrollTop += below - outline.clientHeight / 3;
    }
    if (viewer.querySelector(".match-bar")) showMatch(viewer, arriving ? nearestMatch(viewer, turn) : turn?.querySelector("mark"));
  }

  // What is above the transcript may still be drawn, so it is kept in view until the reader moves, or for 3 seconds.
  let holdUntil = 0;
  for (const type of ["wheel", "pointerdown", "keydown", "touchstart"]) addEventListener(type, () => { holdUntil = 0; }, true);

  // It polls, since Streamlit may draw a transcript late or twice.
  setInterval(() => {
    for (const marker of document.querySelectorAll("[data-viewer]")) {
      const { viewer: name, step, view, reveal: inView } = marker.dataset, viewer = document.getElementById(`viewer-${name}`);
      const styled = viewer && getComputedStyle(viewer).display === "flex"; // the style sheet may come last
      if (!styled || !viewer.clientHeight || marker.closest('[data-stale="true"]')) continue;
      const arriving = marker.seen !== view && viewer.view !== view;
      if (viewer.placed !== `${step} ${view}`) {
        // After a click the browser has moved already, unless the server had to send other turns.
        if (viewer.view !== view || viewer.clicked !== step) {
          open(viewer, step, arriving);
          if (inView === "1" && marker.revealed !== `${step} ${view}`) holdUntil = Date.now() + 3000;
        }
        Object.assign(viewer, { placed: `${step} ${view}`, view, clicked: null });
        Object.assign(marker, { revealed: viewer.placed, seen: view });
      }
      if (inView === "1" && Date.now() < holdUntil) reveal(viewer);
    }
  }, 100);

  // Streamlit reads a new address as it does after Back, without loading the page again.
  const announce = () => dispatchEvent(new PopStateEvent("popstate"));

  // If Back comes before the server has answered a click, the marker never changes, though the browser has moved.
  addEventListener("popstate", (event) => {
    if (event.isTrusted) for (const viewer of document.querySelectorAll(".viewer")) viewer.placed = viewer.clicked = null;
  });

  document.addEventListener("click", (event) => {
    const link = event.target.closest("a.step-link"), move = event.target.closest(".match-bar [data-move]");
    if (move) {
      const viewer = move.closest(".viewer"), marks = marksOf(viewer), by = Number(move.dataset.move);
      const current = marks.findIndex((mark) => mark.matches(".current"));
      showMatch(viewer, marks.at((current < 0 ? Math.min(by, 0) : current + by) % marks.length));
    }
    if (event.target.closest(".to-verdict")) document.querySelector("h1").scrollIntoView({ block: "end" });
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    const address = new URL(link.href), [name, step] = [...address.searchParams].at(-1);
    const viewer = document.getElementById(`viewer-${name}`);
    for (const [other, value] of new URL(location.href).searchParams) {
      if (other.endsWith("_step") && other !== name) address.searchParams.set(other, value); // of the transcript beside it
    }
    if (viewer) {
      open(viewer, viewer.clicked = step);
      reveal(viewer);
    }
    if (address.href !== location.href) {
      history.pushState({}, "", address);
      announce();
    }
  });

  // Addresses that were copied from earlier releases end in #step-8, which the server never sees.
  function followAnchor() {
    const address = new URL(location.href), step = address.hash.match(/^#step-(\d+)$/);
    if (!step || !address.pathname.endsWith("/Runs")) return;
    address.hash = "";
    address.searchParams.set("step", step[1]);
    history.replaceState({}, "", address);
    announce();
  }
  addEventListener("hashchange", followAnchor);
  return { followAnchor };
})();
window.atlasViewer.followAnchor();
