// Scrolls the transcript's own box, not the page. It polls, since Streamlit may draw the box late or twice.
(function place(tries) {
  const turn = document.querySelector(".transcript .opened:not([data-placed])"), box = turn && turn.parentNode;
  if (box && box.scrollHeight > box.clientHeight) {
    // Room below lets one of the last steps come to the top too, since the box may end beneath the window.
    const lacking = turn.offsetTop - 90 + box.clientHeight - box.scrollHeight;
    if (lacking > 0) box.append(Object.assign(document.createElement("div"), { style: `height: ${lacking}px` }));
    box.scrollTop = turn.offsetTop - 90;
    turn.dataset.placed = "";
  }
  if (tries) setTimeout(() => place(tries - 1), 150);
})(200);

// Follows a link to a step without loading the page again. Streamlit reads the new address as it does after Back.
window.followStepLink ??= (event) => {
  const link = event.target.closest("a.step-link");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  const box = link.closest(".transcript") ?? document.querySelector(".transcript");
  box.scrollIntoView({ block: "nearest" });
  if (link.href === location.href) {
    box.scrollTop = box.querySelector(".opened").offsetTop - 90;
  } else {
    history.pushState({}, "", link.href);
    dispatchEvent(new PopStateEvent("popstate"));
  }
};
document.addEventListener("click", window.followStepLink);

// Addresses that were copied from earlier releases end in #step-8, which the server never sees.
window.followStepAnchor ??= () => {
  const address = new URL(location.href), step = address.hash.match(/^#step-(\d+)$/);
  if (!step || !address.pathname.endsWith("/Runs")) return;
  address.hash = "";
  address.searchParams.set("step", step[1]);
  history.replaceState({}, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
};
addEventListener("hashchange", window.followStepAnchor);
window.followStepAnchor();
