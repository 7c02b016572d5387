// Text reaches the page through textContent and append only, so markup stays text.
const LEADING_WORDS = 6;
const { negative, positive } = document.body.dataset;
const part = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
const side = (attribution) => (attribution > 0 ? "above" : "below");
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
let current = new AbortController();

async function post(path, body, signal) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, signal };
  const response = await fetch(path, { ...request, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The service does not answer. Is it still running?");
  });
  const answer = await response.json().catch(() => null);
  signal.throwIfAborted();
  if (!response.ok || !answer) throw new Error(answer?.detail ?? `The service failed (${response.status}).`);
  return answer;
}

function percent(share) {
  // Rounding must not make the model look certain.
  if (share > 0.999) return "> 99.9%";
  return share < 0.001 ? "< 0.1%" : `${(100 * share).toFixed(1)}%`;
}

function showVerdict({ label, probability, threshold, words, words_read: read }) {
  const tone = label === positive ? "above" : label === negative ? "below" : "";
  part("result").className = `card ${tone}`;
  part("label").textContent = label;
  part("set-aside").hidden = Boolean(tone);
  part("odds").hidden = !tone;
  for (const [name, share] of Object.entries({ probability, threshold })) {
    part(name).textContent = percent(share);
    part("scale").style.setProperty(`--${name}`, share);
  }
  part("read").textContent =
    read === words
      ? `The model read the whole text: ${count(words)} ${words === 1 ? "word" : "words"}.`
      : `The model read the first ${count(read)} of ${count(words)} words. The rest had no effect.`;
  part("explanation").hidden = true;
  part("result").hidden = false;
  part("verdict").focus({ preventScroll: true });
  part("result").scrollIntoView({ block: "nearest" });
}

function showLeading(words, name, sign) {
  const totals = new Map();
  for (const { text, attribution } of words) {
    totals.set(text.toLowerCase(), (totals.get(text.toLowerCase()) ?? 0) + sign * attribution);
  }
  const ranked = [...totals].filter(([, total]) => total >= 0.0005).sort((one, other) => other[1] - one[1]);
  const items = ranked.slice(0, LEADING_WORDS).map(([word, total]) => {
    const item = make("li", { className: side(sign) });
    item.append(make("bdi", { textContent: word }), " ", make("small", { textContent: total.toFixed(3) }));
    return item;
  });
  part(`leading-${side(sign)}`).replaceChildren(...items);
  part(`name-${side(sign)}`).textContent = name;
}

function showWords({ words, classes, complete, converged }) {
  showLeading(words, classes[0], -1);
  showLeading(words, classes[1], 1);
  const strongest = words.reduce((most, word) => Math.max(most, Math.abs(word.attribution)), 0);
  const shaded = new DocumentFragment();
  for (const { text, attribution, spaced } of words) {
    const span = make("span", { textContent: text, className: side(attribution), title: attribution.toFixed(3) });
    span.style.setProperty("--weight", Math.abs(attribution) / (strongest || 1));
    shaded.append(spaced ? " " : "", span);
  }
  part("words").replaceChildren(shaded);
  const cautions = [
    !complete && "The text is long, so only its start is explained.",
    !converged && "These weights do not quite add up to the model's score. Take them as rough.",
    complete && strongest < 1e-6 && "No word moved the score. The model may know none of them.",
  ];
  part("words-status").textContent = cautions.filter(Boolean).join(" ");
  part("explanation").hidden = false;
}

async function check(text, signal) {
  let status = part("status");
  try {
    status.textContent = "Reading…";
    const [prediction] = (await post("predict", { texts: [text] }, signal)).predictions;
    if (!prediction.has_content) {
      throw new Error("There is no text to judge. Paste the article's text; links are not fetched.");
    }
    status.textContent = "";
    showVerdict(prediction);
    status = part("words-status");
    status.textContent = "Weighing the words. A large model can take a minute or more.";
    showWords(await post("explain", { text }, signal));
  } catch (error) {
    if (!signal.aborted) status.textContent = error.message;
  }
}

// A verdict must never stand under another text than its own.
function forget() {
  current.abort();
  current = new AbortController();
  part("result").hidden = true;
  part("status").textContent = "";
}

part("form").addEventListener("submit", (event) => {
  event.preventDefault();
  forget();
  check(part("text").value, current.signal);
});
part("text").addEventListener("input", forget);
part("text").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) part("form").requestSubmit();
});
