// The reviewer's name. A tab keeps its own, and a new tab starts with the last one typed in this browser.
const KEY = "atlas.reviewer";

function createField(parent) {
  const root = parent.appendChild(document.createElement("div"));
  root.className = "atlas reviewer-name";
  root.innerHTML = '<label>Your name <input maxlength="80" autocomplete="off"></label><p class="prompt"></p>';
  const input = root.querySelector("input");
  const restore = () => {
    input.value = sessionStorage[KEY] ?? localStorage[KEY] ?? "";
    if (input.value) sessionStorage[KEY] = input.value;
  };
  restore();
  // Stored at every letter, since a click on a link leaves the page before the server hears of it.
  input.addEventListener("input", () => { sessionStorage[KEY] = localStorage[KEY] = input.value; });
  input.addEventListener("keydown", ({ key }) => key === "Enter" && input.blur());
  input.addEventListener("blur", () => root.send());
  addEventListener("pageshow", () => { if (root.isConnected) { restore(); root.send(); } });
  return root;
}

export default function ({ parentElement, data, setStateValue }) {
  const address = new URL(location);
  if (address.searchParams.has("reviewer")) { // a link from an earlier release
    address.searchParams.delete("reviewer");
    history.replaceState(history.state, "", address);
  }
  const root = parentElement.querySelector(".reviewer-name") ?? createField(parentElement);
  const input = root.querySelector("input");
  let known = data.name;
  root.send = () => { if (input.value.trim() !== known) setStateValue("name", (known = input.value.trim())); };
  input.placeholder = data.placeholder;
  root.querySelector(".prompt").textContent = input.value.trim() ? "" : data.prompt;
  if (input !== document.activeElement) root.send();
  if (data.prompt && !input.value) input.focus();
}
