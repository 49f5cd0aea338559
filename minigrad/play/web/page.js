// The browser's half of page.py: it reports what the visitor does, and shows the state that comes back.

function connect(bokeh) {
  const [inbox, outbox] = ["inbox", "outbox"].map((name) => bokeh.get_model_by_name(name));
  const form = document.querySelector("fieldset");
  let asked = 0; // how many of the visitor's actions we have sent
  let shownQuery = null;

  function ask(name, value) {
    shownQuery = null;
    inbox.tags = [++asked, name, String(value)];
  }

  function apply() {
    const { texts, values, query, disabled = [], heard, sent } = outbox.tags[0];
    for (const [id, text] of Object.entries(texts)) write(id, text);
    // Unlike `disabled`, this leaves the keyboard's focus where it is.
    for (const button of form.querySelectorAll("button")) button.ariaDisabled = disabled.includes(button.name);
    // An answer to an earlier action would move a slider back under the visitor's hand.
    if (heard === asked && query !== shownQuery) {
      showSettings(form, values);
      showAddress((shownQuery = query));
    }
    setTimeout(() => (inbox.tags = [asked, "drawn", sent]));
  }

  for (const button of form.querySelectorAll("button")) {
    button.onclick = () => button.ariaDisabled === "true" || ask(button.name, button.value);
  }
  for (const control of form.querySelectorAll("input, select")) {
    const event = control.closest("[data-live]") ? "input" : "change";
    control.addEventListener(event, () => ask(control.name, valueOf(control)));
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
