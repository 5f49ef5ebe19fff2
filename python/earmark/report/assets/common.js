// The page's data, and small things that all its parts use. These files are joined in one script.

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const duration = Math.max(data.duration, 0.01);

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;
const theme = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/** A new element. Strings among `children` become text, never markup. */
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter((child) => child != null));
  return node;
}

function swatch(colour) {
  const node = element("span", "swatch");
  node.style.background = colour;
  return node;
}

/** Seconds as 2:03.5 or 1:02:03. */
function clock(seconds, digits = 0) {
  const time = Number(Math.max(seconds, 0).toFixed(digits));
  const rest = (time % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0");
  const minutes = Math.floor(time / 60) % 60;
  if (time < 3600) return `${minutes}:${rest}`;
  return `${Math.floor(time / 3600)}:${String(minutes).padStart(2, "0")}:${rest}`;
}

function length(seconds) {
  if (seconds < 1) return `${Math.round(1000 * seconds)} ms`;
  return seconds < 60 ? `${seconds.toFixed(1)} s` : clock(seconds);
}

/** How many of the sorted `values` are at most `limit`. */
function countUpTo(values, limit) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

function fromBase64(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let n = 0; n < bytes.length; n++) bytes[n] = letters.charCodeAt(n);
  return bytes;
}

/** Size a canvas for the screen's density, and return a context that counts in CSS pixels. */
function prepare(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "11.5px Inter, system-ui, sans-serif";
  context.textBaseline = "middle";
  return context;
}
