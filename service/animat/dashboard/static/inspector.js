const REFRESH_MS = 2000;

function draw(element, figure) {
  Plotly.react(element, figure.data, figure.layout, { displayModeBar: false, responsive: true });
}

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function show(live, curves) {
  document.getElementById("tick").textContent = live.tick;
  document.getElementById("concepts").textContent = live.concepts;
  document.getElementById("needs").replaceChildren(
    ...live.needs.map(([name, level]) =>
      element("section", {}, element("h2", {}, name), element("progress", { value: level }), element("b", {}, level.toFixed(2))),
    ),
  );
  // All cards are placed first, so that each plot is drawn at its final width.
  const plots = live.curves.map(([title]) => {
    const card = [...curves.children].find((child) => child.dataset.title === title)
      ?? curves.appendChild(element("section", {}, element("h2", {}, title), element("div")));
    card.dataset.title = title;
    return card.lastChild;
  });
  plots.forEach((plot, place) => draw(plot, live.curves[place][1]));
}

async function refresh(curves) {
  const status = document.getElementById("status");
  try {
    const response = await fetch(location.origin + curves.dataset.source);
    if (!response.ok) throw new Error(response.statusText);
    const live = await response.json();
    show(live, curves);
    status.textContent = live.curves.length ? "" : "It has not learned from any tick yet.";
  } catch (error) {
    status.textContent = `These figures are out of date: ${error.message}`;
  }
  setTimeout(refresh, REFRESH_MS, curves);
}

for (const form of document.querySelectorAll("form[data-live]")) form.addEventListener("change", () => form.requestSubmit());
for (const plot of document.querySelectorAll("[data-figure]")) draw(plot, JSON.parse(plot.dataset.figure));
for (const curves of document.querySelectorAll("[data-source]")) refresh(curves);
