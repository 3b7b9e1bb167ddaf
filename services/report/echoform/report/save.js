// Saves a figure as the reader has it: as a picture for a paper's column, or as its numbers.
const PIXELS_PER_MM = 4.4; // so that the figures' text is 7.7 points high
const DOTS_PER_MM = 600 / 25.4;

function save(blob, name) {
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name }).click();
}

async function savePicture(figure, format) {
  const [view, millimetres] = [viewOf(figure), Number(figure.querySelector(".width").value)];
  const { data, layout } = asSeen(figure, Math.round(millimetres * PIXELS_PER_MM));
  if (figure.querySelector(".titled").checked) addTitle(layout, view.layout.title);
  const shown = data.filter((trace) => trace.visible === true);
  layout.height += legendHeight(shown, layout.width) - legendHeight(data, layout.width);
  const scale = format === "png" ? DOTS_PER_MM / PIXELS_PER_MM : 1;
  let picture = await (await fetch(await Plotly.toImage({ data: shown, layout }, { format, scale }))).blob();
  if (format === "svg") {
    const size = `width="${millimetres}mm" height="${(layout.height / PIXELS_PER_MM).toFixed(1)}mm"`;
    picture = new Blob([(await picture.text()).replace(/width="[\d.]+" height="[\d.]+"/, size)]);
  }
  save(picture, `${view.name}.${format}`);
}

function addTitle(layout, { text, subtitle }) {
  const lines = (words, letter) => wrapped(words.replaceAll("<br>", " "), layout.width - 10, letter);
  const [title, note] = [lines(text, LETTER + 1), lines(subtitle.text, LETTER)];
  const space = LINE * (title.length + note.length);
  const words = [...title.map((line) => `<b>${line}</b>`), ...note].join("<br>");
  layout.title = { text: words, font: { size: 12 }, y: 1 - LINE / (layout.height + space), yanchor: "top" };
  layout.margin.t += space;
  layout.height += space;
}

// A row for each point or cell of the lines that are shown, written as the report's other tables are.
function saveNumbers(figure) {
  const { name, tables } = viewOf(figure);
  const shown = asSeen(figure, 1000).data.map((trace, n) => ({ trace, ...tables[n] }));
  const parts = shown.filter(({ trace, numbers }) => numbers && trace.visible === true);
  const header = [...new Set([...parts.flatMap((x) => Object.keys(x.about)), ...parts.flatMap((x) => Object.keys(x.numbers))])];
  const rows = parts.flatMap(({ trace, about, numbers }) => {
    const columns = header.map((heading) => numbers[heading] && valuesOf(trace, numbers[heading]));
    return columns.find(Boolean).map((_, row) => header.map((heading, n) => (columns[n] ? columns[n][row] : about[heading])));
  });
  const cell = (x) => (typeof x === "string" ? `"${x.replace(/^(?=[' ]*[=+\-@\t\r])/, "'").replaceAll('"', '""')}"` : x);
  save(new Blob(["\ufeff", ...[header, ...rows].map((row) => `${row.map(cell).join(",")}\r\n`)]), `${name}.csv`);
}

function valuesOf(trace, source) {
  if (typeof source !== "string") return source;
  const [key, column] = source.split(".");
  if (column) return trace[key].map((row) => row[column]);
  if (trace.type !== "heatmap") return trace[key];
  return trace.z.flatMap((row, n) => (key === "x" ? trace.x : key === "y" ? row.map(() => trace.y[n]) : trace[key][n]));
}
