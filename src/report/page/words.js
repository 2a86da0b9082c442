// Numbers as words, elements, and the data's arrays.

const NUMBERS = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 16 });
const whole = (count) => NUMBERS.format(count);
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

const exponential = (value, digits) => value.toExponential(digits - 1).replace(/\.?0*e\+?/, "e");

// The data has null for what is not finite.
function rounded(value, digits = 4) {
  if (value === null || !Number.isFinite(value)) return "not finite";
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e9)) return exponential(value, digits);
  return NUMBERS.format(value.toPrecision(digits));
}

const duration = (seconds) =>
  seconds < 1 ? `${rounded(1000 * seconds, 3)} ms` : `${rounded(seconds, 3)} s`;

// The largest of 1, 2 and 5 times a power of ten that is at most `limit`.
function roundStep(limit) {
  const power = 10 ** Math.floor(Math.log10(limit));
  return power * ([5, 2].find((factor) => factor * power <= limit) ?? 1);
}

// Strings among the children become text, and never markup.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

const note = (text) => element("p", { className: "note" }, text);

function unpack(base64, Type) {
  if (Uint8Array.fromBase64) return new Type(Uint8Array.fromBase64(base64).buffer);
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Type(bytes.buffer);
}

// A map from each key to its items, in the order in which they come.
function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}
