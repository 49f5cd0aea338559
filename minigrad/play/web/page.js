// The browser's half of page.py: it reports what the visitor does, and shows the state that comes back.

function connect(bokeh) {
  const [inbox, outbox] = ["inbox", "outbox"].map((name) => bokeh.get_model_by_name(name));
  const form = document.querySelector("fieldset");
  let asked = 0; // how many of the visitor's actions we have sent
  let busy = false; // the server has yet to answer the last of them
  const waiting = []; // the actions since then, as [name, value]
  let shownQuery = null;

  function ask(name, value) {
    shownQuery = null;
    waiting.push([name, String(value)]);
    sendNext();
  }

  // A held key moves a control faster than the server can follow. Only its latest value is worth sending.
  function move(control) {
    if (waiting.at(-1)?.[0] === control.name) waiting.pop();
    ask(control.name, valueOf(control));
  }

  function sendNext() {
    if (busy || !waiting.length) return;
    busy = true;
    inbox.tags = [++asked, ...waiting.shift()];
  }

  function apply() {
    const { texts, values, query, disabled = [], heard, sent } = outbox.tags[0];
    for (const [id, text] of Object.entries(texts)) write(id, text);
    // Unlike `disabled`, this leaves the keyboard's focus where it is.
    for (const button of form.querySelectorAll("button")) button.ariaDisabled = disabled.includes(button.name);
    busy = heard !== asked;
    // An answer to an earlier action would move a slider back under the visitor's hand.
    if (!busy && !waiting.length && query !== shownQuery) {
      showSettings(form, values);
      showAddress((shownQuery = query));
    }
    setTimeout(() => {
      inbox.tags = [asked, "drawn", sent];
      sendNext();
    });
  }

  for (const button of form.querySelectorAll("button")) {
    button.onclick = () => button.ariaDisabled === "true" || ask(button.name, button.value);
    button.onkeydown = (event) => {
      if (event.key === "Enter" && event.repeat && (busy || waiting.length)) event.preventDefault();
    };
  }
  for (const control of form.querySelectorAll("input, select")) {
    const event = control.closest("[data-live]") ? "input" : "change";
    control.addEventListener(event, () => move(control));
    if (control.type === "range") control.oninput = () => showNumber(control, valueOf(control));
  }
  bokeh.on_event("connection_lost", () => {
    for (const model of bokeh.all_models) model.syncable = false; // or a plot would report each redraw to nobody
    form.disabled = true;
    form.classList.add("stale");
    document.getElementById("lost").hidden = false;
    document.getElementById("toggle")?.replaceChildren("Play");
  });
  outbox.properties.tags.change.connect(apply);
  apply();
  form.disabled = false;
}

function showSettings(form, values) {
  for (const control of form.querySelectorAll("input, select")) {
    const value = values[control.name];
    if (control.type === "checkbox") control.checked = value;
    else control.value = stopsOf(control)?.indexOf(value) ?? value;
    if (control.type === "range") showNumber(control, value);
  }
  for (const part of form.querySelectorAll("[data-when]")) {
    const [name, value] = part.dataset.when.split("=");
    part.hidden = values[name] !== value;
  }
}

// Browsers limit how often the address may change, and a dragged slider would pass that limit.
let addressTimer;
function showAddress(query) {
  clearTimeout(addressTimer);
  addressTimer = setTimeout(() => history.replaceState(null, "", `?${query}`), 150);
}

function showNumber(slider, value) {
  write(`value-${slider.name}`, String(value));
  slider.ariaValueText = value;
}

function valueOf(control) {
  if (control.type === "checkbox") return Number(control.checked);
  return stopsOf(control)?.[control.value] ?? control.value;
}

function stopsOf(control) {
  return JSON.parse(control.dataset.stops ?? "null");
}

// A screen reader would read a status out again, even if its words were the same.
function write(id, text) {
  const element = document.getElementById(id);
  if (element.textContent !== text) element.textContent = text;
}
