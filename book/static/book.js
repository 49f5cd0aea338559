// Where a line of code wraps, the rest stands deeper than its start. So Python's indentation can still be read.
addEventListener("DOMContentLoaded", () => {
  for (const code of document.querySelectorAll(":not(.columns) > .highlight > pre")) {
    const texts = code.textContent.split("\n");
    const lines = code.innerHTML.trimEnd().split("\n").map((html, index) => {
      const depth = Math.min(texts[index].search(/\S|$/), 24) + 2;
      return `<span style="display: block; padding-left: ${depth}ch; text-indent: -${depth}ch">${html}\n</span>`;
    });
    code.innerHTML = lines.join("");
  }
});

// A tap on a picture, or Enter, shows it at a size that can be read. Another tap, or Escape, closes it.
addEventListener("DOMContentLoaded", () => {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  dialog.className = "enlarged";
  dialog.tabIndex = -1;
  dialog.innerHTML = "<button>Close</button><img>";
  dialog.onclick = () => dialog.close();
  dialog.onkeydown = (event) => event.stopPropagation(); // Sphinx would take Escape for its search

  for (const picture of document.querySelectorAll("article img")) {
    const button = document.createElement("button");
    button.className = "enlarge";
    button.title = "Enlarge";
    picture.replaceWith(button);
    button.append(picture);
    button.onclick = () => {
      Object.assign(dialog.querySelector("img"), { src: picture.src, alt: picture.alt });
      dialog.ariaLabel = picture.alt;
      dialog.showModal();
      dialog.focus(); // so that the arrow keys scroll it
      dialog.scrollTo(0, 0);
    };
  }
});
